#include "monitor/stalls.h"

#include <string.h>

enum {
	/*
	 * When so many processes of one program have stalled, the rest of them are left alone too:
	 * a server's hundred workers would cost a third of a second and a thread each.
	 */
	STALLS_OF_A_PROGRAM = 3,
};

struct stalls {
	const struct parts *parts;
	struct processes *processes;
	bool any_marked;
};

struct stalls *stalls_new(const struct parts *parts, struct processes *processes)
{
	return xmemdup(&(struct stalls){ .parts = parts, .processes = processes },
		       sizeof(struct stalls));
}

void stalls_free(struct stalls *stalls)
{
	free(stalls);
}

static bool is_stalled(const struct stalls *stalls, const subject_vec *subjects,
		       const struct tracked *tracked)
{
	int alike = 0;

	vec_each(id, subjects) {
		const struct tracked *stalled = processes_by_id(stalls->processes, *id);

		if (stalled == tracked)
			return true;
		alike += stalled && !stalled->mmap_locked &&
			 !memcmp(&stalled->image, &tracked->image, sizeof(tracked->image));
	}
	return alike >= STALLS_OF_A_PROGRAM;
}

bool stalls_update(struct stalls *stalls)
{
	subject_vec subjects = { 0 };
	struct tracked *tracked;
	bool changed = false;

	jobs_list_stalled(stalls->parts->reads, &subjects);
	jobs_list_stalled(stalls->parts->lookups, &subjects);
	if (!subjects.count && !stalls->any_marked)
		return false;
	stalls->any_marked = false;
	hash_each(tracked, processes_all(stalls->processes)) {
		struct process *process = &tracked->process;
		enum unreadable why = READABLE;

		if (process->alive && is_stalled(stalls, &subjects, tracked))
			why = tracked->mmap_locked ? UNREADABLE_MMAP_LOCK : UNREADABLE_FILES;
		if (why && !process->unreadable)
			process->unreadable_ns = stalls->parts->now();
		changed |= why != process->unreadable;
		process->unreadable = why;
		stalls->any_marked |= why != READABLE;
	}
	vec_free(&subjects);
	return changed;
}
