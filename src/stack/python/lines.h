/* Decodes the three formats in which code objects map their bytecode to lines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct python_lines {
	int minor; /* of the version that wrote the table */
	uint32_t first_line;
	const uint8_t *table; /* the caller's */
	size_t size;
};

/* The line of the instruction `offset` bytes into the bytecode; 0 if it has none. */
uint32_t python_lines_find(const struct python_lines *lines, uint64_t offset);
