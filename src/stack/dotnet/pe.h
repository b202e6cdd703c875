/* The PE file that wraps an assembly: where its metadata is, and which PDB belongs to it. */
#pragma once

#include <limits.h>

#include "stack/dotnet/metadata.h"

struct pe_image {
	struct span bytes;
	bool mapped; /* laid out by section for running, and not as in the file */
};

struct pe_symbols {
	char file[NAME_MAX + 1]; /* the PDB's name without folders, or "" */
	uint8_t id[METADATA_GUID_SIZE];
	struct span embedded; /* the PDB itself, deflated, if the assembly holds it */
	uint32_t inflated_size;
};

/* Empty if there is none. */
struct span pe_metadata(const struct pe_image *image);
void pe_find_symbols(const struct pe_image *image, struct pe_symbols *symbols);
