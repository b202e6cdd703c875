libthreadtop_a_SOURCES += \
	src/model/finding.h \
	src/model/limit.h
