/*
 * The table of functions that Go 1.18 and later keep for their own tracebacks, and that stripping
 * leaves in place. It holds no descriptor.
 */
#pragma once

#include "model/location.h"
#include "object/image.h"
#include "object/rule.h"

struct go_table;

/* "Go 1.19", interned; NULL for a file that is not Go's. */
const char *go_version(Elf *elf);

/* NULL where there is none. */
struct go_table *go_table_open(int fd);
void go_table_close(struct go_table *table);

/* False for an address outside Go's functions. */
bool go_table_rule(const struct go_table *table, uint64_t address, struct rule *rule);
/* Writes the frames at an address, innermost first, and returns how many. They borrow strings. */
size_t go_table_frames(const struct go_table *table, int fd, uint64_t address, struct frame *frames,
		       size_t most);
