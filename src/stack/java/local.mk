libthreadtop_a_SOURCES += \
	src/stack/java/module.c
