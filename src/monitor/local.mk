libthreadtop_a_SOURCES += \
	src/monitor/headroom.h \
	src/monitor/monitor.h
