libthreadtop_a_SOURCES += \
	src/proc/caller.h
