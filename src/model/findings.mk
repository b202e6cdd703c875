libthreadtop_a_SOURCES += \
	src/model/advice.c \
	src/model/advice.h \
	src/model/column.c \
	src/model/column.h \
	src/model/column_order.c \
	src/model/diagnosis.c \
	src/model/diagnosis.h \
	src/model/finding.c \
	src/model/finding.h \
	src/model/growth.c \
	src/model/growth.h \
	src/model/limit.c \
	src/model/limit.h \
	src/model/remedy.c \
	src/model/remedy.h \
	src/model/settings.c \
	src/model/settings.h \
	src/monitor/headroom.c \
	src/monitor/headroom.h
