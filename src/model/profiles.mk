libthreadtop_a_SOURCES += \
	src/model/category.h \
	src/model/profile.c \
	src/model/profile.h \
	src/model/tree.h \
	src/model/tree_settings.h
