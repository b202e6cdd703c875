/* What a walker and a target hold, for the files of this folder. Runtime modules do not use it. */
#pragma once

#include "stack/binary.h"
#include "stack/runtime.h"

enum {
	RECENT_POINTS = 4096,
	WINDOW_BYTES = 32768,
};

/* What is known of one of a target's mappings. */
struct region {
	struct binary *binary; /* NULL until it is needed, or where there is none */
	uint64_t bias;	       /* from the file's addresses to the process's */
	enum binary_status status;
	uint64_t tried_ns;
	uint64_t stamp;
	uint64_t sure_until; /* the last round in which the file is known to be still there */
};

/* Saves a walk from searching the mappings and then the binary. */
struct recent_point {
	uint64_t address;
	uint64_t view; /* regions_view() when this was noted */
	const struct code_point *point;
	const struct region *region;
};

struct walker {
	struct namer *namer;
	struct binaries *binaries;
	struct sockets *sockets;
	struct openers *openers;
	uint64_t layouts;
	struct recent_point recent[RECENT_POINTS];

	struct namer_file *kernel;
	struct hash kernel_locations;

	struct hash explained; /* the cuts that --verbose has told of */

	struct walk walk;
	VEC(const struct location *) result;
	uint8_t window[WINDOW_BYTES];
};

struct attachment {
	const struct runtime_ops *ops;
	void *state;
};

struct target {
	struct walker *walker;
	pid_t pid;
	pid_t live_thread; /* one that /proc still has mappings for */
	struct memory *memory;

	mapping_vec maps;
	struct region *regions; /* one for each of `maps` */
	uint64_t layout;	/* a number that no other set of mappings has had */
	uint64_t round;		/* counts target_begin() */
	uint64_t read_in_round, next_read_ns;
	uint64_t code_start; /* an address in the program; 0 until it is known */
	bool maps_read, sealed;
	bool attach_due; /* a file has been opened since the runtimes were last looked for */
	bool brief;	 /* see target_set_brief() */
	bool spare_libc; /* see target_spare_libc() */
	bool brief_libc; /* in the latest walk, the C library's frames need only their symbols */

	VEC(struct attachment) runtimes;
	struct perf_map *perf_map;
	VEC(const char *) notes;
};

/* Reads the mappings again, unless that was just done or keeps finding nothing. True if done. */
bool target_look_again(struct target *target);

void target_attach_if_due(struct target *target);

/* Takes `fresh` over, and keeps what is known of mappings that are in both. True if they differ. */
bool regions_replace(struct target *target, mapping_vec *fresh);
/* Opens the file if need be. NULL where the mapping is not of a readable ELF file. */
struct region *regions_bind(struct target *target, const struct mapping *mapping,
			    struct mapped *mapped);
/* What is known of an address of the process; NULL outside ELF files. It may read the mappings
 * again. */
const struct code_point *regions_find_point(struct target *target, uint64_t address);
/* See binary_fp_offset(). */
int64_t regions_fp_offset(struct target *target, uint64_t address);
/* The location of executable code that is not in a readable ELF file. */
const struct location *regions_locate_other(struct target *target, const struct mapping *mapping,
					    uint64_t address);

/* Identifies the mappings, and how briefly they are named: brief locations are kept apart. */
static inline uint64_t regions_view(const struct target *target)
{
	return target->layout + (target->brief ? 2 : target->brief_libc);
}

static inline struct recent_point *regions_recent(const struct target *target, uint64_t address)
{
	return &target->walker
			->recent[(address ^ address >> 12 ^ regions_view(target)) % RECENT_POINTS];
}

static inline const struct code_point *regions_recent_point(const struct target *target,
							    uint64_t address)
{
	const struct recent_point *recent = regions_recent(target, address);

	return recent->address == address && recent->view == regions_view(target) &&
			       recent->region->sure_until >= target->round
		       ? recent->point
		       : NULL;
}

static inline const struct code_point *regions_point(struct target *target, uint64_t address)
{
	return regions_recent_point(target, address) ?: regions_find_point(target, address);
}
