/* The process list: which are in scope, which have ended, and which are rows of the table. */
#pragma once

#include "monitor/parts.h"

/* A process in scope. Only processes.c changes the first group. */
struct tracked {
	struct process process; /* first, so that a row leads back here */
	struct abi_process_key key;
	struct abi_image image;
	uint32_t execs;		/* that we know of */
	bool pinned;		/* the user named it, so its row stays */
	bool exit_seen;		/* its last thread has begun to exit */
	bool leader_exited;	/* its main thread has, and others go on */
	uint64_t ran_ns;	/* when its CPU time was last seen to have grown */
	uint64_t listed_cpu_ns; /* its CPU time, if the last listing told that; else 0 */
	bool forbidden;		/* we may not read its memory */
	bool mmap_locked;	/* at the last listing, which may be mere chance */
	bool out_of_scope;	/* it turned out to be a namesake of what was asked for */
	uint64_t forked;	/* as the kernel last counted */
	struct listing *own;	/* private to processes.c */

	unsigned int holds; /* while it has any it does not end: creations await their stacks */

	/* Each is private to the module of that name, and NULL until it is needed. */
	struct counts_of *counts;
	struct creations_of *creations;
	struct details_of *details;
	struct inspect_of *inspect;
	struct sites_of *sites;
	struct threads_of *threads;
};

struct process_hooks {
	/* Before an exec is taken in. */
	void (*leaves_image)(void *context, struct tracked *tracked);
	/* It has run this program since then, at the latest. */
	void (*has_image)(void *context, struct tracked *tracked, uint64_t since_ns);
	void (*lost_leader)(void *context, struct tracked *tracked);
	void (*ended)(void *context, struct tracked *tracked);
	/* Free what the modules keep. */
	void (*release)(void *context, struct tracked *tracked);
	void *context;
};

struct processes;

struct processes *processes_new(const struct parts *parts, const struct process_hooks *hooks);
void processes_free(struct processes *processes);

/* Makes it if it is new, as yet with no row. */
struct tracked *processes_get(struct processes *processes, const struct abi_process_key *key);
/* These give NULL where there is none. */
struct tracked *processes_find(const struct processes *processes,
			       const struct abi_process_key *key);
struct tracked *processes_by_id(const struct processes *processes, uint64_t id);
/* Every tracked process, for hash_each(). */
const struct hash *processes_all(const struct processes *processes);

/* Takes in a fork, an exec or an exit. */
void processes_take_record(struct processes *processes, const struct abi_life_record *record);
/* Lists the processes in scope and updates their rows. False, with errno, if that failed. */
bool processes_list(struct processes *processes);
/* Takes in what the kernel noted beside its counts, for a process that a listing may never meet. */
void processes_take_activity(struct processes *processes, struct tracked *tracked,
			     const struct abi_activity *activity, bool has_spawned);
/* Takes its row away for good. */
void processes_exclude(struct tracked *tracked);

/* Marks those that have ended, and drops the rows that have been shown long enough but `kept`'s. */
void processes_retire(struct processes *processes, bool regular, uint64_t kept);
/* Whether any is alive; with `unless_exiting`, whether any has not even begun to exit. */
bool processes_any_alive(const struct processes *processes, bool unless_exiting);
/* Whether the last listing was whole, and met no live process. */
bool processes_none_listed(const struct processes *processes);

/* Whether there is a program to read: it lives, and is not a COMMAND that is still held. */
bool tracked_runs(const struct parts *parts, const struct tracked *tracked);
struct image_key tracked_image(const struct tracked *tracked);
struct usage facts_usage(const struct abi_facts *facts);
