/* Node: JavaScript frames from V8's heap, with no flag and no perf map. */
#include <stdio.h>
#include <unistd.h>

#include "model/note.h"
#include "object/functions.h"
#include "object/layout.h"
#include "stack/v8/step.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

/* A page that held no code may come to hold some. */
#define CODE_INDEX_NS (10 * NS_PER_S)

enum {
	LEAST_PROGRAM_BYTES = 1 << 24, /* of one that has V8 linked in */
	LEAST_BUILTINS_BYTES = 1 << 19,
	NODE_ON_ARM64 = 18, /* the only one that has been tested there */
};

struct node {
	struct target *target;
	struct mapping code; /* of the file that holds V8 */
	const char *name;

	bool prepared, readable;
	uint32_t major, minor;
	uint64_t builtins_offset, builtins_size; /* in the file */
	uint64_t cleared_ns;
	struct v8_stepper stepper;
};

static size_t read_symbol(void *context, const char *name, void *out, size_t most)
{
	const struct node *node = context;
	uint64_t size = 0, address = target_symbol(node->target, &node->code, name, &size);

	if (!address || !memory_read(target_memory(node->target), address, out, MIN(size, most)))
		return 0;
	return size;
}

static bool may_hold_v8(const struct target *target, const struct mapping *mapping)
{
	return mapping->executable && mapping->inode &&
	       (text_starts_with(text_basename(mapping->path), "libnode.so") ||
		(mapping == target_program(target) &&
		 (mapping->end - mapping->start >= LEAST_PROGRAM_BYTES ||
		  text_starts_with(text_basename(mapping->path), "node"))));
}

/* V8 maps its builtins a second time, near its compiled code. That mapping is a small one. */
static bool find_v8(struct node *node)
{
	const struct mapping *largest = NULL;

	vec_each(mapping, target_maps(node->target))
		if (may_hold_v8(node->target, mapping) &&
		    (!largest || mapping->end - mapping->start > largest->end - largest->start))
			largest = mapping;
	if (!largest)
		return false;
	node->code = *largest;
	return read_symbol(node, "_ZN2v88internal7Version6major_E", &node->major,
			   sizeof(node->major)) &&
	       read_symbol(node, "_ZN2v88internal7Version6minor_E", &node->minor,
			   sizeof(node->minor));
}

static void *attach(struct target *target)
{
	struct node node = { .target = target, .stepper.heap.memory = target_memory(target) };
	char name[32];

	if (!find_v8(&node))
		return NULL;

	const struct v8_release *release = v8_release_find(node.major, node.minor);

	if (release)
		snprintf(name, sizeof(name), "Node %u", release->node);
	else
		snprintf(name, sizeof(name), "V8 %u.%u", node.major % 100, node.minor % 100);
	node.name = intern(name);
	return xmemdup(&node, sizeof(node));
}

static void detach(void *state)
{
	struct node *node = state;

	v8_code_index_clear(&node->stepper.codes);
	v8_places_clear(&node->stepper.places);
	free(node);
}

static const char *describe(void *state)
{
	const struct node *node = state;

	return node->name;
}

/* Stripping takes their symbols. But they are the one large stretch of code with no unwind rules.
 */
static bool find_builtins(struct node *node)
{
	int fd = maps_open(target_pid(node->target), &node->code);
	Elf *elf = fd >= 0 ? image_open(fd) : NULL;
	struct layout layout = { 0 };
	span_vec functions = { 0 };

	if (elf) {
		layout_read(elf, &layout);
		functions_read(elf, &functions);
	}
	for (size_t i = 1; i < functions.count; i++) {
		uint64_t start = functions.at[i - 1].start + functions.at[i - 1].size;
		uint64_t end = functions.at[i].start;
		const struct segment *segment =
			end > start + LEAST_BUILTINS_BYTES ? layout_segment(&layout, start) : NULL;

		/* Padding comes before the code that moves Node to huge pages, at the very end. */
		if (segment && segment->executable && !node->builtins_size) {
			node->builtins_offset = start - segment->address + segment->offset;
			node->builtins_size = end - start;
		}
	}
	vec_free(&functions);
	elf_end(elf);
	if (fd >= 0)
		close(fd);
	return node->builtins_size;
}

/* Done at the first walk, since a process that is only listed needs none of it. */
static bool is_readable(struct node *node)
{
	if (node->prepared)
		return node->readable;

	const struct v8_release *release = v8_release_find(node->major, node->minor);

	node->prepared = true;
	node->readable = release && (ARCH_IS_X86_64 || release->node == NODE_ON_ARM64) &&
			 v8_layout_read(&node->stepper.heap.layout, release, read_symbol, node) &&
			 find_builtins(node);
	if (!node->readable)
		target_add_note(
			node->target,
			note_make(N_("JavaScript frames cannot be read from this build of %s; "
				     "threadtop-runtimes(7) lists those that they can. Start "
				     "it with --perf-basic-prof to have them named."),
				  node->name));
	return node->readable;
}

static void begin(void *state)
{
	struct node *node = state;

	if (clock_now() - node->cleared_ns > CODE_INDEX_NS) {
		v8_code_index_clear(&node->stepper.codes);
		node->cleared_ns = clock_now();
	}
}

static enum step intercept(void *state, struct walk *walk)
{
	struct node *node = state;
	uint64_t address = walk->pc - !walk->interrupted;
	const struct mapping *mapping =
		is_readable(node) ? maps_find(target_maps(node->target), address) : NULL;

	if (!mapping || mapping->inode != node->code.inode ||
	    mapping->device != node->code.device ||
	    address - mapping->start + mapping->offset - node->builtins_offset >=
		    node->builtins_size)
		return STEP_NOT_MINE;
	return v8_step_builtin(&node->stepper, walk);
}

static enum step step(void *state, struct walk *walk)
{
	struct node *node = state;

	return is_readable(node) ? v8_step_compiled(&node->stepper, walk) : STEP_NOT_MINE;
}

const struct runtime_ops v8_runtime = {
	.attach = attach,
	.detach = detach,
	.describe = describe,
	.begin = begin,
	.step = step,
	.intercept = intercept,
};
