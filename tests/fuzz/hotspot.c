/* A JVM whose tables and memory are both made up: the layout first, then memory from address 0. */
#include <string.h>

#include "stack/java/jvm.h"

struct image {
	const uint8_t *data;
	size_t size;
};

/* Memory is read in whole pages, so what lies past the input is zero. */
static bool read_image(void *context, uint64_t address, void *out, size_t size)
{
	const struct image *image = context;

	if (address >= image->size)
		return false;
	memset(out, 0, size);
	memcpy(out, image->data + address, MIN(size, image->size - address));
	return true;
}

static uint64_t find_symbol(UNUSED void *context, const char *name)
{
	return 8 + 8 * (hash_bytes(name, strlen(name)) % 64);
}

static void look_around(struct java_jvm *jvm)
{
	for (uint64_t slot = 0; slot < 64; slot += 8) {
		uint64_t word = memory_u64(jvm->vm.memory, slot);
		struct java_site *site = java_code_find(&jvm->code, word);

		if (site)
			java_code_locate(&jvm->code, site);
		java_interpreter_locate(&jvm->interpreter, word, slot, 0);
		java_threads_name(&jvm->threads, (pid_t)word);
		java_code_begin(&jvm->code);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct java_jvm jvm = { .vm.version = size % 2 ? 8 : 25 };
	struct java_layout *layout = &jvm.vm.layout;

	if (size <= sizeof(*layout))
		return 0;

	struct image image = { data + sizeof(*layout), size - sizeof(*layout) };

	jvm.vm.memory = memory_open_custom(read_image, &image);
	java_layout_read(layout, jvm.vm.memory, find_symbol, NULL);
	memcpy(layout, data, sizeof(*layout));
	java_code_open(&jvm.code, &jvm.vm);
	java_interpreter_open(&jvm.interpreter, &jvm.vm);
	java_heap_open(&jvm.heap, &jvm.vm);
	java_threads_open(&jvm.threads, &jvm.heap);
	look_around(&jvm);
	java_threads_close(&jvm.threads);
	java_interpreter_close(&jvm.interpreter);
	java_code_close(&jvm.code);
	memory_close(jvm.vm.memory);
	return 0;
}
