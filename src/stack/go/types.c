/* The layouts are those of Go's internal/abi/type.go. */
#include "stack/go/types.h"

#include <string.h>

enum {
	KIND_MASK = 31,
	KIND_STRUCT = 25,
	MOST_FIELDS = 256,
	MOST_NAME = 32,
};

struct struct_type {
	uint64_t size, pointer_bytes;
	uint32_t hash;
	uint8_t flags, align, field_align, kind;
	uint64_t equal, gc_data, names, package;
	uint64_t fields, field_count;
};

struct struct_field {
	uint64_t name, type, offset;
};

/* A name is a byte of flags, a length, and the text. */
static bool is_named(struct memory *memory, uint64_t address, const char *name)
{
	size_t length = strlen(name);
	uint8_t bytes[2 + MOST_NAME];

	return length <= MOST_NAME && memory_read(memory, address, bytes, 2 + length) &&
	       bytes[1] == length && !memcmp(bytes + 2, name, length);
}

bool go_type_field(struct memory *memory, uint64_t type, const char *name, struct go_field *field)
{
	struct struct_field fields[MOST_FIELDS];
	struct struct_type header;

	if (!memory_read(memory, type, &header, sizeof(header)) ||
	    (header.kind & KIND_MASK) != KIND_STRUCT || header.field_count < 2 ||
	    header.field_count > MOST_FIELDS ||
	    !memory_read(memory, header.fields, fields, header.field_count * sizeof(*fields)))
		return false;

	/* Go 1.18 doubles offsets, to keep a flag in the lowest bit. The last then lies outside. */
	bool doubled = fields[header.field_count - 1].offset >= header.size;

	for (size_t i = 0; i < header.field_count; i++) {
		if (is_named(memory, fields[i].name, name)) {
			*field = (struct go_field){ fields[i].type, fields[i].offset >> doubled };
			return true;
		}
	}
	return false;
}
