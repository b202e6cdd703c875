#include "stack/java/zgc.h"

#include "util/macros.h"

enum {
	GRANULE_SHIFT = 21,
	MOST_HEAP_BYTES = 1 << 16, /* of the ZHeap structure */
	MOST_PROBES = 1024,

	/* In a generational reference on x86-64, the address begins just above the one set bit. */
	COLOUR_BITS = 0xf000,
	REMEMBERED_BITS = 0x30,

	/* A forwarding entry: a bit for "in use", the object's new offset, and its old index. */
	ENTRY_OFFSET_BITS = 45,
	ENTRY_INDEX_SHIFT = 46,
};

/*
 * The generations are not described. Each begins with its number, pointers to the heap's allocator
 * and page table, and its forwarding table.
 */
static void find_generations(struct java_zgc *zgc, uint64_t heap)
{
	const struct java_zgc_layout *layout = zgc->layout;

	for (uint64_t offset = 0; offset < MIN(layout->heap_size, MOST_HEAP_BYTES); offset += 8) {
		struct {
			uint8_t number;
			uint64_t allocator, pages;
			uint64_t table_size, table;
		} found;

		if (!memory_read(zgc->memory, heap + offset, &found, sizeof(found)))
			break;
		if (found.allocator == heap + layout->heap_allocator &&
		    found.pages == heap + layout->heap_pages && found.number < JAVA_ZGC_GENERATIONS)
			zgc->tables[found.number] = found.table;
	}
}

void java_zgc_open(struct java_zgc *zgc, const struct java_vm *vm)
{
	struct memory *memory = vm->memory;

	*zgc = (struct java_zgc){ .memory = memory, .layout = &vm->layout.z };
	if (!java_vm_flag(vm, "UseZGC", false))
		return;
	/* From 21 to 23 there are both kinds, and the older one's types begin with X. */
	if (!java_vm_flag(vm, "ZGenerational", true))
		zgc->layout = &vm->layout.x;
	else
		zgc->generational = java_has(zgc->layout->load_bad_mask);

	const struct java_zgc_layout *layout = zgc->layout;
	uint64_t globals = memory_u64(memory, layout->globals_at);
	uint64_t heap = memory_u64(memory, vm->layout.collector_at) + layout->heap;

	if (!java_has(layout->offset_mask) || !java_has(layout->entries))
		return;
	zgc->offset_mask = memory_u64(memory, memory_u64(memory, globals + layout->offset_mask));
	zgc->bad_mask_at =
		memory_u64(memory, globals + (zgc->generational ? layout->load_bad_mask
								: layout->weak_bad_mask));
	if (zgc->generational)
		find_generations(zgc, heap);
	else if (java_has(layout->heap_table))
		zgc->tables[JAVA_ZGC_YOUNG] =
			memory_u64(memory, heap + layout->heap_table + layout->table_map);
}

/* The tables use Thomas Wang's 32-bit hash. */
static uint32_t scatter(uint32_t index)
{
	uint32_t hash = index * 32767 - 1;

	hash = (hash ^ hash >> 12) * 5;
	hash = (hash ^ hash >> 4) * 2057;
	return hash ^ hash >> 16;
}

/* Where the object has gone, or 0 if this generation has not moved it. */
static uint64_t forward(const struct java_zgc *zgc, enum java_zgc_generation generation,
			uint64_t address)
{
	const struct java_zgc_layout *layout = zgc->layout;
	uint64_t offset = address & zgc->offset_mask, table = zgc->tables[generation];
	uint64_t page = table ? memory_u64(zgc->memory, table + 8 * (offset >> GRANULE_SHIFT)) : 0;

	if (!page)
		return 0;

	uint64_t count = memory_u64(zgc->memory, page + layout->entries); /* a power of two */
	uint64_t index = (offset - memory_u64(zgc->memory, page + layout->page_start)) >>
			 memory_u64(zgc->memory, page + layout->alignment) % 64;

	for (uint64_t probe = 0; probe < MIN(count, MOST_PROBES); probe++) {
		uint64_t slot = (scatter(index) + probe) & (count - 1);
		uint64_t entry = memory_u64(zgc->memory, page + layout->forwarding_size + 8 * slot);

		if (!(entry & 1))
			break;
		if (entry >> ENTRY_INDEX_SHIFT == index)
			return address - offset +
			       (entry >> 1 & ((UINT64_C(1) << ENTRY_OFFSET_BITS) - 1));
	}
	return 0;
}

/*
 * Of the number of a colour's bit, the low bit flips with each young move, the next with each old.
 */
static uint64_t resolve_generational(const struct java_zgc *zgc, uint64_t reference, uint64_t bad)
{
	if (!(reference & COLOUR_BITS) || !(~bad & COLOUR_BITS))
		return 0;

	unsigned colour = __builtin_ctzll(reference & COLOUR_BITS);
	unsigned missed = colour ^ __builtin_ctzll(~bad & COLOUR_BITS);
	uint64_t address = reference >> (colour + 1), moved = 0;
	bool is_old = missed & 2 && (reference & REMEMBERED_BITS) == REMEMBERED_BITS;

	if (missed & 1 && !is_old)
		moved = forward(zgc, JAVA_ZGC_YOUNG, address);
	if (missed & 2 && !moved)
		moved = forward(zgc, JAVA_ZGC_OLD, address);
	return moved ? moved : address;
}

uint64_t java_zgc_resolve(const struct java_zgc *zgc, uint64_t reference)
{
	uint64_t bad = zgc->bad_mask_at ? memory_u64(zgc->memory, zgc->bad_mask_at) : 0;

	if (zgc->generational)
		return resolve_generational(zgc, reference, bad);

	/* The older kind maps the heap once for each colour, so any colour can be read through. */
	uint64_t moved = reference & bad ? forward(zgc, JAVA_ZGC_YOUNG, reference) : 0;

	return moved ? moved : reference;
}
