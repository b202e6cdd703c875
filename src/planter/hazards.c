#include "planter/hazards.h"

#include <string.h>
#include <unistd.h>

#include "probe/uprobes.h"
#include "util/file.h"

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

/*
 * Our own tracer would leave only after we had, and two traced threadtops would wait for each
 * other. They are told by name, since looking at a process's program can block.
 */
static bool is_ours(const struct abi_hazard *hazard)
{
	char name[sizeof(hazard->comm) + 1];

	if (hazard->pid == (uint32_t)getpid())
		return true;
	if (file_read(name, sizeof(name), "/proc/self/comm") <= 0)
		return false;
	name[strcspn(name, "\n")] = '\0';
	return !strncmp(name, hazard->comm, sizeof(hazard->comm));
}

static void take(void *context, const struct abi_hazard *hazard)
{
	struct hazards *seen = context;

	if (hazard->lock && !hazards_find(&seen->stuck, (pid_t)hazard->pid))
		vec_push(&seen->stuck, *hazard);
	if (hazard->traced && !hazards_find(&seen->traced, (pid_t)hazard->pid) && !is_ours(hazard))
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
