#include "planter/hazards.h"

#include <unistd.h>

#include "probe/uprobes.h"

enum {
	LOOKS = 25,
	LOOK_GAP_US = 10000,
};

const struct abi_hazard *hazards_find(const hazard_vec *list, pid_t pid)
{
	vec_each(hazard, list)
		if (hazard->pid == (uint32_t)pid)
			return hazard;
	return NULL;
}

static void take(void *context, const struct abi_hazard *hazard)
{
	struct hazards *seen = context;

	if (hazard->lock && !hazards_find(&seen->stuck, (pid_t)hazard->pid))
		vec_push(&seen->stuck, *hazard);
	/* Our own tracer would leave only after we had. */
	if (hazard->traced && hazard->pid != (uint32_t)getpid() &&
	    !hazards_find(&seen->traced, (pid_t)hazard->pid))
		vec_push(&seen->traced, *hazard);
}

/* With `again`, a lock counts only if it is held just as it was at the last look. */
static void look_once(struct hazards *hazards, struct spawns *spawns, bool again)
{
	struct hazards seen = { 0 };
	size_t kept = 0;

	uprobes_each_hazard(spawns, take, &seen);
	vec_each(hazard, &seen.stuck) {
		const struct abi_hazard *before = hazards_find(&hazards->stuck, (pid_t)hazard->pid);

		if (!again || (before && before->lock == hazard->lock))
			seen.stuck.at[kept++] = *hazard;
	}
	seen.stuck.count = kept;
	hazards_free(hazards);
	*hazards = seen;
}

void hazards_look(struct hazards *hazards, struct spawns *spawns)
{
	if (hazards->stuck.count)
		look_once(hazards, spawns, true);
	if (hazards->stuck.count)
		return;
	/* Every mmap() holds the lock for a moment, so one look proves nothing. */
	look_once(hazards, spawns, false);
	for (int i = 1; i < LOOKS && hazards->stuck.count; i++) {
		usleep(LOOK_GAP_US);
		look_once(hazards, spawns, true);
	}
}

void hazards_free(struct hazards *hazards)
{
	vec_free(&hazards->stuck);
	vec_free(&hazards->traced);
}
