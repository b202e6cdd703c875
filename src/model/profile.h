/*
 * Samples, kept as one count for each distinct stack and set of labels. Trees and files are views
 * of these. A profile owns its samples and stacks, whose addresses hold until it is freed.
 * Every string here is interned.
 */
#pragma once

#include <sys/types.h>

#include "model/stack.h"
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
	pid_t pid, tid;
	enum sample_state state;
	enum category category;
};

struct sample {
	const struct stack *stack;
	struct sample_labels labels;
	uint64_t count;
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
/* Adds a line in English, as from note_make(), unless it is there. */
void profile_note(struct profile *profile, const char *line);
/* Adds an interned path to the one note that lists stripped files. */
void profile_note_stripped(struct profile *profile, const char *path);

/* Adds all that is in `more`. Its samples are labelled with `host`, unless that is NULL. */
void profile_merge(struct profile *profile, const struct profile *more, const char *host);
/* Copies what describes a recording: all but the samples and their sums. */
void profile_describe_as(struct profile *profile, const struct profile *model);
