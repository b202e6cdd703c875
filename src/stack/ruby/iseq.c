#include "stack/ruby/iseq.h"

#include <stdio.h>
#include <string.h>

#include "stack/ruby/class.h"
#include "stack/ruby/object.h"
#include "util/text.h"

/*
 * The line table has an entry for each run of instructions. A bit vector marks where each begins,
 * and keeps running totals of its bits. The first positions have nothing but their totals.
 */
enum {
	DIRECT_POSITIONS = 54,
	DIRECT_PER_WORD = 9,
	DIRECT_BITS = 7,
	BLOCK_POSITIONS = 512,
	WORD_TOTAL_BITS = 9,

	MOST_CLAUSES = 64,
};

struct index_block {
	uint32_t total_before, padding;
	uint64_t word_totals; /* before each word of `bits` but the first */
	uint64_t bits[BLOCK_POSITIONS / 64];
};

static uint64_t field_of(uint64_t word, uint64_t index, unsigned width)
{
	return (word >> (index * width)) & ((1U << width) - 1);
}

/* How many entries begin at or before a position; 0 if that cannot be read. */
static uint64_t rank(const struct ruby_vm *vm, uint64_t index, uint64_t position)
{
	uint64_t blocks = index + DIRECT_POSITIONS / DIRECT_PER_WORD * 8, word;
	struct index_block block;

	if (position < DIRECT_POSITIONS)
		return field_of(ruby_word(vm, index + position / DIRECT_PER_WORD * 8),
				position % DIRECT_PER_WORD, DIRECT_BITS);

	position -= DIRECT_POSITIONS;
	if (!memory_read(vm->memory, blocks + position / BLOCK_POSITIONS * sizeof(block), &block,
			 sizeof(block)))
		return 0;
	word = position % BLOCK_POSITIONS / 64;
	return block.total_before +
	       (word ? field_of(block.word_totals, word - 1, WORD_TOTAL_BITS) : 0) +
	       __builtin_popcountll(block.bits[word] << (63 - position % 64));
}

/* 2.5 has no index: each entry starts with its position. */
static uint64_t bisect(const struct ruby_vm *vm, uint64_t entries, uint64_t count,
		       uint64_t position)
{
	uint64_t low = 1, high = count;

	while (low < high) {
		uint64_t middle = (low + high) / 2;

		if (ruby_u32(vm, entries + middle * vm->layout->line_size) <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t ruby_iseq_position(const struct ruby_vm *vm, uint64_t body, uint64_t code)
{
	return (code - ruby_word(vm, body + RUBY_BODY_CODE) / 8) % (1U << RUBY_PC_BITS);
}

uint32_t ruby_iseq_line(const struct ruby_vm *vm, uint64_t body, uint64_t code)
{
	const struct ruby_layout *layout = vm->layout;
	uint64_t position = ruby_iseq_position(vm, body, code);
	uint64_t words = ruby_u32(vm, body + RUBY_BODY_WORDS);
	uint64_t count = ruby_u32(vm, body + layout->body_line_count), entry = 1;
	uint64_t entries = ruby_word(vm, body + layout->body_lines);
	int32_t line;

	/* Compiled code leaves the counter unset until it first makes a call. */
	if (position > words || words >> RUBY_PC_BITS)
		return 0;
	/* The counter is already past the instruction that is running. */
	position -= position > 0;
	if (!layout->body_line_index)
		entry = bisect(vm, entries, count, position);
	else if (count > 1)
		entry = rank(vm, ruby_word(vm, body + layout->body_line_index), position);
	if (entry == 0 || entry > count)
		return 0;
	line = ruby_u32(vm, entries + (entry - 1) * layout->line_size + layout->line_number);
	return line > 0 ? line : 0;
}

uint64_t ruby_iseq_body(const struct ruby_vm *vm, uint64_t iseq)
{
	return ruby_is_imemo(vm, iseq, RUBY_IMEMO_ISEQ) ? ruby_word(vm, iseq + RUBY_ISEQ_BODY) : 0;
}

uint64_t ruby_iseq_body_of_code(const struct ruby_vm *vm, uint64_t code)
{
	return ruby_iseq_body(vm, code >> RUBY_PC_BITS << 3);
}

bool ruby_iseq_path(const struct ruby_vm *vm, uint64_t body, char *out, size_t size)
{
	/* The path as given; or that and the real one, where they differ. */
	uint64_t path = ruby_word(vm, body + RUBY_BODY_PATH);

	return ruby_string(vm, path, out, size) ||
	       ruby_string(vm, ruby_array_at(vm, path, 0), out, size);
}

static uint32_t type_of(const struct ruby_vm *vm, uint64_t body)
{
	return ruby_u32(vm, body + RUBY_BODY_TYPE);
}

static bool is_from(const struct ruby_vm *vm, int major, int minor)
{
	return (int)vm->layout->release >= RUBY_RELEASE(major, minor, 0);
}

bool ruby_iseq_is_clause(const struct ruby_vm *vm, uint64_t body)
{
	uint32_t type = type_of(vm, body);

	return is_from(vm, 3, 4) && (type == RUBY_ISEQ_RESCUE || type == RUBY_ISEQ_ENSURE);
}

bool ruby_iseq_is_like_c(const struct ruby_vm *vm, uint64_t body)
{
	const struct ruby_layout *layout = vm->layout;
	char start[sizeof("<internal:")];

	if (is_from(vm, 4, 0))
		return ruby_iseq_path(vm, body, start, sizeof(start)) &&
		       strcmp(start, "<internal:") == 0;
	return ruby_u32(vm, body + layout->body_attributes) & layout->attribute_like_c;
}

/* From 3.4 clauses and evaluated strings go by the name of what they are in. */
static uint64_t labelled_body(const struct ruby_vm *vm, uint64_t body)
{
	for (int i = 0; i < MOST_CLAUSES && is_from(vm, 3, 4); i++) {
		uint64_t parent = ruby_iseq_body(vm, ruby_word(vm, body + vm->layout->body_parent));

		if (!parent ||
		    (!ruby_iseq_is_clause(vm, body) && type_of(vm, body) != RUBY_ISEQ_EVAL))
			break;
		body = parent;
	}
	return body;
}

bool ruby_iseq_label(const struct ruby_vm *vm, uint64_t body, uint64_t owner, char *out,
		     size_t size)
{
	uint64_t method = ruby_iseq_body(vm, ruby_word(vm, body + vm->layout->body_local));
	uint64_t label = ruby_word(vm, labelled_body(vm, body) + RUBY_BODY_LABEL);
	char name[256], prefix[512];
	size_t start;

	if (!ruby_string(vm, label, out, size))
		return false;
	if (!method || type_of(vm, method) != RUBY_ISEQ_METHOD ||
	    !ruby_string(vm, ruby_word(vm, method + RUBY_BODY_LABEL), name, sizeof(name)) ||
	    !text_ends_with(out, name))
		return true;

	ruby_class_prefix(vm, owner, prefix, sizeof(prefix));
	start = strlen(out) - strlen(name);
	snprintf(out + start, size - start, "%s%s", prefix, name);
	return true;
}
