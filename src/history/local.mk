libthreadtop_a_SOURCES += \
	src/history/archive.h \
	src/history/cursor.c \
	src/history/cursor.h \
	src/history/decode.c \
	src/history/decode.h \
	src/history/encode.c \
	src/history/encode.h \
	src/history/folder.c \
	src/history/memory.c \
	src/history/player.c \
	src/history/player.h \
	src/history/recorder.c \
	src/history/recorder.h \
	src/history/rewind.c \
	src/history/rewind.h \
	src/history/segment.c \
	src/history/segment.h \
	src/history/transfer.c \
	src/history/transfer.h

EXTRA_DIST += src/history/history.proto

history_generated = src/history/history.pb-c.c src/history/history.pb-c.h
nodist_libthreadtop_a_SOURCES += $(history_generated)
BUILT_SOURCES += $(history_generated)
CLEANFILES += $(history_generated)

# A pattern rule, so that make knows that one run gives both files.
src/history/%.pb-c.c src/history/%.pb-c.h: src/history/%.proto
	@$(MKDIR_P) src/history
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir)/src/history --c_out=src/history $<

# Not by name: automake would take that for the whole rule of each object.
history_users = src/history/decode.o src/history/encode.o src/history/transfer.o
$(history_users): src/history/history.pb-c.h
