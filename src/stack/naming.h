/* What each stage of the namer does for one address. A stage's tables are its thread's alone. */
#pragma once

#include "stack/namer.h"

struct naming_tables {
	bool loaded;
	const char *fetched; /* of the source from which they were loaded */
	struct symbols *symbols;
	struct kernel_names *kernel; /* in place of `symbols` */
	struct go_table *go;
	struct lines *lines;
	unsigned int lacks;
};

/* The frame of an address that has no name: "libfoo.so.1+0x1a2b0". */
struct frame naming_by_offset(const char *path, uint64_t address);

/* Each returns whether the request should go on to the next stage. */
bool naming_by_symbols(struct naming_tables *tables, const struct elf_source *source,
		       const struct name_request *request);
bool naming_by_lines(struct naming_tables *tables, const struct elf_source *source,
		     const struct name_request *request);
void naming_drop(struct naming_tables *tables);
