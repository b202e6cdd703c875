/* Finds the debug information that was stripped from a file. The caller closes what is returned. */
#pragma once

#include "object/image.h"

/* A file, and where to look for what belongs to it. It owns nothing. */
struct elf_source {
	int fd;
	int root;	  /* of the process that maps it; -1 if that is ours */
	const char *path; /* in that root */
	/* The paths of what debuginfod gave, or NULL. */
	const char *fetched, *fetched_shared;
};

/* By build id, then by .gnu_debuglink; in the process's root, then in ours. -1 if there is none. */
int debugfile_open(const struct elf_source *source, Elf *elf);
/*
 * Opens the file itself if it has a section such as "info", or else its debug file; NULL without
 * either. `separate` is set to the debug file's descriptor, or -1.
 */
Elf *debugfile_with_dwarf(const struct elf_source *source, const char *name, int *separate);

/* Whether dwz moved a part of this file's DWARF to a shared file; and which. */
bool debugfile_shared_id(Elf *elf, struct build_id *id, const char **path);
int debugfile_open_shared(const struct elf_source *source, Elf *elf);

/* The ELF file of symbols that .gnu_debugdata holds, inflated; -1 if there is none. */
int debugfile_open_mini(Elf *elf);
