libthreadtop_a_SOURCES += \
	src/probe/bpf_probe.c \
	src/probe/probe.h \
	src/probe/proc_probe.c
