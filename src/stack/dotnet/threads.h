/* The names that managed threads have been given. A zeroed list is empty; it owns its entries. */
#pragma once

#include "stack/dotnet/clr.h"
#include "util/alloc.h"
#include "util/hash.h"

enum {
	CLR_NAME_CHARACTERS = 256, /* a longer name is cut */
};

struct clr_threads {
	struct hash by_tid;
	uint64_t next_scan_ns;
	char name[3 * CLR_NAME_CHARACTERS + 1]; /* the last that was asked for */
};

/* Where the thread's id lies within the runtime's Thread; 0 if it has none. */
uint64_t clr_threads_find(struct clr_threads *threads, const struct clr *clr, uint32_t tid,
			  uint64_t now_ns);
/* The same for a managed id, in version 10. It reads the whole list. */
uint64_t clr_threads_find_managed(const struct clr *clr, uint32_t id);
/* Valid until the next call; NULL for a thread that has no name, or is not the runtime's. */
const char *clr_threads_name(struct clr_threads *threads, const struct clr *clr, pid_t own_tid,
			     uint64_t now_ns);
void clr_threads_free(struct clr_threads *threads);
