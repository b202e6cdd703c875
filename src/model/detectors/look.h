/*
 * What a detector is, and what it is given at each look at the threads. To add a finding about
 * waiting, write a file like the others here, and list its detector in model/detector.c.
 */
#pragma once

#include "model/idle.h"
#include "model/wait_graph.h"
#include "util/clock.h"

struct look {
	struct table *table;
	const struct wait_graph *graph;
	uint64_t now_ns;
	uint64_t number; /* counts the looks, from 1 */
	struct idle_rules *idle_rules;
	bool urgent; /* a detector wants the next look soon */

	/* The nodes that a graver finding has accounted for, by thread id. */
	struct hash explained;
	struct hash in_handler; /* what `stuck` has found out of each stack, by its address */
	struct hash *memos;
	struct hash *loop_frames;	 /* what loops_find() remembers */
	const struct detector *detector; /* the one that is running */
};

struct detector {
	struct finding_type type;
	void (*run)(struct look *look);
	/* How long its finding outlasts the last look that upheld it, so that it does not flicker.
	 */
	uint64_t linger_ns;
};

extern const struct detector deadlock_detector, orphaned_detector, convoy_detector, gil_detector,
	stuck_detector, stall_detector, parked_leak_detector, throttled_detector, starved_detector;

/* Something that a detector remembers from look to look. */
struct memo_type {
	size_t size;
	uint64_t keep_ns;	     /* after the last look_memo() for it */
	void (*release)(void *memo); /* of what it points to; or NULL */
};

/* Zeroed when it is new. */
void *look_memo(struct look *look, const struct memo_type *type, uint64_t key);
/* NULL if there is none. It does not make the memo last longer. */
void *look_find_memo(const struct look *look, const struct memo_type *type, uint64_t key);
/* Frees the memos that have expired by `now_ns`. */
void look_expire_memos(struct hash *memos, uint64_t now_ns);

/*
 * Gives a process of the table a copy of the finding, in place of an earlier look's. At one look
 * the first of each id stands.
 */
void look_report(struct look *look, const struct process *process, const struct finding *finding);
/* Whether a finding of that id has been reported for the process at this look. */
bool look_has_reported(const struct look *look, const struct process *process, enum finding_id id);
/* Frees the process's findings about waiting that no recent look has upheld. */
void look_drop_stale(const struct look *look, struct process *process);

static inline void look_explain(struct look *look, const struct wait_node *node)
{
	hash_put(&look->explained, node->thread->tid, (void *)node);
}

static inline bool look_is_explained(const struct look *look, const struct wait_node *node)
{
	return hash_get(&look->explained, node->thread->tid);
}

/* How long ago an instant was; 0 for an unknown one. */
static inline uint64_t look_age(const struct look *look, uint64_t instant_ns)
{
	return instant_ns && instant_ns < look->now_ns ? look->now_ns - instant_ns : 0;
}

/* Adds a thread, and its process, to those at fault. Each is listed once. */
void look_blame(struct finding *finding, const struct wait_node *node);
void look_blame_process(struct finding *finding, pid_t pid);

/* The index that follows the graph's busy nodes of one process, of which `first` is the first. */
size_t look_end_of_process(const struct look *look, size_t first);

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* In how many of the latest looks something held. A zeroed one has never held. */
struct streak {
	uint64_t first_ns, last_look;
	unsigned int held, missed; /* looks, of which old ones count for less */
};

/* Notes that it holds at this look. True once it has held in most looks of 3 s. */
bool look_has_lasted(const struct look *look, struct streak *streak);
