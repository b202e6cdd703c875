libthreadtop_a_SOURCES += \
	src/stack/dotnet/module.c
