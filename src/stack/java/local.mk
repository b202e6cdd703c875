libthreadtop_a_SOURCES += \
	src/stack/java/caller.c \
	src/stack/java/caller.h \
	src/stack/java/code.c \
	src/stack/java/code.h \
	src/stack/java/heap.c \
	src/stack/java/heap.h \
	src/stack/java/interpreter.c \
	src/stack/java/interpreter.h \
	src/stack/java/jvm.h \
	src/stack/java/layout.c \
	src/stack/java/layout.h \
	src/stack/java/method.c \
	src/stack/java/method.h \
	src/stack/java/module.c \
	src/stack/java/scope.c \
	src/stack/java/scope.h \
	src/stack/java/step.c \
	src/stack/java/step.h \
	src/stack/java/threads.c \
	src/stack/java/threads.h \
	src/stack/java/virtual.c \
	src/stack/java/virtual.h \
	src/stack/java/vm.c \
	src/stack/java/vm.h \
	src/stack/java/x86.c \
	src/stack/java/x86.h
