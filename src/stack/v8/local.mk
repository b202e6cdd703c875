libthreadtop_a_SOURCES += \
	src/stack/v8/code.c \
	src/stack/v8/code.h \
	src/stack/v8/deopt.c \
	src/stack/v8/deopt.h \
	src/stack/v8/heap.c \
	src/stack/v8/heap.h \
	src/stack/v8/layout.c \
	src/stack/v8/layout.h \
	src/stack/v8/module.c \
	src/stack/v8/places.c \
	src/stack/v8/places.h \
	src/stack/v8/positions.c \
	src/stack/v8/positions.h \
	src/stack/v8/stage.c \
	src/stack/v8/stage.h \
	src/stack/v8/step.c \
	src/stack/v8/step.h
