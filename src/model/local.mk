libthreadtop_a_SOURCES += \
	src/model/activity.c \
	src/model/activity.h \
	src/model/event.h \
	src/model/frame_text.c \
	src/model/frame_text.h \
	src/model/histogram.c \
	src/model/histogram.h \
	src/model/location.c \
	src/model/location.h \
	src/model/note.c \
	src/model/note.h \
	src/model/origin.c \
	src/model/origin.h \
	src/model/process.c \
	src/model/process.h \
	src/model/site.c \
	src/model/site.h \
	src/model/source.h \
	src/model/stack.c \
	src/model/stack.h \
	src/model/table.c \
	src/model/table.h \
	src/model/tally.c \
	src/model/tally.h \
	src/model/thread.c \
	src/model/thread.h \
	src/model/usage.h \
	src/model/wait.c \
	src/model/wait.h \
	src/model/window.c \
	src/model/window.h

include src/model/profiles.mk
include src/model/screens.mk
include src/model/spawns.mk
include src/model/findings.mk
