libthreadtop_a_SOURCES += \
	src/stack/runtime.h \
	src/stack/target.h \
	src/stack/walk.h

include src/stack/python/local.mk
include src/stack/ruby/local.mk
include src/stack/java/local.mk
include src/stack/dotnet/local.mk
