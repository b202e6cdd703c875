/* The walker on this very process, with the C library's unwinder as the second opinion. */
#include "unit.h"

#include <execinfo.h>
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "object/demangle.h"
#include "stack/target.h"

/* The frames above need no other registers than these three. */
static __attribute__((noinline)) void compare_with_backtrace(struct target *target)
{
	struct raw_sample sample = { .kind = RAW_STILL, .registers.syscall = -1 };
	__u64 *r = sample.registers.r;
	struct walk_result result;
	void *addresses[64];
	size_t depth = backtrace(addresses, ARRAY_SIZE(addresses));

#ifdef __x86_64__
	__asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
			 : "=&a"(sample.registers.pc), "=&c"(r[ABI_SP]), "=&d"(r[ABI_FP]));
#else
	__asm__ volatile("adr %0, .; mov %1, sp; mov %2, x29"
			 : "=&r"(sample.registers.pc), "=&r"(r[ABI_SP]), "=&r"(r[ABI_FP]));
#endif
	assert_int_equal(target_walk(target, &sample, &result), WALK_WHOLE);
	/* A sanitizer puts a frame of its own at the start of the backtrace. */
	assert_in_range(depth, result.depth, result.depth + 1);
	for (size_t up = 1; up < result.depth; up++)
		assert_ptr_equal(result.at[result.depth - up],
				 target_locate(target, (uint64_t)addresses[depth - up] - 1));
}

static void live_once(struct walker *walker)
{
	struct target *target = target_open(walker, getpid());

	target_begin(target);
	compare_with_backtrace(target);
	target_close(target);
	walker_settle(walker);
}

static int count_descriptors(void)
{
	int count = 0;

	for (int fd = 0; fd < 1024; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static void short_processes_leave_nothing(UNUSED void **state)
{
	int descriptors = 0;
	struct walker *walker = walker_new(NULL, NULL);
	size_t bytes = 0;

	for (int i = 0; i < 1000; i++) {
		live_once(walker);
		if (i == 10) {
			descriptors = count_descriptors();
			bytes = mallinfo2().uordblks;
		}
	}
	assert_true(count_descriptors() <= descriptors);
	assert_true(mallinfo2().uordblks < bytes + 8192);
	walker_free(walker);
}

static void brief_names_have_no_lines(UNUSED void **state)
{
	struct walker *walker = walker_new(NULL, NULL);
	struct target *target = target_open(walker, getpid());

	target_begin(target);
	for (int brief = 1; brief >= 0; brief--) {
		target_set_brief(target, brief);

		const struct location *location = target_locate(target, (uint64_t)live_once);

		walker_settle(walker);

		const struct frame_list *frames = location->frames;

		assert_string_equal(frames->at[frames->count - 1].name, "live_once");
		assert_int_equal(!frames->at[0].line, brief);
	}
	target_close(target);
	walker_free(walker);
}

static void symbols_become_frames(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "_ZN4shop4Cart3addERKNS_4ItemEi", "shop::Cart::add" },
		{ "_ZN4shop4Cart3addEi.cold", "shop::Cart::add" },
		{ "_ZN4shop4nameB5cxx11Ev", "shop::name" },
		{ "_ZThn8_N4shop4Cart3addEPFviE", "non-virtual thunk to shop::Cart::add" },
		{ "_ZN4shop3addEv@plt", "shop::add@plt" },
		{ "_ZN4shop3add17h0123456789abcdefE.llvm.42", "shop::add" },
		{ "_RNvCs1234_4shop3add", "shop::add" },
		{ "serve.constprop.0.isra.0", "serve" },
		{ "pthread_create@@GLIBC_2.34", "pthread_create" },
		{ "_Znonsense", "_Znonsense" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(demangle(cases[i][0]), cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_processes_leave_nothing),
		cmocka_unit_test(brief_names_have_no_lines),
		cmocka_unit_test(symbols_become_frames),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
