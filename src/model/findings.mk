libthreadtop_a_SOURCES += \
	src/model/detector.c \
	src/model/detector.h \
	src/model/finding.c \
	src/model/finding.h \
	src/model/idle.c \
	src/model/idle.h \
	src/model/idle_known.c \
	src/model/idle_known.h \
	src/model/origin_known.c \
	src/model/origin_known.h \
	src/model/pattern.c \
	src/model/pattern.h \
	src/model/wait_graph.c \
	src/model/wait_graph.h
