#include "stack/java/code.h"

#include <string.h>

enum {
	MOST_STORED = 1 << 17, /* blobs and sites: about 8 MB with their tables */
	MOST_HOPS = 4096,
	MOST_FRAME_WORDS = 1 << 17,
	FREE_SEGMENT = 0xff,
	HEADER_SIZE = 512, /* covers the HeapBlock and the nmethod */
};

static void add_heap(struct java_code *code, uint64_t heap)
{
	const struct java_layout *layout = &code->vm->layout;
	struct memory *memory = code->vm->memory;

	code->heaps[code->heap_count++] = (struct java_code_heap){
		.low = memory_u64(memory, heap + layout->heap_memory + layout->space_low),
		.high = memory_u64(memory, heap + layout->heap_memory + layout->space_high),
		.segments = memory_u64(memory, heap + layout->heap_segments + layout->space_low),
		.shift = memory_u32(memory, heap + layout->heap_shift) % 64,
	};
}

void java_code_open(struct java_code *code, const struct java_vm *vm)
{
	const struct java_layout *layout = &vm->layout;

	code->vm = vm;
	code->call_return = memory_u64(vm->memory, layout->call_return_at);
	if (!java_has(layout->heaps_at)) {
		add_heap(code, memory_u64(vm->memory, layout->heap_at));
		return;
	}

	uint64_t list = memory_u64(vm->memory, layout->heaps_at);
	uint64_t data = memory_u64(vm->memory, list + layout->list_data);
	uint32_t count = memory_u32(vm->memory, list + layout->list_length);

	for (size_t i = 0; i < MIN(count, JAVA_MOST_HEAPS); i++)
		add_heap(code, memory_u64(vm->memory, data + 8 * i));
}

void java_code_close(struct java_code *code)
{
	hash_free(&code->blobs, NULL);
	hash_free(&code->sites, NULL);
	arena_free(&code->storage);
	code->stored = 0;
}

void java_code_begin(struct java_code *code)
{
	code->round++;
	if (code->stored > MOST_STORED)
		java_code_close(code);
}

static const struct java_code_heap *heap_of(const struct java_code *code, uint64_t address)
{
	for (size_t i = 0; i < code->heap_count; i++)
		if (address >= code->heaps[i].low && address < code->heaps[i].high)
			return &code->heaps[i];
	return NULL;
}

bool java_code_contains(const struct java_code *code, uint64_t address)
{
	return heap_of(code, address);
}

