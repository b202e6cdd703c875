#include "stack/java/interpreter.h"

#include <string.h>

#include "stack/java/arm64.h"
#include "util/text.h"

enum {
	MOST_CODELETS = 1024,
	ENTRY_SIZE = 2048, /* a frame is made well within this much of an entry */
};

/* Up to where an entry has no frame: all of it for intrinsics, such as Math.sqrt. */
static uint64_t frameless_end(const struct java_vm *vm, uint64_t codelet, uint32_t size)
{
	static const uint8_t make_frame[] = {
		0x50,		  /* push rax, the return address */
		0x55,		  /* push rbp */
		0x48, 0x8b, 0xec, /* mov rbp, rsp */
	};
	uint8_t code[ENTRY_SIZE];
	size_t length = MIN(size, sizeof(code));

	if (!memory_read(vm->memory, codelet, code, length))
		return codelet + size;
	if (!ARCH_IS_X86_64)
		return codelet + (java_arm64_frameless_size(code, length) ?: size);

	const uint8_t *found = memmem(code, length, make_frame, sizeof(make_frame));

	return codelet + (found ? found - code + sizeof(make_frame) : size);
}

void java_interpreter_open(struct java_interpreter *interpreter, const struct java_vm *vm)
{
	const struct java_layout *layout = &vm->layout;
	uint64_t queue = memory_u64(vm->memory, layout->interpreter_at);
	uint64_t codelet = memory_u64(vm->memory, queue + layout->queue_buffer);
	uint64_t end = codelet + memory_u32(vm->memory, queue + layout->queue_end);

	interpreter->vm = vm;
	interpreter->bytecode_slot = vm->version == 8 ? -56 : ARCH_IS_X86_64 ? -64 : -72;
	for (size_t count = 0; count < MOST_CODELETS && codelet < end; count++) {
		uint32_t size = memory_u32(vm->memory, codelet + layout->codelet_size);
		uint64_t text = memory_u64(vm->memory, codelet + layout->codelet_description);
		char description[32];

		if (!size)
			break;
		if (memory_string(vm->memory, text, description, sizeof(description)) &&
		    text_starts_with(description, "method entry point"))
			vec_push(&interpreter->frameless,
				 (struct java_range){ codelet, frameless_end(vm, codelet, size) });
		codelet += size;
	}
}

void java_interpreter_begin(struct java_interpreter *interpreter)
{
	hash_free(&interpreter->methods, free);
	hash_free(&interpreter->locations, NULL);
}

void java_interpreter_close(struct java_interpreter *interpreter)
{
	java_interpreter_begin(interpreter);
	vec_free(&interpreter->frameless);
}

bool java_interpreter_is_frameless(const struct java_interpreter *interpreter, uint64_t pc)
{
	vec_each(range, &interpreter->frameless)
		if (pc >= range->start && pc < range->end)
			return true;
	return false;
}

static const struct java_method *find_method(struct java_interpreter *interpreter, uint64_t address)
{
	struct java_method *known = hash_get(&interpreter->methods, address), method;

	if (known || address % 8 || !java_method_read(interpreter->vm, address, &method))
		return known;
	known = xmalloc(sizeof(*known));
	*known = method;
	hash_put(&interpreter->methods, address, known);
	return known;
}

static int32_t bytecode_index(const struct java_method *method, uint64_t saved, uint64_t live)
{
	if (live - method->code < method->code_size)
		return (int32_t)(live - method->code);
	if (saved - method->code < method->code_size)
		return (int32_t)(saved - method->code);
	/* During a collection, 8 keeps the index there instead. */
	return saved < method->code_size ? (int32_t)saved : JAVA_NO_BYTECODE;
}

const struct location *java_interpreter_locate(struct java_interpreter *interpreter,
					       uint64_t address, uint64_t saved, uint64_t live)
{
	const struct java_method *method = find_method(interpreter, address);

	if (!method)
		return NULL;

	int32_t index = bytecode_index(method, saved, live);
	uint64_t key = method->code + index;
	const struct location *location = hash_get(&interpreter->locations, key);

	if (!location) {
		struct frame frame = java_method_frame(interpreter->vm, method, index);

		location = location_of(0, &frame, 1);
		hash_put(&interpreter->locations, key, (void *)location);
	}
	return location;
}
