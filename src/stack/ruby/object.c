#include "stack/ruby/object.h"

#include <string.h>

#include "util/macros.h"

enum {
	IDS_PER_PAGE = 512, /* the table is an array of arrays, of a string and a symbol for each */
};

uint64_t ruby_flags(const struct ruby_vm *vm, uint64_t value)
{
	return ruby_is_pointer(value) ? ruby_word(vm, value) : 0;
}

bool ruby_has_type(const struct ruby_vm *vm, uint64_t value, unsigned type)
{
	return (ruby_flags(vm, value) & RUBY_TYPE_MASK) == type;
}

bool ruby_is_imemo(const struct ruby_vm *vm, uint64_t value, unsigned subtype)
{
	return (ruby_flags(vm, value) & RUBY_IMEMO_MASK) == subtype;
}

bool ruby_string(const struct ruby_vm *vm, uint64_t value, char *out, size_t size)
{
	const struct ruby_layout *layout = vm->layout;
	uint64_t flags = ruby_flags(vm, value), bytes, length;

	if ((flags & RUBY_TYPE_MASK) != RUBY_TYPE_STRING)
		return false;
	bytes = value + layout->string_embedded;
	length = ruby_word(vm, value + RUBY_STRING_LENGTH);
	if (flags & RUBY_STRING_ON_HEAP)
		bytes = ruby_word(vm, value + RUBY_STRING_POINTER);
	else if (layout->string_length_mask)
		length = (flags & layout->string_length_mask) >> layout->string_length_shift;

	length = MIN(length, size - 1);
	out[length] = '\0';
	return length == 0 || ruby_read(vm, bytes, out, length);
}

bool ruby_string_equals(const struct ruby_vm *vm, uint64_t value, const char *text)
{
	char found[32];

	return ruby_string(vm, value, found, sizeof(found)) && strcmp(found, text) == 0;
}

uint64_t ruby_array_at(const struct ruby_vm *vm, uint64_t value, uint64_t index)
{
	uint64_t flags = ruby_flags(vm, value), elements, length;

	if ((flags & RUBY_TYPE_MASK) != RUBY_TYPE_ARRAY)
		return 0;
	if (flags & RUBY_ARRAY_IS_EMBEDDED) {
		elements = value + RUBY_ARRAY_EMBEDDED;
		length = (flags & vm->layout->array_length_mask) >> RUBY_ARRAY_LENGTH_SHIFT;
	} else {
		elements = ruby_word(vm, value + RUBY_ARRAY_POINTER);
		length = ruby_word(vm, value + RUBY_ARRAY_LENGTH);
	}
	return index < length ? ruby_word(vm, elements + 8 * index) : 0;
}

uint64_t ruby_symbol_in(const struct ruby_vm *vm, uint64_t table, uint64_t id)
{
	uint64_t serial = id > vm->layout->last_operator_id ? id >> RUBY_ID_SERIAL_SHIFT : id;

	return ruby_array_at(vm, ruby_array_at(vm, table, serial / IDS_PER_PAGE),
			     serial % IDS_PER_PAGE * 2);
}

uint64_t ruby_symbol(const struct ruby_vm *vm, uint64_t id)
{
	return ruby_symbol_in(vm, ruby_word(vm, vm->symbols), id);
}
