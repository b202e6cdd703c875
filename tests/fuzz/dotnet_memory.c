/*
 * The structures of .NET's runtime. The input repeats through all memory, so any pointer leads in.
 */
#include "endless.h"
#include "stack/dotnet/bounds.h"
#include "stack/dotnet/method.h"
#include "stack/dotnet/threads.h"
#include "stack/dotnet/unwind.h"

static bool read_input(void *context, uint64_t address, void *out, size_t size)
{
	const struct span *input = context;

	endless_read((const uint8_t *)(uintptr_t)input->start, input->size, address, out, size);
	return true;
}

static void read_code(const struct clr *clr, const struct code *code, uint64_t pc)
{
	struct unwind_rule rule;
	struct method method;
	uint32_t il_offset;

	unwind_rule_at(clr, code, pc, true, &rule);
	bounds_find(clr, code, pc, &il_offset);
	method_read(clr, code->method, &method);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = span_local(data, size);
	uint64_t pc = span_number(input, 1, 4);
	struct clr_threads threads = { 0 };
	struct code_range range;
	struct code code;
	struct clr clr;

	if (size < 64)
		return 0;
	clr = (struct clr){ memory_open_custom(read_input, &input), clr_layout_of(8 + data[0] % 3),
			    8 };
	if (code_find_range(&clr, pc, &range) && code_find(&clr, &range, pc, &code) == CODE_METHOD)
		read_code(&clr, &code, pc);

	/* Few inputs lead all the way to a method, so also start from one. */
	code = (struct code){ .method = 64, .end = pc + 1, .unwind_info = 16, .debug_info = 40 };
	read_code(&clr, &code, pc);

	clr_threads_name(&threads, &clr, data[5], 0);
	clr_threads_free(&threads);
	memory_close(clr.memory);
	return 0;
}
