libthreadtop_a_SOURCES += \
	src/stack/python/module.c
