libthreadtop_a_SOURCES += \
	src/model/column.c \
	src/model/column.h \
	src/model/column_order.c \
	src/model/tree.c \
	src/model/tree.h \
	src/model/tree_build.c
