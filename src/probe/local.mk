libthreadtop_a_SOURCES += \
	src/probe/features.c \
	src/probe/features.h \
	src/probe/kernel_names.c \
	src/probe/kernel_names.h \
	src/probe/loader.c \
	src/probe/loader.h \
	src/probe/procfs.c \
	src/probe/procfs.h \
	src/probe/sample.h \
	src/probe/sampler.c \
	src/probe/sampler.h \
	src/probe/spawns.c \
	src/probe/spawns.h \
	src/probe/types.c \
	src/probe/types.h \
	src/probe/uprobes.c \
	src/probe/uprobes.h

include src/probe/probes.mk

# BUILT_SOURCES does not cover "make threadtop" in a clean tree.
src/probe/spawns.$(OBJEXT) src/probe/sampler.$(OBJEXT) \
	src/probe/kernel_names.$(OBJEXT) src/probe/uprobes.$(OBJEXT): $(BPF_SKELETONS)
