/* Takes the input for the memory of a Ruby process, and reads all that can be read from it. */
#include <string.h>

#include "stack/ruby/names.h"
#include "stack/ruby/thread.h"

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
	ruby_vm_discover(&vm);
	ruby_thread_next(&vm, ruby_thread_find(&vm, BASE));

	/* The rest is reached whether or not the input has passed the checks. */
	vm.symbols = vm.shapes = BASE;
	vm.knows_classes = true;
	ruby_thread_name(&vm, BASE);
	ruby_thread_awaits_gvl(&vm, BASE);
	if (ruby_calls_read(&calls, &vm, BASE, 64))
		ruby_names_resolve(&names, &vm, &calls, &frames);
	if (ruby_calls_unpack(&calls, data, MIN(size, 40), &holds))
		ruby_names_resolve(&names, &vm, &calls, &frames);

	vec_free(&frames);
	vec_free(&calls.list);
	ruby_names_free(&names);
	memory_close(vm.memory);
	return 0;
}
