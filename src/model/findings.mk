libthreadtop_a_SOURCES += \
	src/model/column.c \
	src/model/column.h \
	src/model/column_order.c \
	src/model/finding.c \
	src/model/finding.h \
	src/model/limit.c \
	src/model/limit.h \
	src/model/settings.c \
	src/model/settings.h \
	src/monitor/headroom.c
