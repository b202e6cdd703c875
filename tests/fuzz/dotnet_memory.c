/* The structures of .NET's runtime. The input's first word chooses a reader and a version. */
#include "lazy_memory.h"
#include "stack/dotnet/bounds.h"
#include "stack/dotnet/method.h"
#include "stack/dotnet/unwind.h"
#include "stack/dotnet/wait.h"

enum {
	TID = 1,
	PC = 0x10040,
	DATA = 0x20000,
};

static const struct code some_code = {
	.start = PC - 64,
	.part = PC - 64,
	.end = PC + 64,
	.unwind_info = DATA,
	.debug_info = DATA,
};

static void read_range(const struct clr *clr)
{
	code_find_range(clr, PC, &(struct code_range){ 0 });
}

static void read_jitted(const struct clr *clr)
{
	struct code_range range = { .end = UINT32_MAX, .flags = CODE_RANGE_HEAP, .heap = DATA };

	code_find(clr, &range, PC, &(struct code){ 0 });
}

static void read_precompiled(const struct clr *clr)
{
	code_find(clr, &(struct code_range){ .end = UINT32_MAX, .module = DATA }, PC,
		  &(struct code){ 0 });
}

static void read_unwind(const struct clr *clr)
{
	unwind_rule_at(clr, &some_code, PC, lazy_take() % 2, &(struct unwind_rule){ 0 });
}

static void read_bounds(const struct clr *clr)
{
	struct code code = some_code;

	code.precompiled = lazy_take() % 2;
	bounds_find(clr, &code, PC, &(uint32_t){ 0 });
}

static void read_method(const struct clr *clr)
{
	method_read(clr, DATA, &(struct method){ 0 });
}

static void read_globals(const struct clr *clr)
{
	clr_find_globals(clr, 1 << 24, lazy_take() % 1024);
}

static void read_name(const struct clr *clr)
{
	struct clr_threads threads = { 0 };

	clr_threads_name(&threads, clr, TID, 0);
	clr_threads_find_managed(clr, TID);
	clr_threads_free(&threads);
}

static void read_wait(const struct clr *clr)
{
	static const char *const calls[] = { "Shop.Main", "System.Threading.Lock.TryEnterSlow",
					     "System.Threading.Thread.Sleep" };
	static struct target *target;
	struct frame frame = { .name = calls[lazy_take() % ARRAY_SIZE(calls)],
			       .kind = FRAME_DOTNET };
	const struct location *at = location_of(0, &frame, 1);
	struct abi_registers registers = { .r[ABI_SP] = 0 };
	struct waiter waiter = { .own_tid = TID, .registers = &registers, .at = &at, .depth = 1 };
	struct clr_threads threads = { 0 };

	/* No process has this id. */
	if (!target)
		target = target_open(walker_new(NULL, NULL), INT32_MAX);

	struct assembly_set assemblies = { .target = target };

	clr_wait_read(&(struct clr_wait_reader){ clr, &threads, &assemblies, 0 }, &waiter,
		      &(struct wait_reading){ 0 });
	assembly_set_free(&assemblies);
	clr_threads_free(&threads);
}

static void (*const readers[])(const struct clr *clr) = {
	read_range,  read_jitted,  read_precompiled, read_unwind, read_bounds,
	read_method, read_globals, read_name,	     read_wait,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct clr clr = { .memory = lazy_memory_open(data, size), .globals = 8 };
	uint64_t choice = lazy_take();

	clr.layout = clr_layout_of(3 + (choice >> 8 & 7));
	if (clr.layout)
		readers[(choice & 0xff) % ARRAY_SIZE(readers)](&clr);
	return 0;
}
