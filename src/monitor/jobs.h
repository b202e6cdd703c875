/*
 * A queue of work that may block for ever, done in order on a thread of its own.
 *
 * When that thread has stood still in one job for a third of a second, it is left behind and
 * another takes over. What the job was touching counts as stalled until the first thread comes
 * back, and jobs that would touch it are skipped. Where no thread can be created, jobs_collect()
 * does the work itself. All calls but job_enter() are made by the collector.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/vec.h"

struct job;

struct job_ops {
	/* On the queue's thread, with that thread's own context. It uses nothing but the job. */
	void (*run)(struct job *job, void *context);
	/*
	 * On the collector's. Unless `ran`, the job was skipped or is stalled, and only what `run`
	 * never changes may be read. May be NULL.
	 */
	void (*done)(struct job *job, bool ran);
	/* On either, before the job is freed. May be NULL. */
	void (*release)(struct job *job);
};

/* The first member of each kind of job, which is allocated with malloc(). */
struct job {
	const struct job_ops *ops;
	uint64_t subject; /* the id of the process that it touches, or another key; 0 for none */
	bool background;  /* it waits until no other job does */

	/* The queue's own. */
	struct job *next;
	struct runner *runner;
	bool ran;
};

struct jobs_options {
	const char *name; /* of the threads */
	/* Each thread's context. `close` runs on that thread, and may block. */
	void *(*open)(void *setup);
	void (*close)(void *context);
	void *setup;
	/* Called on any thread when jobs_collect() has something to do. */
	void (*wake)(void *context);
	void *wake_context;
	bool threadless; /* create no thread */
};

struct jobs;

struct jobs *jobs_new(const struct jobs_options *options);
/*
 * Drops the jobs that wait. Returns false if a thread is still blocked after a moment: all that
 * `setup` leads to must then be left as it is.
 */
bool jobs_free(struct jobs *jobs);

/* Takes the job. Its `done` is called from a later jobs_collect(). */
void jobs_post(struct jobs *jobs, struct job *job);
/* From `run`, for a job that goes on to another subject. False if that one is stalled. */
bool job_enter(struct job *job, uint64_t subject);

/* Calls `done` for each finished job, and looks for a stall. */
void jobs_collect(struct jobs *jobs, uint64_t now_ns);
/* When to call that again, if nothing wakes the collector before. */
uint64_t jobs_next_check(const struct jobs *jobs, uint64_t now_ns);

/* jobs_have_passed() is true of a mark once the jobs posted before it are done, but background
 * ones. */
uint64_t jobs_mark(const struct jobs *jobs);
bool jobs_have_passed(const struct jobs *jobs, uint64_t mark);

typedef VEC(uint64_t) subject_vec;

/* Appends the subjects that are stalled now. */
void jobs_list_stalled(struct jobs *jobs, subject_vec *subjects);
/* The threads that were left behind and have not come back. */
size_t jobs_count_blocked(const struct jobs *jobs);
/* Whether jobs are being skipped because so many threads are blocked, or no other can be had. */
bool jobs_have_given_up(const struct jobs *jobs);
