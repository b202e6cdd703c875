/*
 * A file's machine code and where its functions start, for code that has no unwind rules, as most
 * of musl has none. It holds no descriptor.
 */
#pragma once

#include "object/decode.h"
#include "object/spans.h"

struct code {
	uint64_t address, size;
	uint8_t *bytes; /* with room for decode() to read past the end */
	span_vec functions;
};

/* Leaves `code` empty where there is too much of it to go through quickly. */
void code_read(struct code *code, int fd);
void code_free(struct code *code);

/* The address must lie within the code. */
static inline struct instruction code_decode(const struct code *code, uint64_t address)
{
	return decode(code->bytes + (address - code->address), address);
}
