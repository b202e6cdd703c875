/* Where pthread_create lies in a file. Every call here reads files, so it may block. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct place {
	uint64_t file;	/* from place_identify() */
	uint64_t inode; /* its number, as mappings show it */
	uint64_t offset;
	uint32_t code; /* the first bytes there, without any breakpoint */
	bool musl;
	bool wrapper; /* as in a sanitizer: it calls the C library's */
};

/*
 * A value that differs between files, clones and snapshots included; 0 on failure. One file has a
 * value for each overlay that it is seen through.
 */
uint64_t place_identify(int fd);

/* False unless the file defines pthread_create, and if it is a wrapper, exports it. */
bool place_locate(int fd, bool wrapper, struct place *place);

/* Whether a library of this path is a sanitizer's, and so may wrap pthread_create. */
bool place_is_in_sanitizer(const char *path);

/* Reads the code again, so that the kernel finds it in memory while it holds off forks. */
bool place_load(int fd, const struct place *place);

/* Opens the file that will give a program its pthread_create, or returns -1. */
int place_open_for_program(const char *path, bool *is_static);

/* Whether the process has a breakpoint there, ours or a debugger's; if so, opens the file into
 * `fd`, unless that is NULL. */
bool place_has_breakpoint(const struct place *place, pid_t pid, int *fd);
