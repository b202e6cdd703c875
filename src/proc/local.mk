libthreadtop_a_SOURCES += \
	src/proc/maps.h \
	src/proc/memory.h
