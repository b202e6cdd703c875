/*
 * Samples, kept as one count for each distinct stack and set of labels. Trees and files are views
 * of these. A profile owns its samples and stacks, whose addresses hold until it is freed.
 * Every string here is interned.
 */
#pragma once

#include <sys/types.h>

#include "model/finding.h"
#include "model/stack.h"
#include "model/wait.h"
#include "util/vec.h"

enum sample_state {
	SAMPLE_WAITING,
	SAMPLE_RUNNING, /* on a CPU, or ready for one */
	SAMPLE_PARKED,	/* no thread: a parked greenlet or a waiting asyncio task */
	SAMPLE_UNKNOWN, /* another tool's file does not say */
};

enum category {
	CATEGORY_UNSET, /* to be found by the rules */
	CATEGORY_WEB,
	CATEGORY_BACKGROUND,
	CATEGORY_OTHER,
};

/* Strings are NULL, and numbers 0, where unknown. */
struct sample_labels {
	const char *host;
	const char *process; /* command name */
	const char *thread;  /* full name */
	const char *wait;    /* the system call that it waits in, or "GIL" or "GVL" */
	const char *peer;    /* of a connection that it opened, or a file that it waits for */
	pid_t pid, tid;
	/* As the kernel and the runtime tell them; idle_classify() has the last word. */
	enum activity activity;
	enum wait_kind wait_kind;
	enum sample_state state;
	enum category category;
};

/* In each of `length` intervals from `start`, which counts from the profile's start. */
struct run {
	uint32_t start, length;
	uint32_t threads; /* 1, but where threads were folded */
};

typedef VEC(struct run) run_vec;

/* The intervals from `first` up to, but without, `end`. */
struct period {
	uint32_t first, end;
};

#define PERIOD_ALL ((struct period){ 0, UINT32_MAX })

/* A finding, and its process. */
struct profile_finding {
	pid_t pid;
	const char *process;
	struct finding finding;
	const char *host;	    /* NULL unless profiles were merged */
	uint64_t first_ns, last_ns; /* when it was seen, from the profile's start */
};

struct sample {
	const struct stack *stack;
	struct sample_labels labels;
	uint64_t count;
	run_vec runs; /* when it was counted: in order, with no overlap; empty with no time */
};

struct profile {
	const char *host;
	const char *command;   /* the command line of what was sampled */
	uint64_t collected_ns; /* since 1970 */
	uint64_t duration_ns;
	uint64_t interval_ns;	      /* what one count stands for */
	uint64_t longest_interval_ns; /* longer where counts were weighted to fit a budget */
	uint64_t dropped;	      /* samples of threads that could not be read */
	uint64_t missed_ticks;
	uint64_t total;		    /* of all counts but the parked ones */
	uint64_t cut;		    /* those of `total` whose stack ends in [cut] */
	VEC(const char *) notes;    /* why names or frames are missing, one line each */
	VEC(const char *) stripped; /* paths, which share one of the notes */
	const char *stripped_note;

	bool has_time;	    /* its samples have runs */
	uint32_t forgotten; /* the runs before this interval were dropped; counts stay */
	size_t folded_rows; /* how many samples profile_append() left when it last folded them */
	/* Owned: those that held at any time, gravest first. */
	VEC(struct profile_finding) findings;

	/* What another tool's counts are, such as "inuse_space" in "bytes"; NULL for samples. */
	const char *value, *unit;
	unsigned int decimals; /* a file's counts had so many, and were scaled to whole numbers */

	VEC(struct sample *) samples;
	struct stack_pool stacks;
	struct hash index;
	struct arena storage;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* `at` is innermost first. Returns the sample that took the count. */
struct sample *profile_add(struct profile *profile, const struct sample_labels *labels,
			   const struct location *const *at, size_t depth, uint64_t count);
/* Counts a sample of this profile again, with no look-up. */
void profile_add_again(struct profile *profile, struct sample *sample, uint64_t count);
/* Counts it in each of the run's intervals, and sets `has_time`. */
void profile_add_run(struct profile *profile, struct sample *sample, struct run run);
/*
 * Keeps a copy, in place of an earlier one of that kind for that process. It counts as seen at the
 * profile's present `duration_ns`.
 */
void profile_add_finding(struct profile *profile, pid_t pid, const char *process,
			 const struct finding *finding);
/* The same, for an entry that says when it was seen. */
void profile_keep_finding(struct profile *profile, const struct profile_finding *entry);
/*
 * Adds later samples of the same sampling. To keep the size flat it folds the rows of threads that
 * have ended, and forgets old runs; so pointers to its samples and stacks do not outlast the call.
 */
void profile_append(struct profile *profile, const struct profile *later);
/* Adds a line in English, as from note_make(), unless it is there. */
void profile_note(struct profile *profile, const char *line);
/* Adds an interned path to the one note that lists stripped files. */
void profile_note_stripped(struct profile *profile, const char *path);

/*
 * Adds all that is in `more`, which counts the same value. Its samples are labelled with `host`,
 * unless that is NULL. Time is kept where both have it at one interval: recordings that were made
 * side by side stay so, and others follow one another with no gap.
 */
void profile_merge(struct profile *profile, const struct profile *more, const char *host);
/* Copies what describes a recording: all but the samples and their sums. */
void profile_describe_as(struct profile *profile, const struct profile *model);
/* Exchanges the samples, stacks and sums of two profiles. */
void profile_swap_samples(struct profile *profile, struct profile *other);
/* Scales the counts of a profile with no time, unless it has so many decimals already. */
void profile_raise_decimals(struct profile *profile, unsigned int decimals);

/* The first interval that starts at that time from the profile's start, or later. */
uint32_t profile_interval_at(const struct profile *profile, uint64_t offset_ns);
/* The interval after its last. */
uint32_t profile_end(const struct profile *profile);

static inline uint32_t run_end(struct run run)
{
	return run.start + run.length;
}

/* The part within the period; its length may be 0. */
struct run run_clip(struct run run, struct period period);
/* The samples that they stand for within the period. */
uint64_t runs_count(const run_vec *runs, struct period period);
/* With PERIOD_ALL its whole count, also where runs are missing or forgotten. */
uint64_t sample_count_within(const struct sample *sample, struct period period);
/* These three change no count. `more` is in order and has no overlap within itself. */
void runs_add(run_vec *runs, const struct run *more, size_t count);
/* Adds what `more` has within the period, moved so that the period begins at `start`. */
void runs_add_moved(run_vec *runs, const run_vec *more, struct period period, uint32_t start);
/* Drops what lies before interval `first`. */
void runs_forget(run_vec *runs, uint32_t first);
