libthreadtop_a_SOURCES += \
	src/stack/go/goroutines.c \
	src/stack/go/goroutines.h \
	src/stack/go/module.c \
	src/stack/go/program.c \
	src/stack/go/program.h \
	src/stack/go/references.c \
	src/stack/go/references.h \
	src/stack/go/step.c \
	src/stack/go/step.h \
	src/stack/go/types.c \
	src/stack/go/types.h \
	src/stack/go/waits.c \
	src/stack/go/waits.h
