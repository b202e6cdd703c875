libthreadtop_a_SOURCES += \
	src/probe/sample.h
