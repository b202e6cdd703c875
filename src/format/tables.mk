libthreadtop_a_SOURCES += \
	src/format/snoop.h
