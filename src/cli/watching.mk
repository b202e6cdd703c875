libthreadtop_a_SOURCES += \
	src/cli/front.c \
	src/cli/front.h \
	src/cli/history.c \
	src/cli/history.h \
	src/cli/record.c
