#include "stack/java/scope.h"

#include "stack/java/method.h"

enum {
	MOST_INLINED = 256,
	MOST_RECORDS = 1 << 20,
};

struct tables {
	uint64_t pcs, pcs_end; /* PcDescs, by address */
	uint64_t scopes;
	uint64_t metadata; /* pointers to the methods that scopes mention */
};

static uint64_t find_metadata(const struct java_vm *vm, uint64_t compiled)
{
	const struct java_layout *layout = &vm->layout;

	if (java_has(layout->blob_mutable_data))
		return memory_u64(vm->memory, compiled + layout->blob_mutable_data) +
		       memory_u32(vm->memory, compiled + layout->blob_relocation_size);
	if (java_has(layout->immutable_data))
		return compiled + memory_u32(vm->memory, compiled + layout->blob_data_offset) +
		       java_vm_u16(vm, compiled + layout->metadata_offset);
	return compiled + memory_u32(vm->memory, compiled + layout->metadata_offset);
}

static struct tables find_tables(const struct java_vm *vm, uint64_t compiled)
{
	const struct java_layout *layout = &vm->layout;
	struct memory *memory = vm->memory;
	bool apart = java_has(layout->immutable_data);
	uint64_t base = apart ? memory_u64(memory, compiled + layout->immutable_data) : compiled;
	uint64_t after_pcs = apart ? layout->scopes_offset : layout->dependencies_offset;

	return (struct tables){
		.pcs = base + memory_u32(memory, compiled + layout->pcs_offset),
		.pcs_end = base + memory_u32(memory, compiled + after_pcs),
		.scopes = java_has(layout->scopes)
				  ? memory_u64(memory, compiled + layout->scopes)
				  : base + memory_u32(memory, compiled + layout->scopes_offset),
		.metadata = find_metadata(vm, compiled),
	};
}

struct java_scope java_scope_find(const struct java_vm *vm, uint64_t compiled, uint64_t offset)
{
	const struct java_layout *layout = &vm->layout;
	struct tables tables = find_tables(vm, compiled);
	uint64_t count = layout->pc_size ? (tables.pcs_end - tables.pcs) / layout->pc_size : 0;
	uint64_t low = 0, high = count;

	if (count > MOST_RECORDS)
		return (struct java_scope){ 0 };
	while (low < high) {
		uint64_t middle = (low + high) / 2, at = tables.pcs + middle * layout->pc_size;

		/* Signed, since the first is a sentinel at -1. */
		if ((int32_t)memory_u32(vm->memory, at + layout->pc_offset) < (int64_t)offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == count)
		return (struct java_scope){ 0 };

	uint64_t found = tables.pcs + low * layout->pc_size;
	uint32_t record = memory_u32(vm->memory, found + layout->pc_scope);

	return (struct java_scope){
		.record = record,
		.exact = record && memory_u32(vm->memory, found + layout->pc_offset) == offset,
	};
}

static const struct location *locate_method(const struct java_vm *vm, uint64_t address)
{
	struct java_method method;

	if (!java_method_read(vm, address, &method))
		return NULL;

	struct frame frame = java_method_frame(vm, &method, JAVA_NO_BYTECODE);

	return location_of(0, &frame, 1);
}

const struct location *java_scope_locate(const struct java_vm *vm, uint64_t compiled,
					 uint32_t record)
{
	uint64_t outermost = memory_u64(vm->memory, compiled + vm->layout.compiled_method);

	if (!record)
		return locate_method(vm, outermost);

	struct tables tables = find_tables(vm, compiled);
	struct frame frames[MOST_INLINED];
	size_t count = 0;

	while (record) {
		struct java_stream stream = { .vm = vm, .address = tables.scopes + record };
		uint32_t caller = java_stream_unsigned(&stream);
		uint64_t slot = java_stream_unsigned(&stream); /* counts from 1 */
		int32_t index = (int32_t)(java_stream_unsigned(&stream) - 1);
		uint64_t address = memory_u64(vm->memory, tables.metadata + 8 * (slot - 1));
		struct java_method method;

		if (!slot || count == MOST_INLINED || !java_method_read(vm, address, &method))
			return NULL;
		frames[count++] = java_method_frame(vm, &method, index);
		record = caller;
	}
	return location_of(0, frames, count);
}
