/*
 * The memory of a CPython. The first byte chooses the version, and the input is the whole address
 * space, over and over, so that every pointer leads somewhere.
 */
#include <sys/syscall.h>

#include "endless.h"
#include "stack/python/greenlets.h"
#include "stack/python/nesting.h"
#include "stack/python/tasks.h"
#include "stack/python/waits.h"

enum {
	RUNTIME = 0x1000,
	THREAD_POINTER = 0x2000,
	STACK = 0x3000,
	ADDRESSES = 0x10000,
};

struct input {
	const uint8_t *data;
	size_t size;
};

static bool read_input(void *context, uint64_t address, void *out, size_t size)
{
	const struct input *input = context;

	endless_read(input->data, input->size, address, out, size);
	return address < ADDRESSES;
}

static void ignore(UNUSED void *context, UNUSED const struct parked *parked)
{
}

static void read_thread(struct python_threads *threads, struct python_codes *codes)
{
	struct python_heap *heap = threads->heap;
	struct python_global active = { .module = "t", .name = "a" };
	struct python_hint hint = { 0 };
	struct python_frames frames = { 0 };
	struct abi_python_plan plan;
	uint64_t state = python_thread_find(threads, THREAD_POINTER);
	uint64_t dict = python_global_get(heap, python_main_interp(threads), &active);
	char name[PYTHON_TEXT_BYTES];

	python_threads_plan(threads, &plan);
	python_frames_add_chain(&frames, heap, python_thread_top_frame(heap, state));
	python_frames_extend(&frames, heap);
	python_frames_name(&frames, codes, heap);
	python_text(heap,
		    python_attribute(heap, python_dict_get_number(heap, dict, THREAD_POINTER), "n",
				     &hint),
		    name);
	vec_free(&frames.list);
}

static void read_nesting(struct python_threads *threads, const struct input *input)
{
	struct raw_sample sample = { .kind = RAW_CREATOR,
				     .registers.r[ABI_SP] = STACK,
				     .stack_address = STACK,
				     .stack = input->data,
				     .stack_size = MIN(input->size, 256) };
	struct walk walk = { .sample = &sample, .cut = true };
	struct python_nested nested[PYTHON_MOST_NESTED];

	python_nesting_find(threads, &walk, nested);
}

static void read_wait(struct python_threads *threads, struct python_codes *codes, uint8_t choice)
{
	static const char *const functions[] = { "wait", "join", "acquire", "work" };
	const struct frame frame = { .name = functions[choice % ARRAY_SIZE(functions)],
				     .file = "threading.py",
				     .kind = FRAME_PYTHON };
	const struct location *at = location_of(0, &frame, 1);
	struct abi_registers registers = { .r[ABI_SP] = STACK,
					   .thread_pointer = THREAD_POINTER,
					   .syscall = SYS_futex,
					   .arguments[0] = choice & 4 ? STACK + 64 : RUNTIME };
	struct waiter waiter = { .tid = 1, .registers = &registers, .at = &at, .depth = 1 };
	struct python_waits waits = { .threads = threads,
				      .codes = codes,
				      .holders.threads = threads };
	struct wait_reading reading = { 0 };

	python_waits_read(&waits, &waiter, &reading);
	python_holder_find(&waits.holders, RUNTIME, 1);
	python_number(threads->heap, RUNTIME);
	python_waits_free(&waits);
}

static void read_parked(struct python_heap *heap, uint64_t interp, struct python_codes *codes)
{
	struct python_greenlets greenlets = { .heap = heap };
	struct python_tasks tasks;
	python_waiter_vec waiters = { 0 };

	python_tasks_init(&tasks, heap);
	tasks.published = RUNTIME;
	python_tasks_list(&tasks, interp, &waiters);
	python_greenlets_list(&greenlets, interp, &waiters);
	python_parked_visit(&waiters, codes, heap, ignore, NULL);
	python_greenlets_free(&greenlets);
	vec_free(&waiters);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct python_layout *layout = python_layouts;
	struct input input = { data, size };

	if (!size)
		return 0;
	for (int i = 0; i < data[0] % 16 && layout[1].minor; i++)
		layout++;

	struct python_heap heap = { .memory = memory_open_custom(read_input, &input),
				    .minor = layout->minor,
				    .at = layout->offsets };
	struct python_threads threads = { .heap = &heap,
					  .lasting = &heap,
					  .roots.runtime = RUNTIME };
	struct python_codes codes = { 0 };
	struct python_layout chosen;

	python_layout_choose(&chosen, layout->minor, heap.memory, 0);
	read_thread(&threads, &codes);
	read_nesting(&threads, &input);
	read_wait(&threads, &codes, data[0] / 16);
	read_parked(&heap, python_main_interp(&threads), &codes);
	python_codes_free(&codes);
	python_threads_free(&threads);
	python_heap_free(&heap);
	memory_close(heap.memory);
	return 0;
}
