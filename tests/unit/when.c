#include "model/when.h"

#include <stdlib.h>
#include <string.h>

#include "unit.h"
#include "util/clock.h"
#include "util/units.h"

/* 2026-01-31 14:30:00 +01:00 */
#define NOW_NS (1769866200 * NS_PER_S)

static int use_central_europe(UNUSED void **state)
{
	return setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
}

static void moments_are_read(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "now", "2026-01-31 14:30:00 +01:00" },
		{ " 14:02\n", "2026-01-31 14:02:00 +01:00" },
		{ "3:02:11", "2026-01-31 03:02:11 +01:00" },
		{ "23:50", "2026-01-30 23:50:00 +01:00" },
		{ "yesterday 03:00", "2026-01-30 03:00:00 +01:00" },
		{ "13:00 UTC", "2026-01-31 14:00:00 +01:00" },
		{ "2025-07-01 14:02", "2025-07-01 14:02:00 +02:00" },
		{ "2026-01-31T10:02:11.5Z", "2026-01-31 11:02:11 +01:00" },
		{ "2026-01-31t10:02:11-03:30", "2026-01-31 14:32:11 +01:00" },
		{ "2025-10-26 02:30:00 +02:00", "2025-10-26 02:30:00 +02:00" },
		{ "2025-10-26 02:30+0100", "2025-10-26 02:30:00 +01:00" },
		{ "10m ago", "2026-01-31 14:20:00 +01:00" },
		{ "1 hour 5 Minutes AGO", "2026-01-31 13:25:00 +01:00" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t wall_ns = 0;

		assert_true(when_parse(cases[i][0], NOW_NS, &wall_ns, NULL));
		assert_string_equal(when_spell(wall_ns).text, cases[i][1]);
	}
}

static void doubtful_ones_are_refused(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "2025-10-26 02:30",
		  "'2025-10-26 02:30:00 +02:00' or '2025-10-26 02:30:00 +01:00'" },
		{ "2025-03-30 02:30", "skipped" },
		{ "2026-02-30 10:00", "calendar" },
		{ "25:00", "calendar" },
		{ "0001-01-01 10:00", "calendar" },
		{ "2026-01-31", "needs a time of day" },
		{ "10m", "'10m ago'?" },
		{ "5 ago", "not a time" },
		{ "1402", "not a time" },
		{ "2:30pm", "not a time" },
		{ "01/02/2026 10:00", "not a time" },
		{ "14:02 EST", "not a time" },
		{ "", "not a time" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct error err;
		uint64_t wall_ns;

		assert_false(when_parse(cases[i][0], NOW_NS, &wall_ns, &err));
		assert_non_null(strstr(err.text, cases[i][1]));
	}
}

static void sizes_need_a_unit(UNUSED void **state)
{
	uint64_t bytes;

	assert_true(units_parse_bytes("500M", &bytes));
	assert_int_equal(bytes, 500 << 20);
	assert_true(units_parse_bytes("1.5 gib", &bytes));
	assert_int_equal(bytes, 3 << 29);
	assert_false(units_parse_bytes("500", &bytes));
	assert_false(units_parse_bytes("2Gx", &bytes));
	assert_false(units_parse_bytes("99999999T", &bytes));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moments_are_read),
		cmocka_unit_test(doubtful_ones_are_refused),
		cmocka_unit_test(sizes_need_a_unit),
	};

	return cmocka_run_group_tests(tests, use_central_europe, NULL);
}
