libthreadtop_a_SOURCES += \
	src/cli/batch.c \
	src/cli/check.c \
	src/cli/commands.h \
	src/cli/config.c \
	src/cli/config.h \
	src/cli/dump.c \
	src/cli/dump.h \
	src/cli/flags.c \
	src/cli/flags.h \
	src/cli/help.c \
	src/cli/launch.c \
	src/cli/launch.h \
	src/cli/options.c \
	src/cli/options.h \
	src/cli/session.c \
	src/cli/session.h \
	src/cli/snoop.c \
	src/cli/spelling.c \
	src/cli/spelling.h \
	src/cli/stream.c \
	src/cli/stream.h \
	src/cli/top.c \
	src/cli/value.c \
	src/cli/value.h

include src/cli/profiles.mk
include src/cli/watching.mk
