/* Time in profiles: runs, periods, merging, files, and a live profile's bounds. */
#include <stdio.h>
#include <string.h>

#include "format/load.h"
#include "format/pprof.h"
#include "model/excerpt.h"
#include "model/tree.h"
#include "unit.h"
#include "util/clock.h"
#include "util/intern.h"

#define INTERVAL_NS (100 * NS_PER_MS)

static struct profile *timed(uint64_t collected_s, uint64_t duration_s)
{
	struct profile *profile = profile_new();

	profile->interval_ns = INTERVAL_NS;
	profile->collected_ns = collected_s * NS_PER_S;
	profile->duration_ns = duration_s * NS_PER_S;
	return profile;
}

static struct sample *add(struct profile *profile, const char *function, pid_t tid, uint32_t start,
			  uint32_t length)
{
	const struct location *at = location_of(0, &(struct frame){ .name = function }, 1);
	char name[32];

	snprintf(name, sizeof(name), "worker-%d", tid % 100);

	struct sample_labels labels = { .pid = 1,
					.tid = tid,
					.thread = intern(name),
					.activity = ACTIVITY_CPU,
					.state = SAMPLE_RUNNING };
	struct sample *sample = profile_add(profile, &labels, &at, 1, 0);

	profile_add_run(profile, sample, (struct run){ start, length, 1 });
	return sample;
}

static uint64_t selected(const struct profile *profile, struct tree_settings settings)
{
	struct tree *tree = tree_build(profile, &settings);
	uint64_t total = tree->total;

	tree_free(tree);
	return total;
}

static uint64_t between(const struct profile *profile, uint64_t from_s, uint64_t to_s)
{
	return selected(profile, (struct tree_settings){ .from_ns = from_s * NS_PER_S,
							 .to_ns = to_s * NS_PER_S });
}

static struct profile *through_a_file(const struct profile *profile)
{
	FILE *file = tmpfile();

	pprof_write(profile, NULL, NULL, file);
	assert_int_equal(fseek(file, 0, SEEK_SET), 0);

	struct profile *read = load_stream(file, "file", NULL);

	fclose(file);
	assert_non_null(read);
	return read;
}

static void assert_runs_are(const run_vec *runs, const uint32_t *threads, uint32_t length)
{
	for (uint32_t at = 0; at < length; at++)
		assert_int_equal(runs_count(runs, (struct period){ at, at + 1 }), threads[at]);
	for (size_t i = 1; i < runs->count; i++)
		assert_true(run_end(runs->at[i - 1]) <= runs->at[i].start);
}

static void runs_in_any_order_add_up_and_survive_a_file(UNUSED void **state)
{
	enum {
		LENGTH = 300
	};
	uint64_t seed = 1;

	for (int round = 0; round < 50; round++) {
		struct profile *profile = timed(1000, 30);
		uint32_t threads[LENGTH] = { 0 };

		for (int i = 0; i <= round; i++) {
			uint32_t start = unit_random(&seed) % (LENGTH - 20);
			uint32_t length = 1 + unit_random(&seed) % 20;

			add(profile, "work", 0, start, length);
			while (length--)
				threads[start + length]++;
		}

		struct profile *read = through_a_file(profile);

		assert_true(read->has_time);
		assert_int_equal(read->total, profile->total);
		assert_runs_are(&profile->samples.at[0]->runs, threads, LENGTH);
		assert_runs_are(&read->samples.at[0]->runs, threads, LENGTH);
		profile_free(read);
		profile_free(profile);
	}
}

static void periods_share_out_every_sample(UNUSED void **state)
{
	struct profile *profile = timed(1000, 4);

	add(profile, "first", 1, 0, 15);
	add(profile, "second", 1, 15, 25);
	assert_int_equal(between(profile, 0, 1), 10);
	assert_int_equal(between(profile, 1, 0), 30);
	assert_int_equal(selected(profile, (struct tree_settings){ .last_ns = NS_PER_S }), 10);
	assert_int_equal(selected(profile, (struct tree_settings){ .last_ns = 9 * NS_PER_S }), 40);

	struct profile *late =
		excerpt_of_period(profile, &(struct tree_settings){ .from_ns = 3 * NS_PER_S });

	assert_int_equal(late->samples.count, 1);
	assert_int_equal(late->collected_ns, 1003 * NS_PER_S);
	assert_int_equal(late->duration_ns, NS_PER_S);
	assert_int_equal(between(late, 0, 1), 10);
	profile_free(late);
	profile_free(profile);
}

static struct profile *merge_two(struct profile *first, struct profile *second)
{
	struct profile *merged = profile_new();

	profile_merge(merged, first, intern("a"));
	profile_merge(merged, second, intern("b"));
	profile_free(first);
	profile_free(second);
	return merged;
}

static void merging_keeps_what_was_side_by_side_and_closes_gaps(UNUSED void **state)
{
	/* The second is the earlier; by 1 s, and then by an hour. */
	for (uint64_t lead_s = 1; lead_s <= 3600; lead_s += 3599) {
		struct profile *first = timed(5000, 2), *second = timed(5000 - lead_s, 2);

		add(first, "late", 1, 0, 20);
		add(second, "early", 1, 0, 20);

		struct profile *merged = merge_two(first, second);

		assert_int_equal(merged->duration_ns, (lead_s == 1 ? 3 : 4) * NS_PER_S);
		assert_int_equal(between(merged, 0, 1), 10);
		assert_int_equal(between(merged, 1, 2), lead_s == 1 ? 20 : 10);
		assert_int_equal(merged->samples.at[0]->runs.at[0].start, lead_s == 1 ? 10 : 20);
		profile_free(merged);
	}
}

