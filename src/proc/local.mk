libthreadtop_a_SOURCES += \
	src/proc/allowance.h \
	src/proc/caller.c \
	src/proc/caller.h \
	src/proc/limit_users.c \
	src/proc/limit_users.h \
	src/proc/cgroup.c \
	src/proc/cgroup.h \
	src/proc/descriptor.c \
	src/proc/descriptor.h \
	src/proc/limits.c \
	src/proc/limits.h \
	src/proc/maps.c \
	src/proc/maps.h \
	src/proc/memory.c \
	src/proc/memory.h \
	src/proc/name_pool.c \
	src/proc/name_pool.h \
	src/proc/openers.c \
	src/proc/openers.h \
	src/proc/sockets.c \
	src/proc/sockets.h \
	src/proc/tasks.c \
	src/proc/tasks.h \
	src/proc/unit.c \
	src/proc/unit.h \
	src/proc/unix_diag.c \
	src/proc/unix_diag.h
