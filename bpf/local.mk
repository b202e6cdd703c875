EXTRA_DIST += bpf/abi.h
