libthreadtop_a_SOURCES += \
	src/model/category.c \
	src/model/category.h \
	src/model/category_known.c \
	src/model/category_known.h \
	src/model/excerpt.c \
	src/model/excerpt.h \
	src/model/numbering.h \
	src/model/paths.c \
	src/model/paths.h \
	src/model/profile.c \
	src/model/profile.h \
	src/model/profile_append.c \
	src/model/runs.c \
	src/model/secrets.c \
	src/model/secrets.h \
	src/model/selection.c \
	src/model/selection.h \
	src/model/settings.c \
	src/model/settings.h \
	src/model/tree_settings.c \
	src/model/tree_settings.h \
	src/model/when.c \
	src/model/when.h
