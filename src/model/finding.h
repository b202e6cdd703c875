/* What is wrong with a process, the figures that show it, and what to do. It owns its strings. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

/* Gravest first. */
enum finding_id {
	FINDING_FAILING,
	FINDING_NEAR_LIMIT,
	FINDING_LEAK,
	FINDING_SLOW_MEMORY,
	FINDING_SLOW_LOCK,
	FINDING_SLOW_CPU,
	FINDING_CHURN,
	FINDING_BIG_STACKS,
	FINDING_COUNT,
};

/* One finding in one language. None of it is safe to print yet. */
struct finding_words {
	char *text;	/* one line, without the process's name */
	char *evidence; /* sentences */
	char *remedy;
};

struct finding {
	enum finding_id id;
	uint64_t since_ns;	      /* it has held since then, if not longer; 0 where unknown */
	VEC(pid_t) tids;	      /* the threads at fault */
	VEC(pid_t) pids;	      /* other processes that are */
	struct finding_words local;   /* for people */
	struct finding_words english; /* for machine-readable output */
};

typedef VEC(struct finding) finding_vec;

/* "churn", "near-limit", ... */
const char *finding_name(enum finding_id id);
/* FINDING_COUNT if it is no such name. */
enum finding_id finding_parse(const char *name);

/* These two make its words, which the caller frees: for people, and for programs and files. */
struct finding_words finding_describe(const struct finding *finding);
struct finding_words finding_describe_in_english(const struct finding *finding);
void finding_words_free(struct finding_words *words);

/* One that was read from a file, which keeps only its words. They are copied. */
struct finding finding_from_words(enum finding_id id, const struct finding_words *words);
struct finding finding_copy(const struct finding *finding);
void finding_free(struct finding *finding);
void findings_clear(finding_vec *findings);

/* "EAGAIN", for what pthread_create returned; NULL for 0. */
const char *finding_error_name(int error);
