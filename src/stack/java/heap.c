#include "stack/java/heap.h"

#include <string.h>

#include "stack/java/method.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	MOST_FIELDS = 1024,
	MOST_CHARACTERS = (JAVA_TEXT_SIZE - 1) / 3, /* each unit of UTF-16 gives 3 bytes at most */
	COMPACT_CLASS_SHIFT = 42,
	FORWARDED = 3, /* in an object's first word, whose other bits are then its new address */
};

static bool is_named(const struct java_vm *vm, uint64_t pool, uint32_t index, const char *name)
{
	char found[JAVA_TEXT_SIZE];

	return java_vm_constant(vm, pool, index, found) && !strcmp(found, name);
}

/* Up to 20, a field is six 16-bit numbers. The last two hold its offset above a two-bit tag. */
static uint32_t field_in_array(const struct java_vm *vm, uint64_t class, uint64_t pool,
			       const char *name)
{
	const struct java_layout *layout = &vm->layout;
	uint64_t field = memory_u64(vm->memory, class + layout->class_fields) + layout->array_data;
	size_t count = java_vm_u16(vm, class + layout->class_field_count);

	for (size_t i = 0; i < MIN(count, MOST_FIELDS); i++, field += 12) {
		uint16_t name_index = java_vm_u16(vm, field + 2);

		if (!name_index)
			break;
		if (is_named(vm, pool, name_index, name))
			return memory_u32(vm->memory, field + 8) >> 2;
	}
	return 0;
}

/* With no name, the last of the fields that the JVM has added. */
static uint32_t field_in_stream(const struct java_vm *vm, uint64_t class, uint64_t pool,
				const char *name)
{
	/* The flags that each bring one more number: initialised, generic and contended. */
	const uint32_t with_extra = 1 << 0 | 1 << 2 | 1 << 4;
	uint64_t array = memory_u64(vm->memory, class + vm->layout.class_field_stream);
	struct java_stream stream = { .vm = vm, .address = array + vm->layout.array_data };
	size_t count = java_stream_unsigned(&stream);

	size_t injected = java_stream_unsigned(&stream);

	if (!name)
		count = injected ? count + injected : 0;
	for (size_t i = 0; i < MIN(count, MOST_FIELDS) && !stream.failed; i++) {
		enum {
			NAME,
			SIGNATURE,
			OFFSET,
			ACCESS,
			FLAGS,
			PARTS
		};
		uint32_t field[PARTS];

		for (size_t part = 0; part < PARTS; part++)
			field[part] = java_stream_unsigned(&stream);
		if (name ? is_named(vm, pool, field[NAME], name) : i + 1 == count)
			return field[OFFSET];
		for (int extra = __builtin_popcount(field[FLAGS] & with_extra); extra; extra--)
			java_stream_unsigned(&stream);
	}
	return 0;
}

uint64_t java_heap_super(const struct java_vm *vm, uint64_t class)
{
	return memory_u64(vm->memory, class + vm->layout.class_super);
}

bool java_heap_class_name(const struct java_vm *vm, uint64_t class, char out[JAVA_TEXT_SIZE])
{
	if (!java_vm_symbol(vm, memory_u64(vm->memory, class + vm->layout.class_name), out))
		return false;
	java_method_spell_class(out);
	return true;
}

uint32_t java_heap_field(const struct java_vm *vm, uint64_t class, const char *name)
{
	for (size_t depth = 0; class && depth < JAVA_MOST_SUPERCLASSES; depth++) {
		uint64_t pool = memory_u64(vm->memory, class + vm->layout.class_pool);
		uint32_t offset = java_has(vm->layout.class_field_stream)
					  ? field_in_stream(vm, class, pool, name)
					  : field_in_array(vm, class, pool, name);

		if (offset)
			return offset;
		class = java_heap_super(vm, class);
	}
	return 0;
}

uint32_t java_heap_injected_field(const struct java_vm *vm, uint64_t class)
{
	return java_has(vm->layout.class_field_stream) ? field_in_stream(vm, class, 0, NULL) : 0;
}

void java_heap_open(struct java_heap *heap, const struct java_vm *vm)
{
	const struct java_layout *layout = &vm->layout;
	uint64_t string_class = memory_u64(vm->memory, layout->string_class_at);

	*heap = (struct java_heap){
		.vm = vm,
		.narrow_references = java_vm_flag(vm, "UseCompressedOops", false),
		.narrow_classes = java_vm_flag(vm, "UseCompressedClassPointers", true),
		.compact_headers = java_vm_flag(vm, "UseCompactObjectHeaders", false),
		.shenandoah = java_vm_flag(vm, "UseShenandoahGC", false),
		.reference_base = memory_u64(vm->memory, layout->oop_base_at),
		.reference_shift = memory_u32(vm->memory, layout->oop_shift_at) % 64,
		.class_base = memory_u64(vm->memory, layout->class_base_at),
		.class_shift = memory_u32(vm->memory, layout->class_shift_at) % 64,
		.string_class = string_class,
		.string_value = java_heap_field(vm, string_class, "value"),
		.string_coder = java_heap_field(vm, string_class, "coder"),
	};
	java_zgc_open(&heap->zgc, vm);
}

