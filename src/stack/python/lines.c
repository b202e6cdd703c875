#include "stack/python/lines.h"

#include "stack/python/layout.h"

/* Until 3.9: pairs of an advance in bytes and the change of line that holds from there. */
static uint32_t find_in_steps(const struct python_lines *lines, uint64_t offset)
{
	uint32_t line = lines->first_line;
	uint64_t start = 0;

	for (size_t i = 0; i + 1 < lines->size; i += 2) {
		start += lines->table[i];
		if (start > offset)
			break;
		line += lines->minor == PYTHON_2 ? lines->table[i + 1]
						 : (int8_t)lines->table[i + 1];
	}
	return line;
}

/* 3.10: pairs of a range's length in bytes and its change of line. */
static uint32_t find_in_ranges(const struct python_lines *lines, uint64_t offset)
{
	uint32_t line = lines->first_line;
	uint64_t end = 0;

	for (size_t i = 0; i + 1 < lines->size; i += 2) {
		int change = (int)(int8_t)lines->table[i + 1];

		if (change != INT8_MIN)
			line += change;
		end += lines->table[i];
		if (end > offset)
			return change == INT8_MIN ? 0 : line;
	}
	return 0;
}

enum {
	ENTRY_MARK = 0x80, /* on an entry's first byte, and on no other */
	FORM_ONE_LINE = 10,
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LINE = 15,
};

/* Six bits a byte, lowest first, and the sign in bit 0. */
static int32_t read_signed(const uint8_t *bytes, size_t size)
{
	uint32_t value = 0;

	for (size_t i = 0; i < size && i < 5; i++) {
		value |= (bytes[i] & 0x3fU) << 6 * i;
		if (!(bytes[i] & 0x40))
			break;
	}
	return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

/* From 3.11: entries whose first byte gives their form, and a length of 1 to 8 code units. */
static uint32_t find_in_locations(const struct python_lines *lines, uint64_t offset)
{
	uint32_t line = lines->first_line;
	uint64_t end = 0;

	for (size_t i = 0; i < lines->size; i++) {
		uint8_t first = lines->table[i], form = first >> 3 & 15;

		if (!(first & ENTRY_MARK))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_signed(lines->table + i + 1, lines->size - i - 1);
		else if (form >= FORM_ONE_LINE && form != FORM_NO_LINE)
			line += form - FORM_ONE_LINE;
		end += 2 * ((first & 7) + 1);
		if (end > offset)
			return form == FORM_NO_LINE ? 0 : line;
	}
	return 0;
}

uint32_t python_lines_find(const struct python_lines *lines, uint64_t offset)
{
	if (lines->minor >= 11)
		return find_in_locations(lines, offset);
	return lines->minor == 10 ? find_in_ranges(lines, offset) : find_in_steps(lines, offset);
}

/* Six bits a byte, highest first. */
static uint32_t read_unsigned(const uint8_t *table, size_t size, size_t *at)
{
	uint32_t value = 0;

	while (*at < size) {
		value = value << 6 | (table[*at] & 0x3fU);
		if (!(table[(*at)++] & 0x40))
			break;
	}
	return value;
}

/* Each entry is a start and a length in code units, a handler, and the depth above a flag. */
uint32_t python_handler_depth(const uint8_t *table, size_t size, uint64_t offset)
{
	for (size_t at = 0; at < size;) {
		uint32_t start = read_unsigned(table, size, &at);
		uint32_t length = read_unsigned(table, size, &at);

		read_unsigned(table, size, &at);

		uint32_t depth = read_unsigned(table, size, &at) >> 1;

		if (offset / 2 - start < length)
			return depth;
	}
	return 0;
}
