libthreadtop_a_SOURCES += \
	src/object/entry.h
