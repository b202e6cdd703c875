/*
 * Which processes have a pipe, a socket or a file open. Finding out takes a search of every
 * descriptor on the machine, so the result is kept, and searched for again only for a new question.
 */
#pragma once

#include "proc/descriptor.h"
#include "proc/tasks.h"

struct openers;

struct opener {
	pid_t pid;
	pid_t tid; /* a live thread of it */
	int fd;
};

struct openers *openers_new(void);
void openers_free(struct openers *openers);
/* Frees the result if it has not been used for a while. */
void openers_trim(struct openers *openers, uint64_t now_ns);

/*
 * Call before the rest. `question` stands for one wait, which is at least a second old. Returns
 * whether the result is newer than that wait, and covers every process.
 */
bool openers_update(struct openers *openers, uint64_t question);

/*
 * Visits those that still have it open, until `visit` returns false. A file is known only by the
 * last part of its path, since containers mount it in different places: check the rest.
 */
typedef bool opener_fn(void *context, const struct opener *opener,
		       const struct descriptor *descriptor);
void openers_each(struct openers *openers, const struct descriptor *like, opener_fn *visit,
		  void *context);

/* A thread of each network namespace that has a socket. */
const pid_vec *openers_networks(const struct openers *openers);
