/* A process's mappings, as /proc lists them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

#define MAPS_UNNAMED "/[unnamed]"

struct mapping {
	uint64_t start, end, offset;
	dev_t device;
	uint64_t inode;
	bool executable, writable, shared;
	bool deleted;
	bool moved; /* the file's code, but in a copy: /proc lists it as anonymous */
	/*
	 * Interned; in the process's own root; "" if anonymous. Once many thousands of paths have
	 * been seen, a new one is cut to its last part, or is MAPS_UNNAMED.
	 */
	const char *path;
};

/* By address. Anonymous mappings that cannot be executed are left out: threads make thousands. */
typedef VEC(struct mapping) mapping_vec;

/* Goes through a live thread where the main one has exited. Keeps `maps` as it is on failure. */
bool maps_read(pid_t pid, mapping_vec *maps);
/* The same through this thread alone. */
bool maps_read_thread(pid_t tid, mapping_vec *maps);
const struct mapping *maps_find(const mapping_vec *maps, uint64_t address);
/* Where the kernel put the program's code; 0 if that cannot be read. */
uint64_t maps_code_start(pid_t tid);
/* The program's own code, given that address or 0; or NULL. */
const struct mapping *maps_find_program(const mapping_vec *maps, uint64_t code_start);
/* Whether it may hold pthread_create: libpthread before glibc 2.34, libc, or musl's loader. */
bool maps_is_c_library(const char *path);
/* The whole path, as of now. */
bool maps_read_path(pid_t tid, const struct mapping *mapping, char *out, size_t size);

/* Opens the very file that is mapped, even if deleted or in a container; regular files only. */
int maps_open(pid_t pid, const struct mapping *mapping);
/* Opens a regular file by its path in the process's root, never following a link out of it. */
int maps_open_in_root(pid_t pid, const char *path);
/* The same under any folder, given as a descriptor; with -1, in our own root. */
int maps_open_under(int root, const char *path);
/* A descriptor for maps_open_under() that outlasts the process; -1 if its root is ours, or gone. */
int maps_open_root(pid_t pid);

/*
 * Stands for one version of one file. The device and inode in a maps file do not: btrfs subvolumes
 * share them. `fd` is of the open file. 0 on failure.
 */
uint64_t maps_file_version(int fd);
/* That of the file now behind a mapping; 1 if we may only see that one is there; 0 if none is. */
uint64_t maps_stamp(pid_t pid, const struct mapping *mapping);
/* `pid` itself, or a live thread where the main one has exited; 0 if the process has gone. */
pid_t maps_live_thread(pid_t pid);
/*
 * Reads one line of a maps file, which it changes. False for a bad line, or one that is left out.
 */
bool maps_parse_line(char *line, struct mapping *mapping);
