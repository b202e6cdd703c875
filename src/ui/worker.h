/*
 * Slow work, done in order on one thread so that keys are answered meanwhile. The thread starts
 * with the first slow job; where it cannot, jobs are done on the spot.
 */
#pragma once

#include <stdbool.h>

/* The first member of a larger struct, which `finish` frees. */
struct job {
	void (*run)(struct job *job);	 /* may be on the worker's thread */
	void (*finish)(struct job *job); /* on the screen's */
	void *owner;			 /* becomes NULL if that goes away first */
	/* It owns all that it uses and saves nothing, so quitting does not wait for it. */
	bool expendable;

	struct job *next;
	bool done;
};

struct worker;

struct worker *worker_new(void);
/* Whether a job is left that quitting must wait for. */
bool worker_is_needed(const struct worker *worker);
/* Call it once that is not so. It waits only a moment for expendable jobs. */
void worker_free(struct worker *worker);

/* A `quick` job is run and finished at once, unless others are ahead of it. */
void worker_submit(struct worker *worker, struct job *job, bool quick);
void worker_disown(struct worker *worker, const void *owner);

/* Readable when worker_collect() has jobs to finish; -1 until there is a thread. */
int worker_fd(const struct worker *worker);
void worker_collect(struct worker *worker);
