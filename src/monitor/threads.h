/*
 * Samples the threads of processes into profiles. A thread that has not run since the last tick
 * has its last stack counted again, which is what makes sleeping threads nearly free.
 */
#pragma once

#include "monitor/sinks.h"

enum {
	PARKED_TICKS = 10, /* stacks with no thread are sampled at the first of so many */
};

struct tick {
	struct monitor *monitor;
	struct sampler *sampler;
	struct sink *sinks[SINKS]; /* NULL where there is none */
	uint64_t number;	   /* counts from 1 */
	uint64_t weight;
};

void threads_sample(const struct tick *tick, const tracked_vec *processes);
/* Lists a process's threads for the Threads tab. Takes the lock. */
void threads_publish(struct monitor *monitor, struct tracked *tracked, struct sink *live,
		     uint64_t listed_ns);
void threads_forget(struct tracked *tracked);

/* A thread as last sampled; for threads.c and thread_list.c. */
struct seen_thread {
	struct abi_thread listed;
	uint64_t tick; /* the last that met it */

	/* The last sample, if `sampled`. */
	bool sampled, runnable;
	uint64_t switches;
	pid_t own_tid;
	struct abi_registers registers;
	const char *name, *wait, *note;
	struct sample *rows[SINKS];
	uint64_t serials[SINKS]; /* of the sinks that `rows` belong to */

	/* For the Threads tab. */
	bool described, born_known;
	uint64_t cpu_ns, cpu_time_ns;
	struct thread row;
};
