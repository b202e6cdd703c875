/* HotSpot's encodings, on bytes laid out by hand. */
#include <string.h>

#include "stack/java/identity.h"
#include "stack/java/method.h"
#include "stack/java/x86.h"
#include "unit.h"

enum {
	START = 0x10100,
};

static uint8_t page[4096];

static bool read_page(UNUSED void *context, uint64_t address, void *out, size_t size)
{
	uint64_t offset = address - (START & ~0xfff);

	if (offset >= sizeof(page) || size > sizeof(page) - offset)
		return false;
	memcpy(out, page + offset, size);
	return true;
}

#define VM_OF(version, bytes) vm_of(version, bytes, sizeof(bytes) - 1)

/* A JVM whose memory holds these bytes at START. */
static const struct java_vm *vm_of(unsigned version, const char *bytes, size_t size)
{
	static struct java_vm vm;

	if (!vm.memory)
		vm.memory = memory_open_custom(read_page, NULL);
	memory_forget(vm.memory);
	memset(page, 0, sizeof(page));
	memcpy(page + START % sizeof(page), bytes, size);
	vm.version = version;
	return &vm;
}

static void numbers_are_biased_from_20(UNUSED void **state)
{
	struct java_stream old = { VM_OF(17, "\x00\xbf\xc0\x01\x03"), START, false };

	assert_int_equal(java_stream_unsigned(&old), 0);
	assert_int_equal(java_stream_unsigned(&old), 191);
	assert_int_equal(java_stream_unsigned(&old), 192 + 64);
	assert_int_equal(java_stream_signed(&old), -2);

	struct java_stream new = { VM_OF(21, "\x01\xbf\xc0\x02\x00"), START, false };

	assert_int_equal(java_stream_unsigned(&new), 0);
	assert_int_equal(java_stream_unsigned(&new), 190);
	assert_int_equal(java_stream_unsigned(&new), 191 + 64);
	assert_false(new.failed);
	assert_int_equal(java_stream_unsigned(&new), 0);
	assert_true(new.failed);
}

static void lines_may_go_backwards(UNUSED void **state)
{
	/* Line 50 from index 0, 52 from 4, and 49 from 9. */
	const struct java_vm *vm = VM_OF(17, "\xff\x00\x64\x22\xff\x0a\x05");
	struct java_method method = { .code = START - 20, .code_size = 20, .has_lines = true };
	static const int32_t cases[][2] = {
		{ -1, 50 }, { 3, 50 },	{ 4, 52 }, { 8, 52 },
		{ 9, 49 },  { 19, 49 }, { 20, 0 }, { JAVA_NO_BYTECODE, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(java_method_frame(vm, &method, cases[i][0]).line, cases[i][1]);
}

static void generated_classes_lose_their_numbers(UNUSED void **state)
{
	char cases[][2][64] = {
		{ "shop/Cart$1", "shop.Cart$1" },
		{ "shop/Cart$$Lambda$14", "shop.Cart$$Lambda" },
		{ "shop/Cart$$Lambda$14+0x0000000800c03000", "shop.Cart$$Lambda" },
		{ "shop/Cart$$Lambda+0x00007f1c14001000", "shop.Cart$$Lambda" },
		{ "shop/Cart$$Lambda$Own", "shop.Cart$$Lambda$Own" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		java_method_spell_class(cases[i][0]);
		assert_string_equal(cases[i][0], cases[i][1]);
	}
}

static void half_made_frames_are_recognised(UNUSED void **state)
{
	/* push rbp; sub rsp, 32; add rsp, 32; pop rbp; ret */
	struct memory *memory = VM_OF(17, "\x55\x48\x83\xec\x20\x48\x83\xc4\x20\x5d\xc3")->memory;

	for (uint64_t at = 0; at <= 10; at++)
		assert_int_equal(java_x86_holds_only_fp(memory, START + at), at == 1 || at == 9);
}

static void the_interpreters_return_is_followed(UNUSED void **state)
{
	/* leave; pop r13; mov rsp, rbx; jmp r13 */
	struct memory *memory = VM_OF(17, "\xc9\x41\x5d\x48\x8b\xe3\x41\xff\xe5")->memory;
	static const uint64_t instructions[] = { 0, 1, 3, 6, 9 };

	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++) {
		uint64_t at = instructions[i];
		struct java_x86_return how;
		bool found = java_x86_find_return(memory, START + at, &how);

		assert_int_equal(found, at != 0 && at != 9);
		if (found) {
			assert_int_equal(how.popped, at > 1);
			assert_int_equal(how.pc_register, 13);
			assert_int_equal(how.sp_register, at == 6 ? JAVA_RSP : 3);
		}
	}
}

static void ids_follow_objects_that_a_collection_moves(UNUSED void **state)
{
	enum {
		A = START + 64,
		B = START + 128,
		MOVED = 1024,
	};
	/* The collector is at START, and its count of collections follows its address. */
	struct java_vm vm = *VM_OF(17, "\x00\x01\x01");
	struct java_heap heap = { .vm = &vm };
	struct java_identities identities = { 0 };

	vm.layout.collector_at = START;
	vm.layout.collection_count = 8;

	uint64_t a = java_identity_of(&identities, &heap, A, 1);
	uint64_t b = java_identity_of(&identities, &heap, B, 2);

	assert_int_not_equal(a, b);
	assert_int_equal(java_identity_of(&identities, &heap, A, 3), a);
	assert_int_equal(java_identity_of(&identities, &heap, A, 4), a);

	/* With no collection, a thread on another address has gone on to another object. */
	identities.round++;
	assert_int_not_equal(java_identity_of(&identities, &heap, B + 64, 3), a);
	assert_int_equal(java_identity_of(&identities, &heap, A, 1), a);

	identities.round++;
	page[START % sizeof(page) + 8]++;
	memory_forget(vm.memory);
	assert_int_equal(java_identity_of(&identities, &heap, B + MOVED, 2), b);
	assert_int_equal(java_identity_of(&identities, &heap, A + MOVED, 1), a);
	assert_int_equal(java_identity_of(&identities, &heap, A + MOVED, 5), a);
	/* One object's id is never given to two. */
	assert_int_not_equal(java_identity_of(&identities, &heap, A + 2 * MOVED, 4), a);
	java_identities_free(&identities);
}

static void ids_that_are_not_asked_for_are_dropped(UNUSED void **state)
{
	struct java_heap heap = { .vm = VM_OF(17, "") };
	struct java_identities identities = { 0 };
	uint64_t lasting = java_identity_of(&identities, &heap, START, 0);

	for (uint64_t i = 1; i <= 100000; i++) {
		identities.round = i / 100;
		java_identity_of(&identities, &heap, START + 8 * i, i);
		assert_int_equal(java_identity_of(&identities, &heap, START, 0), lasting);
	}
	assert_in_range(identities.by_address.count + identities.by_waiter.count, 1, 20000);
	java_identities_free(&identities);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_biased_from_20),
		cmocka_unit_test(lines_may_go_backwards),
		cmocka_unit_test(generated_classes_lose_their_numbers),
		cmocka_unit_test(half_made_frames_are_recognised),
		cmocka_unit_test(the_interpreters_return_is_followed),
		cmocka_unit_test(ids_follow_objects_that_a_collection_moves),
		cmocka_unit_test(ids_that_are_not_asked_for_are_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
