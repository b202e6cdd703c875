/*
 * All that a walk needs to know of an address in managed code, worked out once. The cache owns its
 * places. A zeroed one is empty, and needs its `clr` and its assemblies' target.
 */
#pragma once

#include "stack/dotnet/assembly.h"
#include "stack/dotnet/unwind.h"

struct place {
	const struct location *location;
	struct unwind_rule rule;
	uint64_t method_start;
	bool in_funclet;
	bool lasting; /* it will hold for as long as the process runs */
};

struct place_cache {
	const struct clr *clr;
	struct assembly_set assemblies;
	struct hash lasting;
	struct hash passing; /* of code that can be freed, or that had no name */

	bool layout_proven; /* a precompiled method has been named, which takes most offsets */
	unsigned failures;
};

enum place_result {
	PLACE_FOUND,
	PLACE_STUB,
	PLACE_FOREIGN, /* not the runtime's code */
	PLACE_UNREADABLE,
};

/* `pc` is a return address unless `interrupted`. */
enum place_result place_find(struct place_cache *cache, uint64_t pc, bool interrupted,
			     struct place *place);
/* The frame for a P/Invoke that `caller` is calling; NULL if that MethodDesc is no such thing. */
const struct location *place_import(struct place_cache *cache, const struct place *caller,
				    uint64_t descriptor);
/* Forgets what may not hold for the next sample. */
void place_cache_age(struct place_cache *cache);
void place_cache_free(struct place_cache *cache);
