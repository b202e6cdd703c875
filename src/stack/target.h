/*
 * One program image of one process, and what turns its raw samples into frames: mappings, files
 * and runtime. After an exec, open another. One thread makes all these calls.
 */
#pragma once

#include "model/location.h"
#include "probe/sample.h"
#include "proc/maps.h"
#include "proc/memory.h"

/* What targets share: the files that are open, and the thread that looks up names. */
struct walker;
struct target;

/* `named` is called, on any thread, after pending locations have been resolved. */
struct walker *walker_new(void (*named)(void *context), void *context);
void walker_free(struct walker *walker);
/* Closes idle files; and looks up names for a short while, if no thread could be made for that. */
void walker_work(struct walker *walker);
/* Returns when no location is pending. Downloads are not waited for beyond a few seconds. */
void walker_settle(struct walker *walker);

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
};

enum walk_outcome target_walk(struct target *target, const struct raw_sample *sample,
			      struct walk_result *result);
/* The location of a function's first instruction; never NULL. */
const struct location *target_locate(struct target *target, uint64_t address);

/* The runtime's full name for a thread, interned; NULL where it has none. */
const char *target_thread_name(struct target *target, pid_t own_tid, uint64_t thread_pointer);

/*
 * What a thread in this system call waits on: a file, a socket or a futex; or "". Returns the id,
 * in the target's own PID namespace, of the thread that holds the mutex; or 0.
 */
pid_t target_describe_wait(struct target *target, pid_t tid, const struct abi_registers *registers,
			   char *out, size_t size);

/* Stacks that have no thread: parked greenlets, waiting tasks. `name` is interned. */
typedef void parked_fn(void *context, const char *name, const struct location *const *at,
		       size_t depth);
void target_each_parked(struct target *target, parked_fn *visit, void *context);

/* "OpenJDK 17", "Go 1.19", interned; or NULL. */
const char *target_runtime(const struct target *target);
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
/* Where a symbol of the file behind `mapping` lies in the process, or 0. `size` may be NULL. */
uint64_t target_symbol(struct target *target, const struct mapping *mapping, const char *name,
		       uint64_t *size);
/* Where a section (".bss") of that file lies in the process, or 0. */
uint64_t target_section(struct target *target, const struct mapping *mapping, const char *name,
			uint64_t *size);
/* Where the function that holds an address starts, by .eh_frame; or 0. Cache it if it is hot. */
uint64_t target_function_start(struct target *target, uint64_t address);
/* Adds a line in English, as from note_make(), for target_note(); unless it is there. */
void target_add_note(struct target *target, const char *line);
