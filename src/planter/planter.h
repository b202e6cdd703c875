/*
 * Plants and removes the latency probes in pthread_create, without harm to the machine.
 *
 * The kernel takes the mmap lock of every process that maps a file when a probe goes into it or
 * comes out. So that work is done on a thread of the planter's own, and only while it looks safe.
 * Any thread may call. Only planter_cover() and planter_close() can block; where no thread can be
 * created, so can planter_turn() and planter_tend(), which then do the work.
 */
#pragma once

#include "probe/spawns.h"
#include "proc/maps.h"

struct planter;

struct planter_options {
	/* One probe serves every process that maps the file; else each process gets its own. */
	bool shared;
	/* A child that waits to exec `held_program`, a path; or 0. */
	pid_t held;
	const char *held_program;
	/* Called on any thread when the status has changed. */
	void (*changed)(void *context);
	void *context;
};

struct planter_status {
	bool planted; /* wanted, and neither refused by the kernel nor put off */
	bool timing;  /* latency and failures are being seen */
	bool busy;    /* some planting or removal is still to be done, and is not put off */
	bool empty;   /* no probe is in or on its way, so planter_close() would return at once */
	/* Why latency is unknown for some or all, and the cure; translated and interned; or NULL.
	 */
	const char *notice;
	/* Goes up when a shared probe goes unused. A program that was covered may then need it
	 * again. */
	uint32_t removals;
};

enum libc {
	LIBC_NOT_YET, /* the loader has not mapped it */
	LIBC_SHARED,
	LIBC_STATIC, /* the program has a pthread_create of its own, so each process needs probes */
	LIBC_NONE,   /* as in Go, or a stripped static program */
};

struct planter_process {
	pid_t pid;
	bool leader_exited;
	bool replant; /* the thread that its own probes were tied to has gone */
	const mapping_vec *maps;
};

/* Starts turned off. */
struct planter *planter_new(struct spawns *spawns, const struct planter_options *options);
/*
 * Turning it on plants in the C libraries that new processes are likely to use, and in the held
 * program; the caller then covers each process again. Turning it off removes every probe.
 * It stays off unless spawns_can_probe().
 */
void planter_turn(struct planter *planter, bool on);
/* To be called about once a second. */
void planter_tend(struct planter *planter);
struct planter_status planter_status(struct planter *planter);

/* Reads the process's files, and asks for the probes that it needs, if turned on. */
enum libc planter_cover(struct planter *planter, const struct planter_process *process);
/* For a process that has ended. */
void planter_forget(struct planter *planter, pid_t pid);
/* Whether pthread_create in this file is musl's. */
bool planter_is_musl(struct planter *planter, const struct mapping *mapping);

/* Turns it off, and waits until every probe is out. That takes as long as a process is stuck
 * holding its mmap lock, or a debugger stays attached to a probed one. */
void planter_close(struct planter *planter);
/* After planter_close(), once no thread is in any other call. */
void planter_free(struct planter *planter);
