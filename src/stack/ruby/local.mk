libthreadtop_a_SOURCES += \
	src/stack/ruby/module.c
