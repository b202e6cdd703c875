#include "stack/java/vm.h"

#include <string.h>

#include "util/macros.h"

enum {
	MOST_FLAGS = 8192,
};

uint16_t java_vm_u16(const struct java_vm *vm, uint64_t address)
{
	uint16_t value;

	return memory_read(vm->memory, address, &value, sizeof(value)) ? value : 0;
}

bool java_vm_symbol(const struct java_vm *vm, uint64_t symbol, char out[JAVA_TEXT_SIZE])
{
	size_t length = java_vm_u16(vm, symbol + vm->layout.symbol_length);

	length = MIN(length, JAVA_TEXT_SIZE - 1);
	if (!length || !memory_read(vm->memory, symbol + vm->layout.symbol_text, out, length))
		return false;
	out[length] = '\0';
	/* Java's UTF-8 never holds a zero byte, so that tells a symbol from most other memory. */
	return strlen(out) == length;
}

bool java_vm_constant(const struct java_vm *vm, uint64_t pool, uint32_t index,
		      char out[JAVA_TEXT_SIZE])
{
	if (!index || index >= memory_u32(vm->memory, pool + vm->layout.pool_length))
		return false;

	uint64_t slot = pool + vm->layout.pool_size + index * sizeof(uint64_t);

	return java_vm_symbol(vm, memory_u64(vm->memory, slot), out);
}

bool java_vm_flag(const struct java_vm *vm, const char *name, bool otherwise)
{
	const struct java_layout *layout = &vm->layout;
	uint64_t flag = memory_u64(vm->memory, layout->flags_at);
	uint64_t count = memory_u64(vm->memory, layout->flag_count_at);

	for (uint64_t i = 0; i < MIN(count, MOST_FLAGS); i++, flag += layout->flag_size) {
		uint64_t text = memory_u64(vm->memory, flag + layout->flag_name);
		char found[64];

		/* The list ends with an entry that has no name. */
		if (!memory_string(vm->memory, text, found, sizeof(found)))
			break;
		if (!strcmp(found, name)) {
			struct java_stream value = {
				.vm = vm,
				.address = memory_u64(vm->memory, flag + layout->flag_address),
			};

			return java_stream_byte(&value);
		}
	}
	return otherwise;
}

uint8_t java_stream_byte(struct java_stream *stream)
{
	uint8_t byte = 0;

	if (stream->failed || !memory_read(stream->vm->memory, stream->address++, &byte, 1)) {
		stream->failed = true;
		return 0;
	}
	return byte;
}

/* UNSIGNED5: a byte from 192 up has a successor, worth 64 times as much. */
uint32_t java_stream_unsigned(struct java_stream *stream)
{
	/* From 20 the byte 0 is kept out of the encoding. */
	uint32_t bias = stream->vm->version >= 20, value = 0;

	for (unsigned shift = 0; shift <= 24; shift += 6) {
		uint32_t byte = java_stream_byte(stream);

		stream->failed |= byte < bias;
		value += (byte - bias) << shift;
		if (byte < 192)
			break;
	}
	return stream->failed ? 0 : value;
}

int32_t java_stream_signed(struct java_stream *stream)
{
	uint32_t value = java_stream_unsigned(stream);

	return (int32_t)((value >> 1) ^ -(value & 1));
}
