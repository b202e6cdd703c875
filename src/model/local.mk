libthreadtop_a_SOURCES += \
	src/model/event.h \
	src/model/histogram.h \
	src/model/location.c \
	src/model/location.h \
	src/model/origin.h \
	src/model/process.h \
	src/model/site.h \
	src/model/stack.c \
	src/model/stack.h \
	src/model/table.h \
	src/model/tally.h \
	src/model/thread.h \
	src/model/usage.h

include src/model/profiles.mk
include src/model/findings.mk
