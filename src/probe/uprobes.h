/*
 * The kernel's side of the probes in pthread_create. src/planter decides where and when. One thread
 * calls at a time, but for uprobes_listen().
 */
#pragma once

#include "probe/spawns.h"

/* An entry probe and, where those are safe, a return probe. */
struct uprobe_pair {
	struct bpf_link *enter, *leave;
	uint64_t inode; /* the kernel's address of the file below any overlay; 0 where unknown */
};

/*
 * Plants a pair for the process of thread `tid`, or with 0 for all; in a `wrapper` of
 * pthread_create, only a probe that notes the start function. The descriptor stays the caller's. On
 * failure errno says why. Both calls take the mmap lock of every process that maps the file and
 * hold off forks meanwhile; removing takes some tens of milliseconds.
 */
bool uprobes_plant(struct spawns *spawns, int fd, uint64_t offset, bool wrapper, pid_t tid,
		   struct uprobe_pair *pair);
void uprobes_remove(struct uprobe_pair *pair);

/* While off, probes that are still in count nothing. */
void uprobes_listen(struct spawns *spawns, bool on);

/* Whether any process maps the pair's file. True where that cannot be told. */
bool uprobes_file_is_mapped(struct spawns *spawns, const struct uprobe_pair *pair);

typedef void hazard_fn(void *context, const struct abi_hazard *hazard);
/* Visits all of our PID namespace, whatever the scope. A process may be visited several times. */
bool uprobes_each_hazard(struct spawns *spawns, hazard_fn *visit, void *context);
