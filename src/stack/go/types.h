/*
 * Reads the descriptions of struct types that Go keeps for reflection. Stripping leaves them in
 * place, so the layout of the runtime's own structs can be read from any program.
 */
#pragma once

#include "proc/memory.h"

struct go_field {
	uint64_t type;
	uint64_t offset;
};

/* False if `type` does not describe a struct with a field of that name. */
bool go_type_field(struct memory *memory, uint64_t type, const char *name, struct go_field *field);
