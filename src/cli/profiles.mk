libthreadtop_a_SOURCES += \
	src/cli/fleet.c \
	src/cli/fleet.h \
	src/cli/gather.c \
	src/cli/gather.h \
	src/cli/hosts.c \
	src/cli/hosts.h \
	src/cli/privilege.c \
	src/cli/privilege.h \
	src/cli/profile.c \
	src/cli/profiles.c \
	src/cli/progress.c \
	src/cli/progress.h \
	src/cli/remote.c \
	src/cli/remote.h \
	src/cli/report.c