/* Shenandoah copies an object while the program runs, and mends the references to it later. */
static uint64_t newest_copy(const struct java_heap *heap, uint64_t object)
{
	uint64_t mark = heap->shenandoah && object ? memory_u64(heap->vm->memory, object) : 0;

	return (mark & FORWARDED) == FORWARDED && mark != FORWARDED ? mark - FORWARDED : object;
}

uint64_t java_heap_follow_root(const struct java_heap *heap, uint64_t root)
{
	return newest_copy(heap, java_zgc_resolve(&heap->zgc, memory_u64(heap->vm->memory, root)));
}

uint64_t java_heap_follow(const struct java_heap *heap, uint64_t field)
{
	if (!heap->narrow_references)
		return java_heap_follow_root(heap, field);

	uint64_t narrow = memory_u32(heap->vm->memory, field);

	return narrow ? newest_copy(heap, heap->reference_base + (narrow << heap->reference_shift))
		      : 0;
}

uint64_t java_heap_get(const struct java_heap *heap, uint64_t object, const char *field)
{
	uint32_t offset =
		object ? java_heap_field(heap->vm, java_heap_class_of(heap, object), field) : 0;

	return offset ? java_heap_follow(heap, object + offset) : 0;
}

uint64_t java_heap_class_of(const struct java_heap *heap, uint64_t object)
{
	struct memory *memory = heap->vm->memory;

	if (!heap->narrow_classes)
		return memory_u64(memory, object + 8);

	uint64_t narrow = heap->compact_headers ? memory_u64(memory, object) >> COMPACT_CLASS_SHIFT
						: memory_u32(memory, object + 8);

	return heap->class_base + (narrow << heap->class_shift);
}

bool java_heap_is_instance(const struct java_heap *heap, uint64_t object, uint64_t class)
{
	uint64_t own = object ? java_heap_class_of(heap, object) : 0;

	for (size_t depth = 0; own && depth < JAVA_MOST_SUPERCLASSES; depth++) {
		if (own == class)
			return true;
		own = java_heap_super(heap->vm, own);
	}
	return false;
}

/* Static fields are in the class's java.lang.Class. */
uint64_t java_heap_static(const struct java_heap *heap, uint64_t class, const char *name)
{
	const struct java_vm *vm = heap->vm;
	uint32_t offset = java_heap_field(vm, class, name);
	uint64_t mirror =
		offset ? java_heap_follow_root(
				 heap, memory_u64(vm->memory, class + vm->layout.class_mirror))
		       : 0;

	return mirror ? mirror + offset : 0;
}

/* An array's class says where its elements begin, and how large they are. */
struct java_array java_heap_array(const struct java_heap *heap, uint64_t object)
{
	const struct java_vm *vm = heap->vm;
	uint32_t shape = object ? memory_u32(vm->memory, java_heap_class_of(heap, object) +
								 vm->layout.class_layout)
				: 0;
	unsigned length_at = heap->compact_headers ? 8 : heap->narrow_classes ? 12 : 16;

	if (shape >> 31 == 0 || (shape & 0xff) > 3)
		return (struct java_array){ 0 };
	return (struct java_array){
		.start = object + (shape >> 16 & 0xff),
		.length = memory_u32(vm->memory, object + length_at),
		.shift = shape & 0xff,
		.of_primitives = shape >> 30 == 3,
	};
}

bool java_heap_string(const struct java_heap *heap, uint64_t string, char out[JAVA_TEXT_SIZE])
{
	if (java_heap_class_of(heap, string) != heap->string_class)
		return false;

	struct java_array value =
		java_heap_array(heap, java_heap_follow(heap, string + heap->string_value));

	if (!value.of_primitives || value.shift > 1)
		return false;

	struct java_stream coder = { .vm = heap->vm, .address = string + heap->string_coder };
	size_t width = heap->string_coder && !java_stream_byte(&coder) ? 1 : 2;
	size_t count = MIN((value.length << value.shift) / width, MOST_CHARACTERS);
	uint8_t bytes[2 * MOST_CHARACTERS];
	uint16_t units[MOST_CHARACTERS] = { 0 };

	if (count && !memory_read(heap->vm->memory, value.start, bytes, count * width))
		return false;
	for (size_t i = 0; i < count; i++)
		memcpy(&units[i], bytes + i * width, width);
	text_from_utf16(units, count, out);
	return true;
}
