/* The names that managed threads have been given. A zeroed list is empty; it owns its entries. */
#pragma once

#include "stack/dotnet/clr.h"
#include "util/alloc.h"
#include "util/hash.h"

struct clr_threads {
	struct hash by_tid;
	uint64_t next_scan_ns;
};

/* Where the thread's id lies within the runtime's Thread; 0 if it has none. */
uint64_t clr_threads_find(struct clr_threads *threads, const struct clr *clr, uint32_t tid,
			  uint64_t now_ns);
/* Interned; NULL for a thread that has no name, or is not the runtime's. */
const char *clr_threads_name(struct clr_threads *threads, const struct clr *clr, pid_t own_tid,
			     uint64_t now_ns);
void clr_threads_free(struct clr_threads *threads);
