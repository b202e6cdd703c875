#include "stack/ruby/class.h"

#include <string.h>

#include "stack/ruby/object.h"
#include "util/macros.h"

enum {
	MOST_VARIABLES = 1024,
	SHAPE_ID_SHIFT = 32,
	/* st_table_entry */
	ENTRY_KEY = 8,
	ENTRY_VALUE = 16,
	ENTRY_SIZE = 24,
};

static bool is_class(const struct ruby_vm *vm, uint64_t value)
{
	return ruby_has_type(vm, value, RUBY_TYPE_CLASS) ||
	       ruby_has_type(vm, value, RUBY_TYPE_MODULE);
}

static uint64_t variable_in_table(const struct ruby_vm *vm, uint64_t class, const char *name)
{
	uint64_t extension = ruby_word(vm, class + vm->layout->class_extension);
	uint64_t table = ruby_word(vm, extension + vm->layout->extension_variables);
	uint64_t count = MIN(ruby_word(vm, table + RUBY_TABLE_ENTRIES_END), MOST_VARIABLES);
	uint64_t entry = ruby_word(vm, table + RUBY_TABLE_ENTRIES);

	for (; count; count--, entry += ENTRY_SIZE)
		if (ruby_string_equals(vm, ruby_symbol(vm, ruby_word(vm, entry + ENTRY_KEY)), name))
			return ruby_word(vm, entry + ENTRY_VALUE);
	return 0;
}

/* Each shape names the last variable, and has a parent that describes those before it. */
static uint64_t variable_by_shape(const struct ruby_vm *vm, uint64_t class, const char *name)
{
	const struct ruby_layout *layout = vm->layout;
	uint64_t id = ruby_flags(vm, class) >> SHAPE_ID_SHIFT;

	for (int i = 0; i < MOST_VARIABLES; i++) {
		uint64_t shape = vm->shapes + id * layout->shape_size;
		uint64_t count = ruby_u32(vm, shape + layout->shape_variable_count);
		uint64_t label = ruby_symbol(vm, ruby_word(vm, shape + layout->shape_name));

		if (count == 0)
			break;
		if (ruby_string_equals(vm, label, name))
			return ruby_word(vm, ruby_word(vm, class + layout->class_variables) +
						     8 * (count - 1));
		id = ruby_u32(vm, shape + layout->shape_parent);
	}
	return 0;
}

/* What is a member at `offset` from Ruby 3.3, and a hidden variable before. */
static uint64_t property(const struct ruby_vm *vm, uint64_t class, uint32_t offset,
			 const char *name)
{
	if (!is_class(vm, class))
		return 0;
	if (offset)
		return ruby_word(vm, class + offset);
	if (vm->layout->class_variables)
		return variable_by_shape(vm, class, name);
	return variable_in_table(vm, class, name);
}

uint64_t ruby_class_path(const struct ruby_vm *vm, uint64_t class)
{
	uint64_t path = property(vm, class, vm->layout->class_path, "__classpath__");

	if (path || vm->layout->release >= RUBY_RELEASE(2, 7, 0))
		return path;

	/* A class that C code defined at the top level has only a symbol, until it is asked. */
	uint64_t symbol = property(vm, class, 0, "__classid__");

	if ((symbol & 0xff) == RUBY_SYMBOL_TAG)
		return ruby_symbol(vm, symbol >> 8);
	return symbol ? ruby_word(vm, symbol + RUBY_SYMBOL_STRING) : 0;
}

void ruby_class_prefix(const struct ruby_vm *vm, uint64_t class, char *out, size_t size)
{
	bool singleton = ruby_has_type(vm, class, RUBY_TYPE_CLASS) &&
			 (ruby_flags(vm, class) & vm->layout->singleton_flag);

	if (singleton)
		class = property(vm, class, vm->layout->class_attached, "__attached__");
	/* What lies within an anonymous class is called "#<Class:0x...>::Name". */
	if (vm->knows_classes && ruby_string(vm, ruby_class_path(vm, class), out, size - 1) &&
	    out[0] != '#' && out[0] != '\0')
		memcpy(out + strlen(out), singleton ? "." : "#", 2);
	else
		out[0] = '\0';
}
