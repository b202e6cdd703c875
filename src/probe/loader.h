/* What the BPF objects share in user space: loading, iterating and running on request. */
#pragma once

#include <bpf/libbpf.h>

#include "util/error.h"

/* From loader_begin(), through opening an object with `options`, to loader_load(). */
struct loading {
	struct bpf_object_open_opts options;
	char types_path[32];
};

/* Checks for privilege and BTF, and sends libbpf's log to --verbose. */
bool loader_check(struct error *err);
/* `types_fd` is to hold what types.h writes by the time of loader_load(), which only reads it. */
void loader_begin(struct loading *loading, int types_fd);
/* Ends the loading. `skeleton` is NULL if the object could not be opened. */
bool loader_load(struct bpf_object_skeleton *skeleton, struct error *err);
/* Names the cause and the cure of the failure in errno. Returns false. */
bool loader_explain(struct error *err);

bool loader_has_capability(int capability);
/* Whether we hold what loading tracing programs takes. */
bool loader_is_privileged(void);
/* Whether loading is likely to succeed, as far as can be told in a moment. */
bool loader_is_usable(void);

/* Runs a raw_tp program now: on a CPU, or on this thread if `cpu` is negative. -1 on failure. */
int loader_run(const struct bpf_program *program, const uint64_t *arguments, size_t count, int cpu);

/* Takes one record from the start of `data`. Returns its size, or 0 if it is not all there yet. */
typedef size_t loader_take_fn(void *context, const void *data, size_t size);

/* Runs an iterator to its end. The kernel visits more only as the records before are taken. */
bool loader_iterate(const struct bpf_link *iterator, loader_take_fn *take, void *context);
