/*
 * One program image of one process, and what turns its raw samples into frames: mappings, files
 * and runtime. After an exec, open another. One thread makes all these calls.
 */
#pragma once

#include "model/location.h"
#include "model/wait.h"
#include "probe/sample.h"
#include "proc/maps.h"
#include "proc/memory.h"

/* What targets share: the files that are open, and the thread that looks up names. */
struct walker;
struct target;

/* `named` is called, on any thread, after pending locations have been resolved. */
struct walker *walker_new(void (*named)(void *context), void *context);
/* Waits for no other thread, but at most 0.2 s for a download to be cancelled. */
void walker_free(struct walker *walker);
/*
 * Call about once a second, also when idle. Closes idle files, which would keep their mounts busy;
 * and looks up names for a short while, if no thread could be made for that.
 */
void walker_work(struct walker *walker);
/*
 * Returns when no location is pending. Downloads are not waited for beyond a few seconds, nor a
 * file whose reading is blocked beyond half a second.
 */
void walker_settle(struct walker *walker);
/* Whether walker_settle() would return at once. It never blocks, and any thread may call. */
bool walker_is_settled(struct walker *walker);

/* Reads nothing yet, and never fails: the process may have gone. */
struct target *target_open(struct walker *walker, pid_t pid);
void target_close(struct target *target);
/* Reads the mappings and looks for a runtime. On failure all that was known is kept. */
bool target_refresh(struct target *target);
/* After an exec /proc shows another image, so from now on what is known is not read again. */
void target_seal(struct target *target);
/* Adds a mapping that BPF saw, for a process that may end before /proc can be read. */
void target_add_mapping(struct target *target, const struct mapping *mapping);
/* Before each tick's walks, or each creator's: forgets cached memory, and notices new mappings. */
void target_begin(struct target *target);

enum walk_outcome {
	WALK_WHOLE,
	WALK_CUT,  /* the last location is location_cut() */
	WALK_TORN, /* it changed while it was read: sample again */
};

/* Valid until the walker's next walk. Strings are interned. */
struct walk_result {
	const struct location *const *at; /* innermost first, kernel frames included */
	size_t depth;
	const char *wait; /* the system call, "GIL" or "GVL"; or NULL */
	const char *note; /* for the Threads tab, translated: "holds the GIL"; or NULL */
	bool freeable;	  /* a frame's code can be freed, and its address given to other code */
};

enum walk_outcome target_walk(struct target *target, const struct raw_sample *sample,
			      struct walk_result *result);
/* The location of a function's first instruction; never NULL. */
const struct location *target_locate(struct target *target, uint64_t address);

/* The runtime's full name for a thread, until the next call; NULL where it has none. */
const char *target_thread_name(struct target *target, pid_t own_tid, uint64_t thread_pointer);

/* A thread that was asleep when it was last walked, and has not run since. */
struct waiter {
	pid_t tid, own_tid;
	bool uninterruptible; /* state D */
	const struct abi_registers *registers;
	const struct location *const *at; /* of that walk */
	size_t depth;
	const char *call; /* its `wait` */
};

/*
 * A wait as the target knows it. A holder in the same process is given by one of its own ids, which
 * the caller turns into `holder_tid` or `holder_gone`.
 */
struct wait_reading {
	struct wait wait;		/* without its text, which is below */
	pid_t holder_own_tid;		/* in the target's PID namespace; or 0 */
	uint64_t holder_thread_pointer; /* or 0 */
	char object[WAIT_TEXT_BYTES], holder_name[64], peer[112], local[56];
};

/* Its wait, which borrows its text. */
struct wait wait_of_reading(const struct wait_reading *reading);

/* Reads what it waits for, as of now: a lock changes hands while its waiters sleep. Cheap. */
void target_read_wait(struct target *target, const struct waiter *waiter,
		      struct wait_reading *reading);
/*
 * Adds the processes behind a wait for a pipe, a socket, a file lock, a child or a lock in shared
 * memory, and settles a WAIT_OTHER on a new socket. That takes a search of the machine, which the
 * walker's targets share: ask only for waits that have lasted a second.
 */
void target_find_peers(struct target *target, const struct waiter *waiter,
		       struct wait_reading *reading);

/* Stacks that have no thread: goroutines, virtual threads, greenlets, tasks. Lent for the call. */
struct parked {
	const char *name;   /* interned, so never one that holds a serial number */
	const char *reason; /* interned, in the runtime's words; or NULL */
	enum wait_kind kind;
	uint64_t wait_id;
	uint64_t count;	    /* of those that are alike in all this; at least 1 */
	uint64_t waited_ns; /* the longest, at least; 0 where unknown */
	const struct location *const *at;
	size_t depth;
	const struct location *created_by; /* or NULL */
};

typedef void parked_fn(void *context, const struct parked *parked);
void target_each_parked(struct target *target, parked_fn *visit, void *context);

/* "OpenJDK 17", "Go 1.19", interned; or NULL. */
const char *target_runtime(const struct target *target);
/* The most threads that its runtime allows; -1 where it has no such limit. */
int64_t target_thread_limit(struct target *target);
/* The size of a stack that musl gives a thread by default; 0 if the program cannot be read. */
uint64_t target_musl_stack_size(struct target *target);
/* While on, native frames are named by their symbols alone, so that no DWARF is loaded. */
void target_set_brief(struct target *target, bool on);
/* The same for the C library's frames alone, whose lines no finding quotes. */
void target_spare_libc(struct target *target, bool on);
/* What BPF needs to copy an interpreter's frames. False if there is none, or not yet. */
bool target_plan(struct target *target, struct abi_plan *plan);
/*
 * Why names or frames are missing and how to get them, a line each; interned. NULL after the last.
 */
const char *target_note(struct target *target, size_t index);
/* Apart from those: the paths of files whose frames would have names with a debug file. */
const char *target_stripped(const struct target *target, size_t index);

/* For runtime modules and the monitor. */

pid_t target_pid(const struct target *target);
struct memory *target_memory(struct target *target);
const mapping_vec *target_maps(const struct target *target);
/* The code of the program itself, wherever it lies among the libraries; or NULL. */
const struct mapping *target_program(const struct target *target);
/* Whether the file behind one of target_maps() has been read, so that asking about it is cheap. */
bool target_has_opened(const struct target *target, const struct mapping *mapping);
/* A thread's pthread_t is its thread pointer less this. Cache it if it is hot. */
uint64_t target_pthread_offset(struct target *target);
/* Where a symbol of the file behind `mapping` lies in the process, or 0. `size` may be NULL. */
uint64_t target_symbol(struct target *target, const struct mapping *mapping, const char *name,
		       uint64_t *size);
/* Where a section (".bss") of that file lies in the process, or 0. */
uint64_t target_section(struct target *target, const struct mapping *mapping, const char *name,
			uint64_t *size);
/* How to step from an address in an ELF file, until the next call; or NULL. */
const struct rule *target_rule(struct target *target, uint64_t address);
/* Where the function that holds an address starts, by .eh_frame; or 0. Cache it if it is hot. */
uint64_t target_function_start(struct target *target, uint64_t address);
/* Reads the wait as that of a poll() on one descriptor. Leaves `call` and `endless` alone. */
void target_read_descriptor(struct target *target, pid_t tid, int fd, short events,
			    struct wait_reading *reading);
/* Adds a line in English, as from note_make(), for target_note(); unless it is there. */
void target_add_note(struct target *target, const char *line);
