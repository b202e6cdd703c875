/* Decodes the tables in which code objects map their bytecode to lines, and to handlers. */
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

/* From 3.11: how many values the handler of that instruction keeps; 0 if it has none. */
uint32_t python_handler_depth(const uint8_t *table, size_t size, uint64_t offset);
