#include "stack/dotnet/method.h"

#include "util/intern.h"

enum {
	/* MethodDesc */
	METHOD_TOKEN = 0,
	METHOD_CHUNK_INDEX = 2,
	METHOD_FLAGS = 6,
	KIND_MASK = 7,
	KIND_IMPORTED = 2,
	KIND_DYNAMIC = 7,

	/* MethodDescChunk, which its methods follow and which holds the top part of their tokens */
	CHUNK_TYPE = 0,
	CHUNK_TOKEN = 18,
	CHUNK_SIZE = 24,
	ROW_BITS = 24,

	/* MethodTable */
	TYPE_FLAGS = 8,
	TYPE_VIRTUAL_COUNT = 12,
	TYPE_MODULE = 24,
	TYPE_CANONICAL = 40,
	TYPE_FIXED_SLOTS = 48,
	TYPE_SIZE = 64,
	HAS_EARLIER_SLOTS = 0x0f,
	HAS_MODULE_SLOT = 0x10,

	/* PEAssembly and PEImageLayout */
	ASSEMBLY_IMAGE = 8,
	LAYOUT_BASE = 8,
	LAYOUT_SIZE = 16,
	LAYOUT_FLAGS = 20,
	LAYOUT_MAPPED = 1,
};

/*
 * Up to version 8, TYPE_MODULE is the module that loaded the type: List<Item> may be Item's. Then
 * the defining one is in the last of five optional slots, two before the virtual table and the rest
 * after.
 */
static uint64_t module_from_slots(const struct clr *clr, uint64_t type)
{
	uint64_t canonical = clr_pointer(clr, type, TYPE_CANONICAL), flags, earlier, table_size;

	if (canonical & 3)
		type = canonical & ~UINT64_C(3);
	flags = clr_field(clr, type, TYPE_FLAGS, 2);
	if (!(flags & HAS_MODULE_SLOT))
		return clr_pointer(clr, type, TYPE_MODULE);

	earlier = __builtin_popcount(flags & HAS_EARLIER_SLOTS);
	if (earlier < 2)
		return clr_pointer(clr, type, TYPE_FIXED_SLOTS + 8 * earlier);
	table_size = (clr_field(clr, type, TYPE_VIRTUAL_COUNT, 2) + 7) / 8;
	return clr_pointer(clr, type, TYPE_SIZE + 8 * (table_size + earlier - 2));
}

static struct pe_image image_of(const struct clr *clr, uint64_t module)
{
	uint64_t assembly = clr_pointer(clr, module, clr->layout->module_assembly);
	uint64_t image = clr_pointer(clr, assembly, ASSEMBLY_IMAGE);
	uint64_t loaded = clr_pointer(clr, image, clr->layout->image_loaded);

	return (struct pe_image){
		.bytes = clr_span(clr, clr_pointer(clr, loaded, LAYOUT_BASE),
				  clr_field(clr, loaded, LAYOUT_SIZE, 4)),
		.mapped = clr_field(clr, loaded, LAYOUT_FLAGS, 4) & LAYOUT_MAPPED,
	};
}

uint32_t method_type_row(const struct clr *clr, uint64_t type, struct pe_image *image)
{
	*image = image_of(clr, clr->layout->has_optional_slots
				       ? module_from_slots(clr, type)
				       : clr_pointer(clr, type, TYPE_MODULE));
	/* The row shares a word with the flags. */
	return clr_field(clr, type, TYPE_FLAGS, 4) >> clr->layout->type_row_shift;
}

static const char *dynamic_name(const struct clr *clr, uint64_t descriptor)
{
	uint64_t address = clr_pointer(clr, descriptor, clr->layout->dynamic_name);
	char name[512];

	if (!address || !memory_string(clr->memory, address, name, sizeof(name)) || !name[0])
		return NULL;
	return intern(name);
}

bool method_read(const struct clr *clr, uint64_t descriptor, struct method *method)
{
	uint64_t index = clr_field(clr, descriptor, METHOD_CHUNK_INDEX, 1);
	uint64_t chunk = descriptor - 8 * index - CHUNK_SIZE;
	uint64_t type = clr_pointer(clr, chunk, CHUNK_TYPE);
	unsigned kind = clr_field(clr, descriptor, METHOD_FLAGS, 2) & KIND_MASK;
	unsigned bits = clr->layout->token_bits;

	*method = (struct method){ .imported = kind == KIND_IMPORTED };
	if (kind == KIND_DYNAMIC) {
		method->own_name = dynamic_name(clr, descriptor);
		return method->own_name;
	}

	method->row = (clr_field(clr, chunk, CHUNK_TOKEN, 2) << bits |
		       clr_field(clr, descriptor, METHOD_TOKEN, 2) % (1U << bits)) %
		      (1U << ROW_BITS);
	method->type_row = method_type_row(clr, type, &method->image);
	return method->image.bytes.size;
}
