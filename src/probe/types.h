/*
 * The few types of the kernel's BTF that our BPF objects refer to. libbpf searches all 150,000 for
 * each type that it relocates, which would be half of our start-up; one pass here saves that.
 */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>

/* Writes, as raw BTF, the kernel's types that any of `objects` has namesakes of. */
bool types_write_needed(const struct btf *const *objects, size_t count, int fd);
