/*
 * The ELF files that processes map, and what has been learnt of their addresses. Copies of a file
 * share one binary, which outlives its processes; the cache owns it. Descriptors are held apart
 * from binaries, few and briefly, and are opened again when a new address turns up.
 */
#pragma once

#include "object/layout.h"
#include "object/rule.h"
#include "object/spans.h"
#include "object/waiting.h"
#include "proc/maps.h"
#include "stack/namer.h"
#include "util/hash.h"

/* What is known of one address of a binary. It lasts as long as the binary. */
struct code_point {
	const struct location *location;
	bool ends_call; /* the next address can be a return address */
	struct rule rule;
};

struct binary {
	uint64_t identity;
	const char *path; /* interned; where it was first seen */
	struct layout layout;
	struct build_id build_id;
	bool is_c_library;

	size_t users;
	uint64_t used_ns;
	struct hash points, brief_points, extents, fp_offsets;
	struct arena storage;
	struct namer_file *names;
	struct waiting_functions *waiting; /* NULL until it is asked for */

	/* While new addresses keep turning up. */
	struct rulebook *rulebook;
	uint64_t rulebook_ns; /* the CPU time that loading it has taken */
	span_vec functions;
};

struct binaries;

/* A binary as one process maps it. */
struct mapped {
	struct binaries *cache;
	struct binary *binary;
	pid_t pid;
	const struct mapping *mapping;
	uint64_t stamp; /* binary_acquire() sets it to maps_stamp() */
};

enum binary_status {
	BINARY_FOUND,
	BINARY_FOREIGN, /* not an ELF file for this machine */
	BINARY_UNREADABLE,
};

struct binaries *binaries_new(struct namer *namer);
void binaries_free(struct binaries *cache);
/* Closes and frees what has been idle. */
void binaries_trim(struct binaries *cache, uint64_t now_ns);

/* Sets `mapped->binary`, which stays until binary_release(). */
enum binary_status binary_acquire(struct mapped *mapped);
void binary_release(struct binary *binary);

/*
 * Addresses are the file's. NULL if the address is new and the file can no longer be read. The
 * location of a brief point is named by its symbol alone.
 */
const struct code_point *binary_point(const struct mapped *mapped, uint64_t address, bool brief);
/* Each returns 0 where there is none. */
uint64_t binary_symbol(const struct mapped *mapped, const char *name, uint64_t *size);
uint64_t binary_section(const struct mapped *mapped, const char *name, uint64_t *size);
uint64_t binary_function_start(const struct mapped *mapped, uint64_t address);
/* How far the frame pointer is above the stack pointer at an address; -1 where unknown. */
int64_t binary_fp_offset(const struct mapped *mapped, uint64_t address);
/* NULL if the file can no longer be read. */
const struct waiting_functions *binary_waiting_functions(const struct mapped *mapped);
