/* What is wrong with a process, the figures that show it, and what to do. It owns its strings. */
#pragma once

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
	struct finding_words local;   /* for people */
	struct finding_words english; /* for machine-readable output */
};

typedef VEC(struct finding) finding_vec;

/* "churn", "near-limit", ... */
const char *finding_name(enum finding_id id);
void findings_clear(finding_vec *findings);

/* "EAGAIN", for what pthread_create returned; NULL for 0. */
const char *finding_error_name(int error);
