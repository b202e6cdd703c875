#include "probe/features.h"

#include "unit.h"

static void the_kernels_whose_copy_can_deadlock(UNUSED void **state)
{
	static const char *const affected[] = {
		"5.19.0-50-generic", "6.0.12", "6.1", "6.1.35", "6.2.0-39-generic", "6.3.9-arch1-1"
	};
	static const char *const sound[] = { "5.10.0-30-amd64", "5.18.19", "6.1.36", "6.3.10",
					     "6.4.0",		"6.12.1",  "7.0.0" };

	for (size_t i = 0; i < ARRAY_SIZE(affected); i++)
		assert_true(features_copy_can_deadlock(affected[i], "#1 SMP"));
	for (size_t i = 0; i < ARRAY_SIZE(sound); i++)
		assert_false(features_copy_can_deadlock(sound[i], "#1 SMP"));
}

static void debian_is_known_by_its_version(UNUSED void **state)
{
	assert_true(
		features_copy_can_deadlock("6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)"));
	assert_false(features_copy_can_deadlock("6.1.0-10-amd64",
						"#1 SMP Debian 6.1.37-1 (2023-07-03)"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kernels_whose_copy_can_deadlock),
		cmocka_unit_test(debian_is_known_by_its_version),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
