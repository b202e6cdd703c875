libthreadtop_a_SOURCES += \
	src/object/debugfile.c \
	src/object/debugfile.h \
	src/object/demangle.c \
	src/object/demangle.h \
	src/object/download.c \
	src/object/download.h \
	src/object/entry.c \
	src/object/entry.h \
	src/object/functions.c \
	src/object/functions.h \
	src/object/image.c \
	src/object/image.h \
	src/object/layout.c \
	src/object/layout.h \
	src/object/lines.c \
	src/object/lines.h \
	src/object/rule.c \
	src/object/rule.h \
	src/object/rulebook.c \
	src/object/rulebook.h \
	src/object/spans.c \
	src/object/spans.h \
	src/object/symbols.c \
	src/object/symbols.h
