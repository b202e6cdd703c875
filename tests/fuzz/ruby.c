/* Takes the input for the memory of a Ruby process, and reads all that can be read from it. */
#include <string.h>

#include "stack/ruby/names.h"
#include "stack/ruby/waits.h"

enum {
	BASE = 0x10000,
	PAGE = 4096,
};

struct image {
	const uint8_t *data;
	size_t size;
};

/* The input is padded with zeros to whole pages. */
static bool read_image(void *context, uint64_t address, void *out, size_t size)
{
	const struct image *image = context;
	uint64_t offset = address - BASE, padded = roundup(image->size, PAGE);

	if (offset > padded || size > padded - offset)
		return false;
	memset(out, 0, size);
	if (offset < image->size)
		memcpy(out, image->data + offset, MIN(size, image->size - offset));
	return true;
}

static void read_thread(struct ruby_vm *vm)
{
	static const struct abi_registers registers = { .syscall = -1 };
	const struct location *at =
		location_of(0, &(struct frame){ .name = "Thread#join", .kind = FRAME_RUBY }, 1);
	struct waiter waiter = { .registers = &registers, .at = &at, .depth = 1 };
	struct wait_reading reading = { 0 };
	struct ruby_index index = { .vm = vm };
	char name[256];
	short events;
	int fd;

	vm->address = BASE;
	vm->tls_module = vm->current_ec ? 0 : 8;
	vm->ractor_threads = 8;
	vm->knows_gvl = true;
	ruby_index_find(&index, BASE);
	ruby_thread_name(vm, BASE, name, sizeof(name));
	ruby_thread_watches(vm, BASE, &fd, &events);
	ruby_wait_read(&index, BASE, &waiter, &reading);
	ruby_index_holder(&index, BASE);
	ruby_index_free(&index);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct image image = { data, size };
	struct ruby_vm vm = { .data = { BASE, 64 }, .bss = { BASE, 64 } };
	struct ruby_names names = { .now_ns = 1 };
	struct ruby_calls calls = { 0 };
	ruby_frame_vec frames = { 0 };
	bool holds;

	if (size == 0)
		return 0;
	vm.memory = memory_open_custom(read_image, &image);
	vm.layout = &ruby_layouts[data[size - 1] % ruby_layout_count];
	vm.current_ec = vm.layout->release < RUBY_RELEASE(3, 0, 0) ? BASE : 0;
	ruby_vm_discover(&vm);

	/* The rest is reached whether or not the input has passed the checks. */
	vm.symbols = vm.shapes = BASE;
	vm.knows_classes = true;
	read_thread(&vm);
	if (ruby_calls_read(&calls, &vm, BASE, 64))
		ruby_names_resolve(&names, &vm, &calls, &frames);
	if (ruby_calls_unpack(&calls, data, MIN(size, 40), &holds))
		ruby_names_resolve(&names, &vm, &calls, &frames);
	if (calls.list.count)
		ruby_call_is_left_over(&vm, calls.list.at[0]);

	vec_free(&frames);
	vec_free(&calls.list);
	ruby_names_free(&names);
	memory_close(vm.memory);
	return 0;
}
