libthreadtop_a_SOURCES += \
	src/model/abandoned.c \
	src/model/abandoned.h \
	src/model/advice.c \
	src/model/advice.h \
	src/model/diagnosis.c \
	src/model/diagnosis.h \
	src/model/growth.c \
	src/model/growth.h \
	src/model/limit.c \
	src/model/limit.h \
	src/model/remedy.c \
	src/model/remedy.h \
	src/model/spawn_detector.c \
	src/model/spawn_detector.h \
	src/model/spawn_figures.h
