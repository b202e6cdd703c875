#include "stack/java/method.h"

#include <stdio.h>
#include <string.h>

#include "util/intern.h"

enum {
	HAS_LINES = 1, /* in ConstMethod::_flags */
	MOST_LINES = 65536,
	LONG_LINE_ENTRY = 0xff,
};

/*
 * The classes behind lambdas and method handles are named with a serial number or an address, as in
 * "Cart$$Lambda$14+0x0000000800c03000". Without those, the profiles of two processes can be merged.
 */
void java_method_spell_class(char *name)
{
	char *address = strstr(name, "+0x"), *lambda = strstr(name, "$$Lambda$");

	if (address)
		*address = '\0';
	if (lambda) {
		char *serial = lambda + strlen("$$Lambda$");

		if (!serial[strspn(serial, "0123456789")])
			serial[-1] = '\0';
	}
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
}

static const char *source_file(const struct java_vm *vm, uint64_t class, uint64_t pool)
{
	const struct java_layout *layout = &vm->layout;
	uint64_t index_at = java_has(layout->pool_source) ? pool + layout->pool_source
							  : class + layout->class_source;
	char file[JAVA_TEXT_SIZE];

	return java_vm_constant(vm, pool, java_vm_u16(vm, index_at), file) ? intern(file) : NULL;
}

bool java_method_read(const struct java_vm *vm, uint64_t address, struct java_method *method)
{
	const struct java_layout *layout = &vm->layout;
	uint64_t body = memory_u64(vm->memory, address + layout->method_body);
	uint64_t pool = memory_u64(vm->memory, body + layout->body_pool);
	uint64_t class = memory_u64(vm->memory, pool + layout->pool_holder);
	/* Not `pool` if an agent has redefined the class while this method ran. */
	uint64_t newest_pool = memory_u64(vm->memory, class + layout->class_pool);
	char class_name[JAVA_TEXT_SIZE], own_name[JAVA_TEXT_SIZE], name[2 * JAVA_TEXT_SIZE];

	if (!class || memory_u64(vm->memory, newest_pool + layout->pool_holder) != class ||
	    !java_vm_symbol(vm, memory_u64(vm->memory, class + layout->class_name), class_name) ||
	    !java_vm_constant(vm, pool, java_vm_u16(vm, body + layout->body_name), own_name))
		return false;
	java_method_spell_class(class_name);
	snprintf(name, sizeof(name), "%s.%s", class_name, own_name);
	*method = (struct java_method){
		.name = intern(name),
		.file = source_file(vm, class, newest_pool),
		.code = body + layout->body_size,
		.code_size = java_vm_u16(vm, body + layout->body_code_size),
		.has_lines = java_vm_u16(vm, body + layout->body_flags) & HAS_LINES,
	};
	return true;
}

/* The table follows the bytecodes. It holds steps of (index, line), which may go backwards. */
static uint32_t line_of(const struct java_vm *vm, const struct java_method *method, uint32_t wanted)
{
	struct java_stream table = { .vm = vm, .address = method->code + method->code_size };
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0;

	for (size_t count = 0; count < MOST_LINES; count++) {
		uint8_t step = java_stream_byte(&table);

		if (!step)
			break;
		if (step == LONG_LINE_ENTRY) {
			index += java_stream_signed(&table);
			line += java_stream_signed(&table);
		} else {
			index += step >> 3;
			line += step & 7;
		}
		if (index <= wanted && index >= best_index) {
			best_index = index;
			best_line = line;
		}
		if (index == wanted)
			break;
	}
	return table.failed ? 0 : best_line;
}

struct frame java_method_frame(const struct java_vm *vm, const struct java_method *method,
			       int32_t index)
{
	uint32_t at = index == -1 ? 0 : (uint32_t)index;

	return (struct frame){
		.name = method->name,
		.file = method->file,
		.line = method->has_lines && at < method->code_size ? line_of(vm, method, at) : 0,
		.kind = FRAME_JAVA,
	};
}
