/* Takes the input for the memory of a Go program, and reads all that can be read from it. */
#include "endless.h"
#include "stack/go/goroutines.h"

enum {
	MOST_READS = 256,
	MOST_GOROUTINES = 40,
	LIST = 8,
};

struct image {
	const uint8_t *data;
	size_t size;
	int reads_left;
};

/* The list is kept short, and after a while reads fail, as when the program ends. */
static bool read_image(void *context, uint64_t address, void *out, size_t size)
{
	struct image *image = context;

	if (image->reads_left-- <= 0)
		return false;
	endless_read(image->data, image->size, address, out, size);
	if (address == LIST && size == sizeof(struct go_slice))
		((struct go_slice *)out)->count %= MOST_GOROUTINES;
	return true;
}

static const struct rule *rule_at(UNUSED struct target *target, uint64_t address)
{
	static struct rule rule;

	rule = rule_at_entry();
	rule.cfa_offset += (int32_t)(address % 5 * 8);
	return address % 16 ? &rule : NULL;
}

static const struct location *locate(UNUSED struct target *target, UNUSED uint64_t address)
{
	return location_cut();
}

static void visit(UNUSED void *context, const struct parked *parked)
{
	if (!parked->count || !parked->depth || !parked->at[parked->depth - 1])
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct image image = { data, size, MOST_READS };
	struct go_program program = { 0 };

	if (size == 0)
		return 0;
	program.memory = memory_open_custom(read_image, &image);
	for (size_t i = GO_NO_FUNCTION + 1; i < GO_FUNCTION_COUNT; i++) {
		program.functions[i].start = 16 * i;
		program.functions[i].end = 16 * i + 16;
	}
	go_program_discover(&program);

	/* The rest is reached whatever was found. Reasons are interned, so they are given. */
	program.g =
		(struct go_layout){ 16, 24, 32, 40, 48, 56, 48, 48, 60, 61, 48, 48, .size = 64 };
	program.all_goroutines = LIST;
	for (size_t i = 0; i < GO_REASON_COUNT; i++)
		program.reasons[i] = i % 2 ? "semacquire" : "chan send";

	struct goroutines *goroutines =
		goroutines_new(&program, (struct go_code){ NULL, rule_at, locate }, true);

	for (int pass = 0; pass < 2; pass++) {
		image.reads_left = MOST_READS;
		goroutines_each(goroutines, visit, NULL);
	}
	goroutines_free(goroutines);
	memory_close(program.memory);
	return 0;
}
