/*
 * A made-up JVM. The input's first word chooses a reader and the JVM's options, and its second
 * which structures the JVM describes. The rest is memory.
 */
#include "lazy_memory.h"
#include "stack/java/arm64.h"
#include "stack/java/monitor.h"
#include "stack/java/parked.h"
#include "stack/java/virtual.h"
#include "util/text.h"

/* These two are defined anew below. */
#define java_vm_symbol symbol_in_memory
#define java_vm_constant constant_in_memory
#include "stack/java/vm.c" /* NOLINT(bugprone-suspicious-include) */
#undef java_vm_symbol
#undef java_vm_constant

enum {
	TID = 1,
	OBJECT = 0x1000,
	FEW = 16,

	CLASS = 0x102000,
	FIELDS = 0x103000,
	THREAD = 0x104000,
	FIELD_COUNT = 20,
};

/* Small numbers stand for the names that the readers look for, which few inputs would spell. */
bool java_vm_symbol(const struct java_vm *vm, uint64_t symbol, char out[JAVA_TEXT_SIZE])
{
	static const char *const classes[] = {
		"java.lang.VirtualThread",
		"jdk.internal.vm.ThreadContainers",
		"java.util.concurrent.locks.ReentrantLock$Sync",
		"java.util.concurrent.locks.AbstractOwnableSynchronizer",
	};

	if (symbol >= ARRAY_SIZE(classes))
		return symbol_in_memory(vm, symbol, out);
	text_copy(out, JAVA_TEXT_SIZE, classes[symbol]);
	return true;
}

/* The same for the names of fields, in a pool at the address 0. */
bool java_vm_constant(const struct java_vm *vm, uint64_t pool, uint32_t index,
		      char out[JAVA_TEXT_SIZE])
{
	static const char *const fields[FIELD_COUNT] = {
		"CONTAINER_REGISTRY",
		"PARKED",
		"VTHREADS",
		"carrierThread",
		"cont",
		"exclusiveOwnerThread",
		"first",
		"flock",
		"hash",
		"headStackableScopes",
		"key",
		"map",
		"next",
		"referent",
		"scheduler",
		"state",
		"table",
		"tail",
		"threads",
		"tid",
	};

	if (pool)
		return constant_in_memory(vm, pool, index, out);
	text_copy(out, JAVA_TEXT_SIZE, fields[index % ARRAY_SIZE(fields)]);
	return true;
}

static uint64_t find_symbol(UNUSED void *context, const char *name)
{
	return 8 + 8 * (hash_bytes(name, strlen(name)) % 64);
}

static void read_tables(struct java_jvm *jvm)
{
	java_layout_read(&jvm->vm.layout, jvm->vm.memory, find_symbol, NULL);
	java_layout_lack(&jvm->vm.layout);
}

/* With offsets and sizes of any value. */
static void read_settings(struct java_jvm *jvm)
{
	uint64_t *members = (uint64_t *)&jvm->vm.layout;

	for (size_t i = 0; i < FEW / 2; i++) {
		uint64_t index = lazy_take();

		members[index % (sizeof(jvm->vm.layout) / 8)] = lazy_take();
	}
	java_heap_open(&jvm->heap, &jvm->vm);
	java_heap_follow(&jvm->heap, OBJECT);
	java_threads_open(&jvm->threads, &jvm->heap);
	java_waits_open(&jvm->waits, &jvm->threads);
	java_interpreter_open(&jvm->interpreter, &jvm->vm);
}

static void read_code(struct java_jvm *jvm)
{
	java_code_open(&jvm->code, &jvm->vm);
	for (size_t round = 0; round < 2; round++) {
		struct java_site *site = java_code_find(&jvm->code, lazy_take());

		if (site)
			java_code_locate(&jvm->code, site);
		java_code_begin(&jvm->code);
	}
}

static void read_scope(struct java_jvm *jvm)
{
	java_scope_locate(&jvm->vm, OBJECT, java_scope_find(&jvm->vm, OBJECT, FEW).record);
}

static void read_method(struct java_jvm *jvm)
{
	java_method_frame(
		&jvm->vm,
		&(struct java_method){ .code = OBJECT, .code_size = FEW, .has_lines = true },
		FEW / 2);
	java_interpreter_locate(&jvm->interpreter, OBJECT, lazy_take(), 0);
}

static void read_instructions(struct java_jvm *jvm)
{
	size_t size = lazy_take() % 64;
	uint8_t code[64];

	java_arm64_has_left_frame(jvm->vm.memory, OBJECT);
	if (memory_read(jvm->vm.memory, OBJECT, code, size))
		java_arm64_frameless_size(code, size);
}

static void read_name(struct java_jvm *jvm)
{
	char text[JAVA_TEXT_SIZE];

	java_heap_string(&jvm->heap, OBJECT, text);
	java_threads_name(&jvm->threads, TID);
}

static void read_wait(struct java_jvm *jvm)
{
	static const struct frame join = { .name = "java.lang.Thread.join", .kind = FRAME_JAVA };
	const struct location *at = location_of(0, &join, 1);
	struct waiter waiter = { .own_tid = TID, .at = &at, .depth = lazy_take() % 2 };

	for (size_t round = 0; round < 2; round++) {
		java_threads_begin(&jvm->threads);
		java_waits_begin(&jvm->waits);
		java_waits_read(&jvm->waits, &waiter, &(struct wait_reading){ 0 });
	}
}

