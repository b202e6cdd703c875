#include "cli/config.h"

#include <string.h>

#include "unit.h"
#include "util/clock.h"

static void assert_reads_clean(const char *bytes, size_t size)
{
	struct settings settings = settings_default();
	struct error err = { "" };

	config_parse(&settings, "file", bytes, size, &err);
	assert_string_equal(err.text, "");
	assert_false(settings.profiler_enabled);
	assert_string_equal(settings.profiler_disabled_by, "file");
	assert_int_equal(settings.sort, COLUMN_P99);
}

static void every_spelling_reads_alike(UNUSED void **state)
{
	static const char *const files[] = {
		"[thread_profiler]\nenabled = false\n[table]\nsort = p99\n",
		"\xef\xbb\xbf[thread_profiler]\r\nenabled = no\r\n\r\n[table]\r\nsort = p99",
		"[thread_profiler]\renabled=0\r[table]\rsort=p99\r",
		"[ Thread-Profiler ]\n\tENABLED : Off\n\t[TABLE]\n  window = 2m\n  Sort = P99  \n",
		"# one\nthread_profiler.enabled = \"false\" # two\ntable.sort = p99 ; three\n",
		"[table]\nsort =\u00a0'p99'\n[thread_profiler]\nenabled = false\t# why\n",
	};
	char wide[256] = "\xff\xfe";

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_reads_clean(files[i], strlen(files[i]));
	for (size_t i = 0; files[0][i]; i++)
		wide[2 + 2 * i] = files[0][i];
	assert_reads_clean(wide, 2 + 2 * strlen(files[0]));
}

static void values_take_their_units(UNUSED void **state)
{
	static const char file[] = "[latency]\nyellow = 250\nred = 2ms\n[table]\nwindow = all\n"
				   "refresh = 0.5\n[tree]\nred = 40%\n[thread_profiler]\n"
				   "budget = off\n[categories]\nweb_thread = Cart#*\n";
	struct settings settings = settings_default();
	struct sample sample = { .stack = &(struct stack){ 0 }, .labels.thread = "Cart#add" };

	assert_true(config_parse(&settings, "file", file, strlen(file), NULL));
	assert_int_equal(settings.latency_yellow_ns, 250 * NS_PER_US);
	assert_int_equal(settings.latency_red_ns, 2 * NS_PER_MS);
	assert_int_equal(settings.window_ns, 0);
	assert_int_equal(settings.refresh_ns, 500 * NS_PER_MS);
	assert_true(settings.tree.red_percent == 40 && settings.budget_percent == 0);
	assert_int_equal(category_of(settings.tree.rules, &sample), CATEGORY_WEB);
	settings_free(&settings);
}

static void mistakes_name_the_line_and_the_cure(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "[table]\r\n\r\nsrot = pid",
		  "file:3: [table] has no key 'srot'; did you mean 'sort'?" },
		{ "\n[tabel]\n\nsort = pid",
		  "file:2: there is no section [tabel]; did you mean [table]?" },
		{ "sort = pid", "file:1: 'sort' belongs under [table]" },
		{ "[display]\ncolor = flase",
		  "file:2: 'flase' is neither true nor false; did you mean 'false'?" },
		{ "[display]\ncolor =", "file:2: 'color' has no value" },
		{ "[display]\ncolor", "file:2: expected [section] or key = value" },
		{ "[tree]\nred = 0,5",
		  "file:2: '0,5' is not a percentage from 0 to 100, such as 0.5" },
		{ "thread_profiler.directory = here", "file:1: 'here' must start with / or ~/" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct settings settings = settings_default();
		struct error err;

		assert_false(
			config_parse(&settings, "file", cases[i][0], strlen(cases[i][0]), &err));
		assert_string_equal(err.text, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_reads_alike),
		cmocka_unit_test(values_take_their_units),
		cmocka_unit_test(mistakes_name_the_line_and_the_cure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