/* Each byte of the segment map says how far to step back towards the start of its block. */
static uint64_t find_blob_address(const struct java_code *code, uint64_t address)
{
	const struct java_code_heap *heap = heap_of(code, address);
	uint64_t segment = (address - heap->low) >> heap->shift;

	for (size_t hops = 0; hops < MOST_HOPS; hops++) {
		uint8_t back;

		if (!memory_read(code->vm->memory, heap->segments + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->low + (segment << heap->shift) + code->vm->layout.block_size;
		segment -= back;
	}
	return 0;
}

static bool take(const uint8_t header[HEADER_SIZE], uint64_t offset, void *out, size_t size)
{
	if (offset > HEADER_SIZE - size)
		return false;
	memcpy(out, header + offset, size);
	return true;
}

/* In one small read, since this is all that a known blob costs in each round. */
static bool read_identity(const struct java_vm *vm, uint64_t blob, struct java_blob_identity *out)
{
	const struct java_layout *layout = &vm->layout;
	uint64_t skip = layout->block_size;
	uint8_t header[HEADER_SIZE], used;

	return memory_read_now(vm->memory, blob - skip, header, sizeof(header)) &&
	       take(header, layout->block_used, &used, 1) && used &&
	       take(header, skip + layout->blob_name, &out->name, 8) &&
	       take(header, skip + layout->blob_size, &out->size, 4) &&
	       take(header, skip + layout->compiled_id, &out->compile_id, 4);
}

static bool is_method(const struct java_blob *blob)
{
	return blob->kind == JAVA_BLOB_COMPILED || blob->kind == JAVA_BLOB_NATIVE_WRAPPER;
}

static bool is_still_there(const struct java_code *code, struct java_blob *blob)
{
	struct java_blob_identity now;

	if (!blob->gone && blob->checked != code->round) {
		blob->checked = code->round;
		blob->gone = !read_identity(code->vm, blob->address, &now) ||
			     now.name != blob->identity.name || now.size != blob->identity.size ||
			     (is_method(blob) && now.compile_id != blob->identity.compile_id);
	}
	return !blob->gone;
}

static enum java_blob_kind kind_of(const char *name)
{
	if (!strcmp(name, "nmethod"))
		return JAVA_BLOB_COMPILED;
	if (!strcmp(name, "native nmethod"))
		return JAVA_BLOB_NATIVE_WRAPPER;
	if (!strcmp(name, "Interpreter"))
		return JAVA_BLOB_INTERPRETER;
	if (!strcmp(name, "SafepointBlob"))
		return JAVA_BLOB_SAFEPOINT;
	if (strstr(name, "adapters"))
		return JAVA_BLOB_ADAPTER;
	return strcasestr(name, "continuation") ? JAVA_BLOB_CONTINUATION : JAVA_BLOB_STUB;
}

/* Versions differ in whether a blob holds pointers to its parts, or their offsets. */
static uint64_t part_of(const struct java_vm *vm, uint64_t blob, uint64_t pointer, uint64_t offset)
{
	if (java_has(pointer))
		return memory_u64(vm->memory, blob + pointer);
	return java_has(offset) ? blob + (int32_t)memory_u32(vm->memory, blob + offset) : 0;
}

static bool read_blob(const struct java_vm *vm, uint64_t address, struct java_blob *blob)
{
	const struct java_layout *layout = &vm->layout;
	char name[128];

	/* What is read now is kept, so it must not come from pages that are older than the blob. */
	memory_forget(vm->memory);
	if (!read_identity(vm, address, &blob->identity) ||
	    !memory_string(vm->memory, blob->identity.name, name, sizeof(name)))
		return false;

	uint32_t words = memory_u32(vm->memory, address + layout->blob_frame_size);

	blob->address = address;
	blob->code = part_of(vm, address, layout->blob_code, layout->blob_code_offset);
	blob->end = address + blob->identity.size;
	blob->frame_size = words < MOST_FRAME_WORDS ? 8 * words : 0;
	blob->kind = kind_of(name);
	if (blob->kind == JAVA_BLOB_COMPILED) {
		blob->deopt[0] = part_of(vm, address, layout->deopt, layout->deopt_offset);
		blob->deopt[1] =
			part_of(vm, address, layout->deopt_handle, layout->deopt_handle_offset);
		blob->original_pc_offset =
			memory_u32(vm->memory, address + layout->compiled_original_pc);
	}
	if (!is_method(blob)) {
		struct frame frame = { .name = name, .module = vm->library, .kind = FRAME_NATIVE };

		blob->location = location_of(0, &frame, 1);
	}
	return true;
}

static void *store(struct java_code *code, struct hash *table, uint64_t key, const void *item,
		   size_t size)
{
	void *copy = memcpy(arena_alloc(&code->storage, size), item, size);

	code->stored++;
	hash_put(table, key, copy);
	return copy;
}

static struct java_blob *find_blob(struct java_code *code, uint64_t within)
{
	uint64_t address = find_blob_address(code, within);
	struct java_blob *known = hash_get(&code->blobs, address);
	struct java_blob blob = { .checked = code->round };

	if (known && is_still_there(code, known))
		return known;
	if (!address || !read_blob(code->vm, address, &blob))
		return NULL;
	return store(code, &code->blobs, address, &blob, sizeof(blob));
}

struct java_site *java_code_find(struct java_code *code, uint64_t address)
{
	if (!java_code_contains(code, address))
		return NULL;

	struct java_site *known = hash_get(&code->sites, address);

	if (known && is_still_there(code, known->blob))
		return known;
	if (code->stored > 2 * MOST_STORED)
		return NULL;

	struct java_site site = { .blob = find_blob(code, address) };

	if (!site.blob || address < site.blob->code || address > site.blob->end)
		return NULL;
	if (site.blob->kind == JAVA_BLOB_COMPILED)
		site.scope =
			java_scope_find(code->vm, site.blob->address, address - site.blob->code);
	return store(code, &code->sites, address, &site, sizeof(site));
}

const struct location *java_code_locate_blob(struct java_code *code, struct java_blob *blob)
{
	if (!blob->location)
		blob->location = java_scope_locate(code->vm, blob->address, 0);
	return blob->location;
}

const struct location *java_code_locate(struct java_code *code, struct java_site *site)
{
	if (!site->scope.record)
		return java_code_locate_blob(code, site->blob);
	if (!site->location)
		site->location =
			java_scope_locate(code->vm, site->blob->address, site->scope.record);
	return site->location;
}