static void read_monitor(struct java_jvm *jvm)
{
	java_object_vec threads = { 0 };

	vec_push(&threads, 2 * OBJECT);
	java_monitor_owner(&jvm->threads, OBJECT);
	java_monitor_virtual_owner(&jvm->heap, OBJECT, &threads);
	vec_free(&threads);
}

static void read_blocker(struct java_jvm *jvm)
{
	for (size_t round = 0; round < 2; round++) {
		java_waits_begin(&jvm->waits);
		java_waits_read_parked(
			&jvm->waits, lazy_take(), lazy_take() % 4,
			&(struct parked){ .at = (const struct location *[]){ NULL } });
	}
}

static void read_chunks(struct java_jvm *jvm)
{
	java_location_vec stack = { 0 };

	jvm->virtual = (struct java_virtual){ 8, 16, 24, 32, 40, 48 };
	jvm->code.heaps[jvm->code.heap_count++] = (struct java_code_heap){ .high = UINT64_MAX };
	java_virtual_frames(jvm, OBJECT, &stack);
	vec_free(&stack);
}

static void ignore(UNUSED void *context, UNUSED const struct parked *parked)
{
}

static void read_parked(struct java_jvm *jvm)
{
	java_parked_each(jvm, FEW, ignore, NULL);
}

static void (*const readers[])(struct java_jvm *jvm) = {
	read_tables, read_settings, read_code,	  read_scope,  read_method, read_name,
	read_wait,   read_monitor,  read_blocker, read_chunks, read_parked, read_instructions,
};

/* Each bit of `absent` leaves out a few members. The rest are small, and differ from their
 * neighbours. */
static UNTRACED void make_layout(struct java_layout *layout, uint64_t absent)
{
	uint64_t *members = (uint64_t *)layout;

	for (size_t i = 0; i < sizeof(*layout) / 8; i++)
		members[i] = absent >> i % 64 & 1 ? JAVA_ABSENT : 8 + 8 * (i % 29);
}

/* As if the fields of the basic classes had been found, which few inputs get through. */
static void make_jvm(struct java_jvm *jvm, uint64_t options)
{
	jvm->vm.version = options & 1 ? 8 : 25;
	jvm->heap = (struct java_heap){
		.vm = &jvm->vm,
		.narrow_references = options & 2,
		.narrow_classes = options & 4,
		.compact_headers = options & 8,
		.shenandoah = options & 16,
		.string_value = 16,
		.string_coder = options & 32,
	};
	if (options & 64)
		jvm->heap.zgc = (struct java_zgc){
			jvm->vm.memory,	   &jvm->vm.layout.z, options & 128, UINT32_MAX, 8,
			{ OBJECT, OBJECT }
		};
	jvm->code.vm = jvm->interpreter.vm = &jvm->vm;
	jvm->threads =
		(struct java_threads){ &jvm->heap, OBJECT, .name_field = 16, .owner_field = 24 };
	jvm->waits = (struct java_waits){ &jvm->threads, .blocker_field = 32, .status_field = 40,
					  .containers.threads = &jvm->threads };
}

/* An ownable synchronizer with every field, and an array too. A zero header names this class. */
static UNTRACED void make_class(struct java_jvm *jvm)
{
	struct java_layout *layout = &jvm->vm.layout;
	uint16_t fields[FIELD_COUNT][6] = { 0 };
	uint64_t words[sizeof(fields) / 8];

	for (unsigned i = 0; i < FIELD_COUNT; i++) {
		fields[i][1] = i + 1;
		fields[i][4] = (48 + 8 * i) << 2;
	}
	memcpy(words, fields, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		lazy_put(FIELDS + layout->array_data + 8 * i, words[i]);
	layout->class_field_stream = JAVA_ABSENT;
	lazy_put(CLASS + layout->class_name, 3);
	lazy_put(CLASS + layout->class_pool, 0);
	lazy_put(CLASS + layout->class_fields, FIELDS);
	lazy_put(CLASS + layout->class_field_count, FIELD_COUNT);
	lazy_put(CLASS + layout->class_layout, 0x80100003);
	jvm->heap.narrow_classes = true;
	jvm->heap.class_base = jvm->threads.class = CLASS;
	jvm->waits.containers.root_class = jvm->waits.containers.registry_class = CLASS;
	jvm->waits.containers.virtual_class = CLASS;
}

/* One listed thread, which is parked. */
static UNTRACED void make_thread(struct java_jvm *jvm)
{
	struct java_layout *layout = &jvm->vm.layout;

	layout->threads_at = layout->handle_object = layout->thread_virtual = JAVA_ABSENT;
	lazy_put(layout->first_thread_at, THREAD);
	lazy_put(THREAD + layout->thread_next, 0);
	lazy_put(THREAD + layout->thread_os, 2 * THREAD);
	lazy_put(2 * THREAD + layout->os_thread_id, TID);
	lazy_put(THREAD + layout->thread_object, OBJECT);
	lazy_put(OBJECT + jvm->threads.owner_field, THREAD);
	lazy_put(OBJECT + jvm->waits.status_field, 0x291);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct java_jvm jvm = { .vm.memory = lazy_memory_open(data, size) };
	uint64_t choice = lazy_take();

	make_layout(&jvm.vm.layout, lazy_take());
	make_jvm(&jvm, choice >> 8);
	if (choice >> 16 & 1)
		make_class(&jvm);
	if (choice >> 17 & 1)
		make_thread(&jvm);
	readers[(choice & 0xff) % ARRAY_SIZE(readers)](&jvm);
	java_waits_close(&jvm.waits);
	java_threads_close(&jvm.threads);
	java_interpreter_close(&jvm.interpreter);
	java_code_close(&jvm.code);
	return 0;
}
