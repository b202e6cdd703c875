libthreadtop_a_SOURCES += \
	src/reader/creator.c \
	src/reader/holder.c \
	src/reader/image.c \
	src/reader/image.h \
	src/reader/inspect.c \
	src/reader/local.h \
	src/reader/parked.c \
	src/reader/quota.c \
	src/reader/quota.h \
	src/reader/reader.c \
	src/reader/reader.h \
	src/reader/sample.c \
	src/reader/tick.c \
	src/reader/tick.h
