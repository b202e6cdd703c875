libthreadtop_a_SOURCES += \
	src/proc/maps.c \
	src/proc/maps.h \
	src/proc/memory.c \
	src/proc/memory.h \
	src/proc/sockets.c \
	src/proc/sockets.h
