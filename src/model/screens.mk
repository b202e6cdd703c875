libthreadtop_a_SOURCES += \
	src/model/column.c \
	src/model/column.h \
	src/model/column_order.c \
	src/model/service.c \
	src/model/service.h \
	src/model/thread_name.c \
	src/model/thread_name.h \
	src/model/timeline.c \
	src/model/timeline.h \
	src/model/title.c \
	src/model/title.h \
	src/model/tree.c \
	src/model/tree.h \
	src/model/tree_build.c
