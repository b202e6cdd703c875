/* Rules worked out from instructions, against those that the compiler wrote for the C library. */
#include "unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "object/functions.h"
#include "object/infer.h"

struct score {
	size_t tried, unknown, wrong;
};

/* The two may count from different registers, and then only one of them can be checked. */
static bool agree(const struct rule *inferred, const struct rule *written)
{
	if (inferred->cfa_register == written->cfa_register &&
	    inferred->cfa_offset != written->cfa_offset)
		return false;
	for (size_t i = 0; i < inferred->saved_count; i++)
		for (size_t j = 0; j < written->saved_count; j++)
			if (inferred->saved[i].number == written->saved[j].number &&
			    inferred->saved[i].offset != written->saved[j].offset)
				return false;
	return inferred->return_in_register == written->return_in_register &&
	       (written->return_in_register || inferred->return_offset == written->return_offset);
}

static void score_address(struct score *score, const struct code *code, Dwarf_CFI *cfi,
			  uint64_t address)
{
	struct rule written, inferred;

	if (!rule_from_cfi(&written, cfi, address))
		return;
	if (written.kind == RULE_PLAIN) {
		score->tried++;
		if (!infer_rule(code, address, &inferred))
			score->unknown++;
		else
			score->wrong += !agree(&inferred, &written);
	}
	rule_free(&written);
}

static int open_libc(void)
{
	Dl_info library;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));
	return open(library.dli_fname, O_RDONLY);
}

static void rules_equal_the_compilers(UNUSED void **state)
{
	int fd = open_libc();
	Elf *elf = image_open(fd);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
	struct score score = { 0 };
	struct code code;
	uint64_t seed = 0;

	code_read(&code, fd);
	vec_each(function, &code.functions) {
		for (uint64_t at = function->start; at < function->start + function->size;) {
			struct instruction instruction = code_decode(&code, at);

			if (instruction.flow != FLOW_PADDING && unit_random(&seed) % 32 == 0)
				score_address(&score, &code, cfi, at);
			at += instruction.length;
		}
	}
	printf("%zu addresses, %zu unknown, %zu wrong\n", score.tried, score.unknown, score.wrong);
	/* What is left is code that no jump leads to, and parts that pass for functions. */
	assert_true(score.tried > 5000);
	assert_true(score.unknown < score.tried / 25);
	assert_true(score.wrong < score.tried / 200);
	code_free(&code);
	dwarf_cfi_end(cfi);
	elf_end(elf);
	close(fd);
}

/* One wrong length would put the rest of a function out of step. */
static void instructions_end_where_functions_do(UNUSED void **state)
{
	int fd = open_libc();
	Elf *elf = image_open(fd);
	span_vec functions = { 0 };
	struct code code;
	size_t astray = 0;

	code_read(&code, fd);
	functions_read(elf, &functions);
	vec_each(function, &functions) {
		uint64_t at = function->start;

		while (at < function->start + function->size)
			at += code_decode(&code, at).length;
		astray += at != function->start + function->size;
	}
	assert_true(functions.count > 1000);
	assert_in_range(astray, 0, 1); /* the signal trampoline's entry starts a byte early */
	vec_free(&functions);
	code_free(&code);
	elf_end(elf);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_equal_the_compilers),
		cmocka_unit_test(instructions_end_where_functions_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
