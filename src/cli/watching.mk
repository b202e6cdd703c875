libthreadtop_a_SOURCES += \
	src/cli/front.c \
	src/cli/front.h
