libthreadtop_a_SOURCES += \
	bpf/python_abi.h \
	src/stack/interp.c \
	src/stack/interp.h \
	src/stack/prefetch.c \
	src/stack/prefetch.h \
	src/stack/python/code.c \
	src/stack/python/code.h \
	src/stack/python/detect.c \
	src/stack/python/detect.h \
	src/stack/python/dict.c \
	src/stack/python/dict.h \
	src/stack/python/frames.c \
	src/stack/python/frames.h \
	src/stack/python/gil.c \
	src/stack/python/gil.h \
	src/stack/python/greenlets.c \
	src/stack/python/greenlets.h \
	src/stack/python/holders.c \
	src/stack/python/holders.h \
	src/stack/python/layout.c \
	src/stack/python/layout.h \
	src/stack/python/layouts.c \
	src/stack/python/layouts_arm64.c \
	src/stack/python/lines.c \
	src/stack/python/lines.h \
	src/stack/python/merge.c \
	src/stack/python/merge.h \
	src/stack/python/module.c \
	src/stack/python/nesting.c \
	src/stack/python/nesting.h \
	src/stack/python/object.c \
	src/stack/python/object.h \
	src/stack/python/parked.c \
	src/stack/python/parked.h \
	src/stack/python/snapshot.c \
	src/stack/python/snapshot.h \
	src/stack/python/tasks.c \
	src/stack/python/tasks.h \
	src/stack/python/threads.c \
	src/stack/python/threads.h \
	src/stack/python/waits.c \
	src/stack/python/waits.h

EXTRA_DIST += build-aux/python-layouts
