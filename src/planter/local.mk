libthreadtop_a_SOURCES += \
	src/planter/planter.h
