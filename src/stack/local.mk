libthreadtop_a_SOURCES += \
	src/stack/binary.c \
	src/stack/binary.h \
	src/stack/expression.c \
	src/stack/expression.h \
	src/stack/moved.c \
	src/stack/moved.h \
	src/stack/namer.c \
	src/stack/namer.h \
	src/stack/naming.c \
	src/stack/naming.h \
	src/stack/notes.c \
	src/stack/perfmap.c \
	src/stack/perfmap.h \
	src/stack/regions.c \
	src/stack/runtime.h \
	src/stack/state.h \
	src/stack/step.c \
	src/stack/step.h \
	src/stack/target.c \
	src/stack/target.h \
	src/stack/wait.c \
	src/stack/wait.h \
	src/stack/wait_file.c \
	src/stack/wait_futex.c \
	src/stack/wait_io.c \
	src/stack/wait_peers.c \
	src/stack/walk.c \
	src/stack/walk.h

# The names of this machine's system calls, from the C library's header.
BUILT_SOURCES += src/stack/calls.inc
CLEANFILES += src/stack/calls.inc
src/stack/wait.$(OBJEXT): src/stack/calls.inc
src/stack/calls.inc:
	@$(MKDIR_P) src/stack
	$(AM_V_GEN)$(CC) $(CPPFLAGS) -E -dM -include sys/syscall.h - </dev/null | \
		sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/CALL(\1)/p' >$@.new && \
		test -s $@.new && mv $@.new $@

include src/stack/python/local.mk
include src/stack/ruby/local.mk
include src/stack/java/local.mk
include src/stack/dotnet/local.mk
include src/stack/go/local.mk
include src/stack/v8/local.mk
