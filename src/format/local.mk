libthreadtop_a_SOURCES += \
	src/format/base64.c \
	src/format/base64.h \
	src/format/bounds.h \
	src/format/child.c \
	src/format/child.h \
	src/format/digest.c \
	src/format/digest.h \
	src/format/facts.c \
	src/format/facts.h \
	src/format/folded.h \
	src/format/folded_read.c \
	src/format/folded_write.c \
	src/format/foreign.c \
	src/format/foreign.h \
	src/format/html.c \
	src/format/html.h \
	src/format/html_threads.c \
	src/format/html_threads.h \
	src/format/input.c \
	src/format/input.h \
	src/format/load.c \
	src/format/load.h \
	src/format/mail.c \
	src/format/mail.h \
	src/format/output.c \
	src/format/output.h \
	src/format/pprof.h \
	src/format/pprof_extras.c \
	src/format/pprof_extras.h \
	src/format/pprof_read.c \
	src/format/pprof_split.c \
	src/format/pprof_split.h \
	src/format/pprof_words.h \
	src/format/pprof_write.c \
	src/format/report.c \
	src/format/report.h \
	src/format/store.c \
	src/format/store.h \
	src/format/text_tree.c \
	src/format/text_tree.h \
	src/format/trace.c \
	src/format/trace.h

EXTRA_DIST += src/format/page.css src/format/page.js src/format/pprof.proto

pprof_generated = src/format/pprof.pb-c.c src/format/pprof.pb-c.h
page_generated = src/format/page.css.inc src/format/page.js.inc
nodist_libthreadtop_a_SOURCES += $(pprof_generated)
BUILT_SOURCES += $(pprof_generated) $(page_generated)
CLEANFILES += $(pprof_generated) $(page_generated)

# A pattern rule, so that make knows that one run gives both files.
src/format/%.pb-c.c src/format/%.pb-c.h: src/format/%.proto
	@$(MKDIR_P) src/format
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir)/src/format --c_out=src/format $<

# The bytes of a file, as the initializer of an array.
src/format/page.%.inc: src/format/page.%
	@$(MKDIR_P) src/format
	$(AM_V_GEN)od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@.tmp && mv $@.tmp $@

# Not by name: automake would take that for the whole rule of each object.
pprof_users = src/format/pprof_read.o src/format/pprof_split.o src/format/pprof_write.o
page_users = src/format/html.o
$(pprof_users): src/format/pprof.pb-c.h
$(page_users): $(page_generated)

include src/format/tables.mk
