#include "model/detectors/look.h"

#include <assert.h>
#include <stdalign.h>
#include <stddef.h>

#define LONGEST_LINGER_NS (10 * NS_PER_S)

enum {
	MOST_BLAMED = 1024,
	STREAK_LOOKS = 16,
};

struct memo {
	const struct memo_type *type;
	uint64_t expires_ns;
	alignas(max_align_t) char data[];
};

/* The latest look that upheld a finding. */
struct upheld {
	uint64_t time_ns, until_ns;
};

static const struct memo_type upheld_type = { sizeof(struct upheld), LONGEST_LINGER_NS, NULL };

static uint64_t memo_key(const struct memo_type *type, uint64_t key)
{
	return hash_mix(hash_mix(0, (uintptr_t)type), key);
}

void *look_memo(struct look *look, const struct memo_type *type, uint64_t key)
{
	struct memo *memo = hash_get(look->memos, memo_key(type, key));

	if (!memo) {
		memo = xcalloc(1, sizeof(*memo) + type->size);
		memo->type = type;
		hash_put(look->memos, memo_key(type, key), memo);
	}
	assert(memo->type == type);
	memo->expires_ns = look->now_ns + type->keep_ns;
	return memo->data;
}

void *look_find_memo(const struct look *look, const struct memo_type *type, uint64_t key)
{
	struct memo *memo = hash_get(look->memos, memo_key(type, key));

	return memo ? memo->data : NULL;
}

static bool free_if_expired(void *item, void *now_ns)
{
	struct memo *memo = item;

	if (memo->expires_ns >= *(uint64_t *)now_ns)
		return false;
	if (memo->type->release)
		memo->type->release(memo->data);
	free(memo);
	return true;
}

void look_expire_memos(struct hash *memos, uint64_t now_ns)
{
	hash_remove_if(memos, free_if_expired, &now_ns);
}

static bool is_about_waiting(const struct finding *finding)
{
	return finding->type && finding->type->source == FINDING_FROM_WAITS;
}

static uint64_t upheld_key(const struct process *process, enum finding_id id)
{
	return process->id * FINDING_COUNT + id;
}

void look_report(struct look *look, const struct process *process, const struct finding *finding)
{
	/* The graph's rows are those of the table, which the detectors may change. */
	finding_vec *findings = &((struct process *)process)->findings;
	struct upheld *upheld = look_memo(look, &upheld_type, upheld_key(process, finding->id));

	assert(finding->type == &look->detector->type);
	assert(look->detector->linger_ns <= LONGEST_LINGER_NS);
	if (upheld->time_ns == look->now_ns)
		return;
	*upheld = (struct upheld){ look->now_ns, look->now_ns + look->detector->linger_ns };

	struct finding copy = finding_copy(finding);
	size_t others = 0;

	vec_each(pid, &copy.pids)
		if (*pid != process->pid)
			copy.pids.at[others++] = *pid;
	copy.pids.count = others;
	vec_each(old, findings) {
		if (old->id == copy.id && is_about_waiting(old)) {
			finding_free(old);
			*old = copy;
			return;
		}
	}
	findings_add(findings, copy);
}

bool look_has_reported(const struct look *look, const struct process *process, enum finding_id id)
{
	const struct upheld *upheld = look_find_memo(look, &upheld_type, upheld_key(process, id));

	return upheld && upheld->time_ns == look->now_ns;
}

void look_drop_stale(const struct look *look, struct process *process)
{
	size_t kept = 0;

	vec_each(finding, &process->findings) {
		const struct upheld *upheld =
			look_find_memo(look, &upheld_type, upheld_key(process, finding->id));

		if (is_about_waiting(finding) &&
		    (!process->alive || !upheld || upheld->until_ns < look->now_ns))
			finding_free(finding);
		else
			process->findings.at[kept++] = *finding;
	}
	process->findings.count = kept;
}

static bool has_room_for(const pid_t *ids, size_t count, pid_t id)
{
	if (count >= MOST_BLAMED)
		return false;
	while (count--)
		if (ids[count] == id)
			return false;
	return true;
}

void look_blame_process(struct finding *finding, pid_t pid)
{
	if (pid && has_room_for(finding->pids.at, finding->pids.count, pid))
		vec_push(&finding->pids, pid);
}

void look_blame(struct finding *finding, const struct wait_node *node)
{
	if (has_room_for(finding->tids.at, finding->tids.count, node->thread->tid))
		vec_push(&finding->tids, node->thread->tid);
	look_blame_process(finding, node->process->pid);
}

size_t look_end_of_process(const struct look *look, size_t first)
{
	struct wait_node *const *nodes = look->graph->nodes.at;
	size_t end = first;

	while (end < look->graph->busy && nodes[end]->process == nodes[first]->process)
		end++;
	return end;
}

bool look_has_lasted(const struct look *look, struct streak *streak)
{
	if (streak->held)
		streak->missed += look->number - streak->last_look - 1;
	if (!streak->held || streak->missed > streak->held)
		*streak = (struct streak){ .first_ns = look->now_ns };
	streak->last_look = look->number;
	if (++streak->held >= STREAK_LOOKS) {
		streak->held /= 2;
		streak->missed /= 2;
	}
	/* Looks that are a second apart come a little early as often as late. */
	return streak->held >= 3 && look_age(look, streak->first_ns) >= 2900 * NS_PER_MS;
}
