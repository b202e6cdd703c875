/*
 * What is wrong with a process. A finding holds figures, and its words are made from them where
 * they are shown, in either language. It depends on nothing that can end, so snapshots and
 * profiles keep copies.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

/* Gravest first. */
enum finding_id {
	FINDING_DEADLOCK,
	FINDING_ORPHANED,
	FINDING_FAILING,
	FINDING_CONVOY,
	FINDING_STUCK,
	FINDING_STALL,
	FINDING_NEAR_LIMIT,
	FINDING_LEAK,
	FINDING_THROTTLED,
	FINDING_SLOW_MEMORY,
	FINDING_SLOW_LOCK,
	FINDING_SLOW_CPU,
	FINDING_STARVED,
	FINDING_CHURN,
	FINDING_BIG_STACKS,
	FINDING_COUNT,
};

/* Who keeps a finding up to date. Both can find a leak. */
enum finding_source {
	FINDING_FROM_SPAWNS, /* diagnosis_update() */
	FINDING_FROM_WAITS,  /* detectors_run() */
};

/* One finding in one language. None of it is safe to print yet. */
struct finding_words {
	char *text;	/* one line, without the process's name */
	char *evidence; /* sentences */
	char *remedy;
};

/* Fills all three of `words`, which start as NULL, in the calling thread's language. */
typedef void finding_describe_fn(const void *figures, struct finding_words *words);

/* A detector's row in its source's table, and the only reader of its figures. */
struct finding_type {
	enum finding_id id;
	enum finding_source source;
	finding_describe_fn *describe;
};

struct finding {
	enum finding_id id;
	uint64_t since_ns; /* it has held since then, if not longer; 0 where unknown */
	VEC(pid_t) tids;   /* the threads at fault */
	VEC(pid_t) pids;   /* other processes that are */

	const struct finding_type *type; /* NULL for one that has only words */
	void *figures;
	size_t figures_size;
	struct finding_words
		words; /* of one without a type; read them through finding_describe() */
};

typedef VEC(struct finding) finding_vec;

/* "churn", "near-limit", ... */
const char *finding_name(enum finding_id id);
/* FINDING_COUNT if it is no such name. */
enum finding_id finding_parse(const char *name);
/* Whether the process has stopped serving, or soon will. */
bool finding_is_grave(enum finding_id id);

/*
 * `figures` is copied as bytes, so it may point only to what lasts: interned strings, locations
 * and their frames.
 */
struct finding finding_new(const struct finding_type *type, const void *figures, size_t size);
/* One that was read from a file, which keeps only its words. They are copied. */
struct finding finding_from_words(enum finding_id id, const struct finding_words *words);
struct finding finding_copy(const struct finding *finding);
void finding_free(struct finding *finding);

/* These two make its words, which the caller frees: for people, and for programs and files. */
struct finding_words finding_describe(const struct finding *finding);
struct finding_words finding_describe_in_english(const struct finding *finding);
void finding_words_free(struct finding_words *words);
/* Adds a sentence to one of the words, which may be NULL. */
void finding_say(char **paragraph, const char *format, ...) PRINTF_LIKE(2, 3);

/* Takes the finding, and keeps the gravest first. */
void findings_add(finding_vec *findings, struct finding finding);
/* Frees those of one source. One that has only words counts as from the spawns. */
void findings_remove(finding_vec *findings, enum finding_source source);
void findings_clear(finding_vec *findings);

/* "EAGAIN", for what pthread_create returned; NULL for 0. */
const char *finding_error_name(int error);
