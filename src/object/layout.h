/* Where an ELF file's bytes lie once it is loaded. A plain value, which owns nothing. */
#pragma once

#include "object/image.h"

struct segment {
	uint64_t address, offset, size; /* the part that comes from the file */
	bool executable, writable;
};

struct layout {
	struct segment segments[16];
	size_t count;
	uint64_t entry;
	uint64_t stack_size; /* as from -z stack-size; or 0 */
	bool program; /* it can be run, as the C library can too; such files are not unloaded */
	bool has_eh_frame;
};

void layout_read(Elf *elf, struct layout *layout);
/* The segment that holds an address of the file, or NULL. */
const struct segment *layout_segment(const struct layout *layout, uint64_t address);
/* The address in the file at which a mapping from `offset` starts. */
bool layout_address(const struct layout *layout, uint64_t offset, bool executable,
		    uint64_t *address);
/* Reads from an address up to the end of its segment, and zeroes the rest. Returns the length. */
size_t layout_fetch(const struct layout *layout, int fd, uint64_t address, void *out, size_t size);
