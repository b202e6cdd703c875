/* What the modules of interpreters, Python's and Ruby's, have in common. */
#pragma once

#include "stack/target.h"

/*
 * An interpreter may free a piece of code and make another at its address, so a cache of names
 * checks each entry once in a round, and counts the entries that it found replaced.
 */
struct interp_rounds {
	uint64_t round; /* the module advances it in its begin() */
	uint64_t replaced, replaced_before_sample;
};

/* Call before naming a sample's frames. */
void interp_naming_begin(struct interp_rounds *rounds, const struct raw_sample *sample);
/* Call after it. False if the names may be those of code that was made after the sample. */
bool interp_naming_holds(const struct interp_rounds *rounds, const struct raw_sample *sample);

/*
 * The code of the file that defines `symbol`, or NULL. Only the program, the files that are open
 * already and those whose name holds `word` are looked into.
 */
const struct mapping *interp_find_file(struct target *target, const char *word, const char *symbol);

/* The interned name for a parked stack, with '#' for each number in it. Changes `name`. */
const char *interp_parked_name(char *name);

/* Collects up to `most` frames of one kind, innermost first, and returns how many. */
size_t interp_innermost(const struct location *const *at, size_t depth, enum frame_kind kind,
			const struct frame **frames, size_t most);

/* The futex that a thread with these registers sleeps on, or 0. */
uint64_t interp_futex(const struct abi_registers *registers);

/* Says what a wait really is, in place of what its system call told. It has no holder yet. */
void interp_rename_wait(struct wait_reading *reading, enum wait_kind kind, const char *object,
			uint64_t id, bool endless);