static void merging_with_a_file_without_time_has_none(UNUSED void **state)
{
	struct profile *first = timed(5000, 2), *second = timed(5000, 2);
	const struct sample *sample = add(first, "work", 1, 0, 20);

	profile_add(second, &sample->labels, sample->stack->at, 1, 7);

	struct profile *merged = merge_two(first, second);

	assert_false(merged->has_time);
	assert_int_equal(merged->total, 27);
	assert_int_equal(merged->samples.at[0]->runs.count, 0);
	profile_free(merged);
}

static void findings_keep_their_order_threads_and_times_in_a_file(UNUSED void **state)
{
	char text[] = "a\tb", evidence[] = "evidence", remedy[] = "remedy";
	struct finding_words words = { text, evidence, remedy };
	struct finding churn = finding_from_words(FINDING_CHURN, &words);
	struct finding deadlock = finding_from_words(FINDING_DEADLOCK, &words);
	struct profile *profile = timed(1000, 1);

	vec_push(&deadlock.tids, 7);
	vec_push(&deadlock.tids, 8);
	profile_add_finding(profile, 5, intern("java"), &churn);
	profile_add_finding(profile, 5, intern("java"), &deadlock);
	profile->duration_ns = 3 * NS_PER_S;
	profile_add_finding(profile, 5, intern("java"), &deadlock);

	struct profile *read = through_a_file(profile);
	const struct profile_finding *entry = read->findings.at;
	struct finding_words kept = finding_describe(&entry->finding);

	assert_int_equal(read->findings.count, 2);
	assert_int_equal(entry->finding.id, FINDING_DEADLOCK);
	assert_int_equal(entry->first_ns, NS_PER_S);
	assert_int_equal(entry->last_ns, 3 * NS_PER_S);
	assert_int_equal(entry->finding.tids.count, 2);
	assert_int_equal(entry->finding.tids.at[1], 8);
	assert_string_equal(kept.text, "a?b");
	assert_string_equal(kept.remedy, "remedy");
	finding_words_free(&kept);
	finding_free(&churn);
	finding_free(&deadlock);
	profile_free(read);
	profile_free(profile);
}

static size_t count_runs(const struct profile *profile)
{
	size_t count = 0;

	vec_each(sample, &profile->samples)
		count += (*sample)->runs.count;
	return count;
}

/* An hour of 300 new threads a second, beside one thread that lasts. */
static void a_live_profile_stays_flat_under_churn(UNUSED void **state)
{
	enum {
		SECONDS = 3600,
		STEP = 10,
		RATE = 300
	};
	struct profile *live = profile_new();
	pid_t tid = 100;

	for (uint32_t second = 0; second < SECONDS; second += STEP) {
		struct profile *later = timed(1000, second + STEP);

		add(later, "serve", 2, second * 10, STEP * 10);
		for (uint32_t i = 0; i < RATE * STEP; i++)
			add(later, i % 7 ? "handle" : "commit", tid++, second * 10 + i / 30, 1);
		profile_append(live, later);
		profile_free(later);
		assert_in_range(live->samples.count, 1, 25000);
		assert_in_range(count_runs(live), 1, 45000);
	}
	assert_int_equal(live->total, SECONDS * (RATE + 10));
	assert_int_equal(selected(live, (struct tree_settings){ .tid = 2 }), SECONDS * 10);
	assert_int_equal(between(live, SECONDS - 900, 0), 900 * (RATE + 10));
	assert_int_equal(between(live, 0, SECONDS - 1000), 0);

	struct profile *read = through_a_file(live);

	assert_int_equal(read->total, live->total);
	assert_int_equal(between(read, SECONDS - 900, 0), 900 * (RATE + 10));
	profile_free(read);
	profile_free(live);
}

static void ever_new_stacks_are_bounded_and_frequent_ones_stay(UNUSED void **state)
{
	enum {
		NAMES = 500
	};
	struct profile *live = profile_new();
	const struct location *names[NAMES];

	for (int i = 0; i < NAMES; i++)
		names[i] = location_of(i, &(struct frame){ .name = "rare" }, 1);
	for (uint32_t i = 0; i < NAMES; i++) {
		struct profile *later = timed(1000, i + 1);

		add(later, "frequent", 2, i * 10, 10);
		for (int j = 0; j < NAMES; j++) {
			const struct location *at[] = { names[i], names[j] };
			struct sample_labels labels = { .pid = 1, .tid = 10 + j };

			profile_add_run(later, profile_add(later, &labels, at, 2, 0),
					(struct run){ i * 10, 1, 1 });
		}
		profile_append(live, later);
		profile_free(later);
		assert_in_range(live->samples.count, 1, 65536);
	}
	assert_int_equal(live->total, NAMES * (NAMES + 10));
	assert_int_equal(selected(live, (struct tree_settings){ .tid = 2 }), NAMES * 10);
	assert_non_null(strstr(live->notes.at[0], "[other]"));
	profile_free(live);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runs_in_any_order_add_up_and_survive_a_file),
		cmocka_unit_test(periods_share_out_every_sample),
		cmocka_unit_test(merging_keeps_what_was_side_by_side_and_closes_gaps),
		cmocka_unit_test(merging_with_a_file_without_time_has_none),
		cmocka_unit_test(findings_keep_their_order_threads_and_times_in_a_file),
		cmocka_unit_test(a_live_profile_stays_flat_under_churn),
		cmocka_unit_test(ever_new_stacks_are_bounded_and_frequent_ones_stay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
