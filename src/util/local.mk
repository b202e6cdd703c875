libthreadtop_a_SOURCES += \
	src/util/alloc.c \
	src/util/alloc.h \
	src/util/clock.h \
	src/util/error.c \
	src/util/error.h \
	src/util/file.c \
	src/util/file.h \
	src/util/hash.c \
	src/util/hash.h \
	src/util/i18n.c \
	src/util/i18n.h \
	src/util/intern.c \
	src/util/intern.h \
	src/util/macros.h \
	src/util/shared.c \
	src/util/shared.h \
	src/util/text.c \
	src/util/text.h \
	src/util/thread.c \
	src/util/thread.h \
	src/util/units.c \
	src/util/units.h \
	src/util/vec.h
