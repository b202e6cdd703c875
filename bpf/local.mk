BPF_SKELETONS = bpf/spawn.skel.h bpf/sample.skel.h bpf/names.skel.h
BPF_INCLUDED = $(wildcard $(srcdir)/bpf/*.h)
BPF_FLAGS = -target bpf -mcpu=v2 -O2 -g -Wall -Wno-unused-function $(WERROR) \
	-D__TARGET_ARCH_$(BPF_ARCH) $(LIBBPF_CFLAGS) $(BPF_INCLUDES) -fdebug-prefix-map=$(abs_srcdir)=.

# "gen object" drops the DWARF and keeps the BTF.
bpf/%.skel.h: bpf/%.bpf.c $(filter-out %.skel.h,$(BPF_INCLUDED))
	@$(MKDIR_P) bpf
	$(AM_V_GEN)$(CLANG) $(BPF_FLAGS) -c $< -o bpf/$*.debug.o
	$(AM_V_at)$(BPFTOOL) gen object bpf/$*.bpf.o bpf/$*.debug.o
	$(AM_V_at)$(BPFTOOL) gen skeleton bpf/$*.bpf.o name $*_bpf >$@.tmp && mv $@.tmp $@

BUILT_SOURCES += $(BPF_SKELETONS)
CLEANFILES += $(BPF_SKELETONS) bpf/*.o
EXTRA_DIST += $(filter-out %.skel.h,$(BPF_INCLUDED)) bpf/spawn.bpf.c bpf/sample.bpf.c \
	bpf/names.bpf.c
