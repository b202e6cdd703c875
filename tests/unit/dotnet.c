/*
 * What samples of a real .NET program meet too seldom: the rarer encodings, and each instruction.
 */
#include <string.h>

#include "stack/dotnet/metadata.h"
#include "stack/dotnet/unwind.h"
#include "unit.h"

enum {
	INFO = 0x1000,
	START = 0x1100,
};

static uint8_t page[4096];

static bool read_page(UNUSED void *context, uint64_t address, void *out, size_t size)
{
	return span_read(span_local(page, sizeof(page)), address - INFO, out, size);
}

struct instruction {
	const char *bytes;
	size_t size;
	struct unwind_rule before;
};

#define BYTES(text) text, sizeof(text) - 1

static void check_method(const char *info, size_t info_size, const struct instruction *instructions,
			 size_t count)
{
	struct clr clr = { .memory = memory_open_custom(read_page, NULL) };
	struct code code = { .start = START, .end = START, .part = START, .unwind_info = INFO };
	uint64_t pc = START;

	memcpy(page, info, info_size);
	for (size_t i = 0; i < count; code.end += instructions[i++].size)
		memcpy(page + (code.end - INFO), instructions[i].bytes, instructions[i].size);

	for (size_t i = 0; i < count; pc += instructions[i++].size) {
		struct unwind_rule rule;

		assert_true(unwind_rule_at(&clr, &code, pc, true, &rule));
		assert_int_equal(rule.return_offset, instructions[i].before.return_offset);
		assert_int_equal(rule.from_fp, instructions[i].before.from_fp);
		assert_int_equal(rule.fp_depth, instructions[i].before.fp_depth);
	}
	memory_close(clr.memory);
}

static void test_each_instruction_of_a_plain_frame(UNUSED void **state)
{
	static const struct instruction method[] = {
		{ BYTES("\x55"), { 0, false, 0 } },		     /* push rbp */
		{ BYTES("\x41\x55"), { 8, false, 8 } },		     /* push r13 */
		{ BYTES("\x48\x83\xec\x18"), { 16, false, 8 } },     /* sub rsp, 24 */
		{ BYTES("\xff\xe0"), { 40, false, 8 } },	     /* jmp rax: a switch */
		{ BYTES("\x41\xff\xe0"), { 40, false, 8 } },	     /* jmp r8: a switch */
		{ BYTES("\xe9\xf6\xff\xff\xff"), { 40, false, 8 } }, /* a jump within */
		{ BYTES("\x48\x83\xc4\x18"), { 40, false, 8 } },     /* add rsp, 24 */
		{ BYTES("\x41\x5d"), { 16, false, 8 } },	     /* pop r13 */
		{ BYTES("\x5d"), { 8, false, 8 } },		     /* pop rbp */
		{ BYTES("\xc3"), { 0, false, 0 } },		     /* ret */
		{ BYTES("\x48\xff\xe0"), { 0, false, 0 } },	     /* three kinds of tail call */
		{ BYTES("\xff\x25\0\0\0\0"), { 0, false, 0 } },
		{ BYTES("\xe9\0\1\0\0"), { 0, false, 0 } },
	};

	check_method(BYTES("\x01\x07\x03\x00\x07\x22\x03\xd0\x01\x50"), method, ARRAY_SIZE(method));
}

static void test_large_frame_that_moves_its_stack_pointer(UNUSED void **state)
{
	static const struct instruction method[] = {
		{ BYTES("\x55"), { 0, false, 0 } },				 /* push rbp */
		{ BYTES("\x48\x81\xec\0\0\x10\0"), { 8, false, 8 } },		 /* sub rsp, 1 MB */
		{ BYTES("\x48\x8d\xac\x24\0\0\x10\0"), { 0x100008, false, 8 } }, /* lea rbp */
		{ BYTES("\x48\x29\xc4"), { 8, true, 8 } },			 /* sub rsp, rax */
		{ BYTES("\x48\x8d\x65\0"), { 8, true, 8 } }, /* lea rsp, [rbp] */
		{ BYTES("\x5d"), { 8, false, 8 } },	     /* pop rbp */
	};

	check_method(BYTES("\x01\x10\x07\xf5\x10\x0b\0\0\1\0\x08\x11\0\0\x10\0\x01\x50"), method,
		     ARRAY_SIZE(method));
}

static void test_compressed_integers(UNUSED void **state)
{
	struct span_cursor cursor = { .span = span_local(
					      BYTES("\x7f\xbf\xff\xdf\xff\xff\xff"
						    "\x06\x7b\x80\x01\xc0\0\0\1\xc0\0")) };

	assert_int_equal(metadata_take_unsigned(&cursor), 0x7f);
	assert_int_equal(metadata_take_unsigned(&cursor), 0x3fff);
	assert_int_equal(metadata_take_unsigned(&cursor), 0x1fffffff);
	assert_int_equal(metadata_take_signed(&cursor), 3);
	assert_int_equal(metadata_take_signed(&cursor), -3);
	assert_int_equal(metadata_take_signed(&cursor), -8192);
	assert_int_equal(metadata_take_signed(&cursor), -268435456);
	assert_false(cursor.failed);
	metadata_take_unsigned(&cursor);
	assert_true(cursor.failed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_instruction_of_a_plain_frame),
		cmocka_unit_test(test_large_frame_that_moves_its_stack_pointer),
		cmocka_unit_test(test_compressed_integers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
