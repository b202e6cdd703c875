#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "model/site.h"
#include "model/window.h"

enum {
	VALUES = 2000
};

static int by_value(const void *left, const void *right)
{
	return (*(const uint64_t *)left > *(const uint64_t *)right) -
	       (*(const uint64_t *)left < *(const uint64_t *)right);
}

static void each_bucket_holds_its_own_range(UNUSED void **state)
{
	for (unsigned int i = 0; i + 1 < ABI_BUCKETS; i++) {
		assert_int_equal(abi_bucket(histogram_bucket_start(i)), i);
		assert_int_equal(abi_bucket(histogram_bucket_start(i + 1) - 1), i);
	}
	assert_int_equal(abi_bucket(UINT64_MAX), ABI_BUCKETS - 1);
}

static void percentiles_are_within_seven_percent(UNUSED void **state)
{
	static const int percents[] = { 1, 50, 90, 99, 100 };
	uint64_t seed = 2, values[VALUES];

	assert_int_equal(histogram_percentile(&(struct histogram){ 0 }, 0.5), -1);
	for (int round = 0; round < 200; round++) {
		struct histogram histogram = { 0 };
		int widest = 12 + round % 40;

		for (int i = 0; i < VALUES; i++) {
			values[i] =
				2048 + (unit_random(&seed) >> (63 - unit_random(&seed) % widest));
			histogram_add(&histogram, values[i], 1);
		}
		qsort(values, VALUES, sizeof(*values), by_value);
		for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
			uint64_t truth = values[VALUES * percents[i] / 100 - 1];

			assert_in_range(histogram_percentile(&histogram, percents[i] / 100.0),
					truth - truth * 7 / 100, truth + truth * 7 / 100);
		}
	}
}

static void a_window_holds_the_last_refreshes_alone(UNUSED void **state)
{
	enum {
		LENGTH = 10,
		STEPS = 300
	};
	struct window *window = NULL;
	struct tally tally = { 0 };
	struct histogram latency = { 0 };
	uint64_t seed = 3, values[STEPS];

	for (int now = LENGTH + 1; now < STEPS; now++) {
		struct histogram more = { 0 }, truth = { 0 };

		values[now] = now % 50 < 30 ? unit_random(&seed) % 1000000 + 1 : 0;
		if (values[now])
			histogram_add(&more, values[now], 1);
		window_advance(&window, &(struct window_sums){ &tally, &latency, NULL },
			       &(struct window_sums){ &(struct tally){ .spawned = more.count },
						      &more, NULL },
			       now, now - LENGTH);
		for (int then = MAX(now - LENGTH, LENGTH) + 1; then <= now; then++)
			if (values[then])
				histogram_add(&truth, values[then], 1);
		assert_memory_equal(&latency, &truth, sizeof(truth));
		assert_int_equal(tally.spawned, truth.count);
	}
	window_free(window);
}

static void a_site_folds_numbered_names(UNUSED void **state)
{
	struct site *site = site_new(NULL, NULL);

	site_note_name(site, "pool-1-thread-1");
	assert_string_equal(site->thread_name, "pool-1-thread-1");
	site_note_name(site, "pool-1-thread-12");
	site_note_name(site, "java");
	assert_string_equal(site->thread_name, "pool-#-thread-#");
	site_free(site);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_bucket_holds_its_own_range),
		cmocka_unit_test(percentiles_are_within_seven_percent),
		cmocka_unit_test(a_window_holds_the_last_refreshes_alone),
		cmocka_unit_test(a_site_folds_numbered_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
