libthreadtop_a_SOURCES += \
	src/format/dump.c \
	src/format/dump.h \
	src/format/dump_json.c \
	src/format/dump_text.c \
	src/format/field.c \
	src/format/field.h \
	src/format/json_writer.c \
	src/format/json_writer.h \
	src/format/snoop.c \
	src/format/snoop.h \
	src/format/table.h \
	src/format/table_json.c \
	src/format/table_prometheus.c \
	src/format/table_text.c \
	src/format/thread_groups.c \
	src/format/thread_groups.h
