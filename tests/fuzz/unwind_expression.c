/* A DWARF expression, evaluated over a stack that is the input too. */
#include "stack/expression.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Dwarf_Op ops[64] = { 0 };
	struct expression expression = { ops, MIN(size / 2, ARRAY_SIZE(ops)) };
	struct raw_sample sample = { .kind = RAW_CREATOR, .stack = data, .stack_size = size };
	struct walk walk = { .sample = &sample, .known = CALLEE_SAVED };
	uint64_t value;

	for (size_t i = 0; i < expression.count; i++)
		ops[i] = (Dwarf_Op){ data[2 * i], (int8_t)data[2 * i + 1], data[i], 3 * i };
	expression_fetch(&walk, &expression, size / 2, &value);
	return 0;
}
