libthreadtop_a_SOURCES += \
	src/format/load.h \
	src/format/mail.h \
	src/format/output.h \
	src/format/report.h \
	src/format/store.h

include src/format/tables.mk
