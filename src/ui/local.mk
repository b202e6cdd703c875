libthreadtop_a_SOURCES += \
	src/ui/ui.h
