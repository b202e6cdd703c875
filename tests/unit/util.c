#include "unit.h"

#include "util/intern.h"
#include "util/shared.h"
#include "util/text.h"
#include "util/units.h"

enum {
	KEYS = 500
};

static bool is_odd(void *item, void *visits)
{
	++*(size_t *)visits;
	return (uintptr_t)item & 1;
}

static void hash_agrees_with_an_array(UNUSED void **state)
{
	struct hash table = { 0 };
	void *truth[KEYS] = { 0 };
	uint64_t seed = 1;

	for (int step = 1; step <= 100000; step++) {
		uint64_t key = unit_random(&seed) % KEYS;
		void *item = unit_random(&seed) % 3 ? (void *)(uintptr_t)step : NULL;

		assert_ptr_equal(item ? hash_put(&table, key, item) : hash_take(&table, key),
				 truth[key]);
		truth[key] = item;
		if (step % 1000)
			continue;

		size_t visits = 0, before = table.count;

		hash_remove_if(&table, is_odd, &visits);
		assert_int_equal(visits, before);
		for (key = 0; key < KEYS; key++) {
			if ((uintptr_t)truth[key] & 1)
				truth[key] = NULL;
			assert_ptr_equal(hash_get(&table, key), truth[key]);
		}
	}
	hash_free(&table, NULL);
}

static void equal_strings_are_one(UNUSED void **state)
{
	assert_ptr_equal(intern("worker"), intern_n("worker-1", 6));
	assert_ptr_not_equal(intern("worker"), intern("work"));
}

static void escapes_and_bad_bytes_are_replaced(UNUSED void **state)
{
	char text[] = "a\033[2J\xff\xc2\x9b日本\n\xc0\x80";

	text_make_printable(text);
	assert_string_equal(text, "a?[2J??日本???");
}

static void times_are_read(UNUSED void **state)
{
	static const char *const wrong[] = { "", "s", "1m30", "-1", "1x", "1,5", "1e9", "." };
	uint64_t ns;

	assert_true(units_parse_time("1m30s", &ns));
	assert_int_equal(ns, 90000000000);
	assert_true(units_parse_time("0.25", &ns));
	assert_int_equal(ns, 250000000);
	assert_true(units_parse_time("100ms", &ns));
	assert_int_equal(ns, 100000000);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_false(units_parse_time(wrong[i], &ns));
}

static void quantities_are_short(UNUSED void **state)
{
	assert_string_equal(units_duration(-1).text, "-");
	assert_string_equal(units_duration(11400).text, "11µs");
	assert_string_equal(units_duration(999600).text, "1.0ms");
	assert_string_equal(units_duration(2100000).text, "2.1ms");
	assert_string_equal(units_bytes(8 << 20).text, "8.0M");
	assert_string_equal(units_grouped(1070712).text, "1,070,712");
}

static void a_shared_block_is_copied_only_to_be_written(UNUSED void **state)
{
	const int *ours = NULL;
	int *first = shared_edit(ours);

	assert_int_equal(*first, 0);
	*first = 1;
	assert_ptr_equal(shared_edit(ours), first);

	const int *theirs = shared_hold(ours);
	int *second = shared_edit(ours);

	*second += 1;
	assert_int_equal(*ours, 2);
	assert_int_equal(*theirs, 1);
	shared_release(ours);
	shared_release(theirs);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hash_agrees_with_an_array),
		cmocka_unit_test(equal_strings_are_one),
		cmocka_unit_test(escapes_and_bad_bytes_are_replaced),
		cmocka_unit_test(times_are_read),
		cmocka_unit_test(quantities_are_short),
		cmocka_unit_test(a_shared_block_is_copied_only_to_be_written),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
