libthreadtop_a_SOURCES += \
	src/model/profile.h
