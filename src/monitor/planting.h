/* Decides in which files, and for which processes, the latency probes are planted. */
#pragma once

#include "monitor/internal.h"

struct planting;

/* Plants in the C libraries that new processes are likely to use, and in a held COMMAND. */
struct planting *planting_new(struct monitor *monitor);
void planting_free(struct planting *planting);

/* False once the kernel has refused, so that no probe can be had. */
bool planting_works(const struct planting *planting);
/* Whether a probe serves every process that maps its file. */
bool planting_is_shared(const struct planting *planting);

enum libc {
	LIBC_NOT_YET, /* the loader has not mapped it */
	LIBC_SHARED,
	LIBC_STATIC,
	LIBC_NONE, /* as in Go, or a stripped static program */
};

/* Needs the target's mappings read. `planting` may be NULL, to learn the kind alone. */
enum libc planting_cover(struct planting *planting, struct tracked *tracked);
/* Has the probes that served this process alone removed by planting_tidy(), which is slow. */
void planting_forget(struct planting *planting, pid_t pid);
void planting_tidy(struct planting *planting);

bool planting_is_musl(const struct planting *planting, const struct mapping *mapping);
