#include "stack/python/code.h"

#include <stdlib.h>
#include <string.h>

#include "stack/python/lines.h"
#include "util/alloc.h"
#include "util/intern.h"

enum {
	MOST_TABLE_BYTES = 4 << 20,
	MOST_CACHE_BYTES = 16 << 20,
	UNIT = 2, /* bytes in a unit of bytecode */
};

struct code {
	uint64_t fingerprint, round;
	const char *name, *file; /* interned */
	uint64_t size, first_traceable;
	struct hash locations; /* by offset */
	struct python_lines lines;
	uint8_t table[];
};

static void free_code(void *item)
{
	struct code *code = item;

	if (code)
		hash_free(&code->locations, NULL);
	free(code);
}

void python_codes_free(struct python_codes *codes)
{
	hash_free(&codes->by_address, free_code);
	codes->bytes = 0;
}

static bool read_field_text(struct python_heap *heap, uint64_t address, int32_t field,
			    char out[PYTHON_TEXT_BYTES])
{
	return python_text(heap, python_word(heap, address, field), out);
}

static uint64_t take_fingerprint(struct python_heap *heap, uint64_t address)
{
	const struct python_offsets *at = &heap->at;
	const int32_t texts[] = { at->code_name, at->code_file };
	uint32_t version =
		at->code_version ? memory_u32(heap->memory, address + at->code_version) : 0;
	uint64_t sum = hash_mix(python_word(heap, address, at->code_lines), version);

	sum = hash_mix(sum, memory_u32(heap->memory, address + at->code_first_line));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		char text[PYTHON_TEXT_BYTES];

		sum = hash_mix(sum, python_word(heap, address, texts[i]));
		/* Without a serial number: the strings of new code often take old addresses too. */
		if (!version && read_field_text(heap, address, texts[i], text))
			sum = hash_mix(sum, hash_bytes(text, strlen(text)));
	}
	return sum;
}

static struct code *read_code(struct python_heap *heap, uint64_t address)
{
	const struct python_offsets *at = &heap->at;
	uint64_t table = python_word(heap, address, at->code_lines);
	uint64_t size = python_first_field(heap, table);
	char name[PYTHON_TEXT_BYTES], file[PYTHON_TEXT_BYTES];

	if (python_kind_of(heap, table) !=
		    (heap->minor == PYTHON_2 ? PYTHON_STRING : PYTHON_BYTES) ||
	    !read_field_text(heap, address, at->code_name, name) ||
	    !read_field_text(heap, address, at->code_file, file))
		return NULL;
	size = MIN(size, MOST_TABLE_BYTES);

	struct code *code = xcalloc(1, sizeof(*code) + size);

	if (!memory_read(heap->memory, table + at->bytes_data, code->table, size)) {
		free(code);
		return NULL;
	}
	code->name = intern(name);
	code->file = intern(file);
	code->lines = (struct python_lines){
		.minor = heap->minor,
		.first_line = memory_u32(heap->memory, address + at->code_first_line),
		.table = code->table,
		.size = size,
	};
	if (heap->minor >= 11) {
		code->size = UNIT * python_first_field(heap, address);
		code->first_traceable =
			UNIT * memory_u32(heap->memory, address + at->code_first_traceable);
	}
	return code;
}

static struct code *find_code(struct python_codes *codes, struct python_heap *heap,
			      uint64_t address, bool check_again)
{
	struct code *code = hash_get(&codes->by_address, address);

	if (code && code->round == codes->rounds.round && !check_again)
		return code;
	if (!python_word(heap, address, heap->at.object_type))
		return code;
	if (python_kind_of(heap, address) != PYTHON_CODE)
		return NULL;

	uint64_t fingerprint = take_fingerprint(heap, address);

	if (!code || code->fingerprint != fingerprint) {
		codes->rounds.replaced += code != NULL;
		if (!(code = read_code(heap, address)))
			return NULL;
		if (codes->bytes > MOST_CACHE_BYTES)
			python_codes_free(codes);
		codes->bytes += sizeof(*code) + code->lines.size;
		code->fingerprint = fingerprint;
		free_code(hash_put(&codes->by_address, address, code));
	}
	code->round = codes->rounds.round;
	return code;
}

int64_t python_code_offset(struct python_heap *heap, const struct python_position *position)
{
	if (heap->minor < 11)
		return (int64_t)(int32_t)position->instruction * (heap->minor == 10 ? UNIT : 1);

	uint64_t bytecode = position->code + heap->at.code_size;

	/* An array of copies, which its length precedes. */
	if (position->bytecode_index)
		bytecode = python_word(heap,
				       python_word(heap, position->code, heap->at.code_bytecodes),
				       sizeof(uint64_t) * (1 + (uint64_t)position->bytecode_index));
	return position->instruction - bytecode;
}

static const struct location *locate(struct python_codes *codes, struct code *code, int64_t offset)
{
	const struct location *location = hash_get(&code->locations, offset);

	if (!location) {
		struct frame frame = {
			.name = code->name,
			.file = code->file,
			.line = offset < 0 ? code->lines.first_line
					   : python_lines_find(&code->lines, offset),
			.kind = FRAME_PYTHON,
		};

		location = location_of(0, &frame, 1);
		hash_put(&code->locations, offset, (void *)location);
		codes->bytes += 2 * sizeof(struct hash_slot);
	}
	return location;
}

static bool fits(const struct code *code, const struct python_position *position, int64_t offset)
{
	return code && offset >= -UNIT &&
	       (!code->size || (uint64_t)(offset + UNIT) <= code->size) &&
	       (!position->first_line || position->first_line == code->lines.first_line);
}

enum python_naming python_code_locate(struct python_codes *codes, struct python_heap *heap,
				      const struct python_position *position,
				      const struct location **location)
{
	int64_t offset = python_code_offset(heap, position);
	struct code *code = find_code(codes, heap, position->code, false);

	if (!fits(code, position, offset))
		code = find_code(codes, heap, position->code, true);
	if (!fits(code, position, offset))
		return PYTHON_INVALID;
	if (heap->minor >= 11 && !position->in_generator && offset < (int64_t)code->first_traceable)
		return PYTHON_UNSTARTED;
	*location = locate(codes, code, offset);
	return PYTHON_NAMED;
}
