libthreadtop_a_SOURCES += \
	src/probe/bpf_probe.c \
	src/probe/bpf_sampler.c \
	src/probe/features.c \
	src/probe/features.h \
	src/probe/kernel_names.c \
	src/probe/kernel_names.h \
	src/probe/loader.c \
	src/probe/loader.h \
	src/probe/perf_probe.c \
	src/probe/perf_ring.c \
	src/probe/perf_ring.h \
	src/probe/perf_trap.c \
	src/probe/perf_trap.h \
	src/probe/probe.h \
	src/probe/proc_probe.c \
	src/probe/proc_sampler.c \
	src/probe/proc_thread.c \
	src/probe/proc_thread.h \
	src/probe/procfs.c \
	src/probe/procfs.h \
	src/probe/sample.h \
	src/probe/sampler.h \
	src/probe/spawns.c \
	src/probe/spawns.h \
	src/probe/still.c \
	src/probe/still.h \
	src/probe/task_records.c \
	src/probe/task_records.h \
	src/probe/types.c \
	src/probe/types.h \
	src/probe/uprobes.c \
	src/probe/uprobes.h

# BUILT_SOURCES does not cover "make threadtop" in a clean tree.
src/probe/spawns.$(OBJEXT) src/probe/bpf_sampler.$(OBJEXT) \
	src/probe/kernel_names.$(OBJEXT) src/probe/uprobes.$(OBJEXT): $(BPF_SKELETONS)
