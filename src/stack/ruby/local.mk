libthreadtop_a_SOURCES += \
	src/stack/ruby/calls.c \
	src/stack/ruby/calls.h \
	src/stack/ruby/class.c \
	src/stack/ruby/class.h \
	src/stack/ruby/index.c \
	src/stack/ruby/index.h \
	src/stack/ruby/iseq.c \
	src/stack/ruby/iseq.h \
	src/stack/ruby/layout.h \
	src/stack/ruby/layouts.c \
	src/stack/ruby/layouts_arm64.c \
	src/stack/ruby/module.c \
	src/stack/ruby/names.c \
	src/stack/ruby/names.h \
	src/stack/ruby/native.c \
	src/stack/ruby/native.h \
	src/stack/ruby/object.c \
	src/stack/ruby/object.h \
	src/stack/ruby/thread.c \
	src/stack/ruby/thread.h \
	src/stack/ruby/vm.c \
	src/stack/ruby/vm.h \
	src/stack/ruby/waits.c \
	src/stack/ruby/waits.h

EXTRA_DIST += build-aux/ruby-layouts
