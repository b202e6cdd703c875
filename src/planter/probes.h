/*
 * The list of probes that are asked for or planted, and the work that brings the kernel into line
 * with it. Every call is made with `lock` held. probes_work() lets go of it whenever it waits, and
 * one thread at a time is inside it; only that thread frees a probe.
 */
#pragma once

#include <pthread.h>

#include "planter/hazards.h"
#include "planter/place.h"

#define PROBES_NEVER UINT64_MAX

struct probe_request {
	struct place place;
	int fd;
	pid_t pid;   /* who needs it */
	pid_t tid;   /* a live thread of `pid`, to which the kernel ties it; 0 to serve everybody */
	bool pinned; /* it stays, though nobody maps the file, until `pid` has ended */
};

struct probes {
	pthread_mutex_t lock;
	struct spawns *spawns;
	VEC(struct probe *) all;
	bool refused;	     /* by the kernel, so that no probe can be had */
	const char *failure; /* the latest, translated and interned; or NULL */
	uint32_t removals;   /* of shared probes that nobody needed any more */

	/* From the latest look. */
	const char *obstacle; /* why some planting is put off, like `failure` */
	bool unsafe;
	uint64_t waiting_ns; /* since when the work has been in a call that may block; or 0 */

	struct hazards hazards; /* the working thread's own */
};

/* Returns whether it has taken the descriptor, which it does for a new probe. */
bool probes_request(struct probes *probes, const struct probe_request *request);
/* Gives up the probes of that process alone. Returns whether there is work to do. */
bool probes_release(struct probes *probes, pid_t pid, bool ended);
void probes_release_all(struct probes *probes);

bool probes_any_planted(const struct probes *probes);
/* Whether there is planting or removal to do, other than what is put off. */
bool probes_are_busy(const struct probes *probes);

/* Does one step. Returns when it should be called again, if nothing changes meanwhile. */
uint64_t probes_work(struct probes *probes);
