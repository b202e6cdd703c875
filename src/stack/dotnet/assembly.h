/*
 * The assemblies that a process has loaded. They are read from its memory, so it does not matter
 * whether their files are replaced, bundled or in a container; only PDBs are read from files.
 * The set owns its assemblies. A zeroed one with its target is empty.
 */
#pragma once

#include "stack/dotnet/pdb.h"
#include "stack/dotnet/pe.h"
#include "stack/target.h"
#include "util/hash.h"

struct assembly {
	struct pe_image image;
	struct metadata metadata;
	uint8_t build[METADATA_GUID_SIZE];
	const char *path; /* interned; just the file's name if it came from no file */
	struct pdb *pdb;  /* or NULL */
};

struct assembly_set {
	struct target *target;
	struct hash by_address;
	size_t pdb_bytes;
};

/* NULL if the image is no assembly. Valid until the next call. */
const struct assembly *assembly_get(struct assembly_set *set, const struct pe_image *image);
void assembly_set_free(struct assembly_set *set);
