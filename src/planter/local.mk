libthreadtop_a_SOURCES += \
	src/planter/hazards.c \
	src/planter/hazards.h \
	src/planter/place.c \
	src/planter/place.h \
	src/planter/planter.c \
	src/planter/planter.h \
	src/planter/probes.c \
	src/planter/probes.h
