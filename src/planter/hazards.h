/* The processes that make planting or removing a probe unsafe. A zeroed struct knows of none. */
#pragma once

#include "probe/spawns.h"
#include "util/vec.h"

typedef VEC(struct abi_hazard) hazard_vec;

struct hazards {
	hazard_vec stuck; /* each has held its mmap lock through every recent look */
	hazard_vec traced;
};

/* Takes a millisecond on a healthy machine, and up to a quarter of a second to be sure of a stall.
 */
void hazards_look(struct hazards *hazards, struct spawns *spawns);
/* NULL if that process is not there. */
const struct abi_hazard *hazards_find(const hazard_vec *list, pid_t pid);
void hazards_free(struct hazards *hazards);
