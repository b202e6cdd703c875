/* The lanes of a timeline, and the folding of thread names that they rest on. */
#include "unit.h"

#include "model/thread_name.h"
#include "model/timeline.h"
#include "util/clock.h"
#include "util/intern.h"

#define INTERVAL_NS (100 * NS_PER_MS)

enum {
	PID = 100,
};

static void add(struct profile *profile, const char *name, pid_t tid, enum activity activity,
		uint32_t start, uint32_t end)
{
	const struct location *at = location_of(0, &(struct frame){ .name = "work" }, 1);
	struct sample_labels labels = {
		.thread = intern(name), .pid = PID, .tid = tid, .activity = activity
	};

	profile->interval_ns = INTERVAL_NS;
	profile_add_run(profile, profile_add(profile, &labels, &at, 1, 0),
			(struct run){ start, end - start, 1 });
}

static struct timeline *timeline_of(const struct profile *profile)
{
	struct idle_rules *rules = idle_rules_new(NULL);
	struct timeline *timeline = timeline_new(profile, rules);

	idle_rules_free(rules);
	return timeline;
}

static void only_serial_numbers_fold(UNUSED void **state)
{
	char label[] = "http-nio-127.0.0.1-8080-exec-10";

	assert_int_equal(thread_name_key(label), thread_name_key("http-nio-127.0.0.1-8080-exec-7"));
	assert_int_not_equal(thread_name_key(label),
			     thread_name_key("http-nio-127.0.0.1-8443-exec-10"));
	assert_int_not_equal(thread_name_key("C1 CompilerThread0"),
			     thread_name_key("C2 CompilerThread0"));
	thread_name_merge(label, "http-nio-127.0.0.1-8080-exec-7");
	thread_name_merge(label, "http-nio-127.0.0.1-8080-exec-123");
	assert_string_equal(label, "http-nio-127.0.0.1-8080-exec-#");
}

static void lanes_fold_pools_and_put_work_first(UNUSED void **state)
{
	struct profile *profile = profile_new();

	add(profile, "app", PID, ACTIVITY_IDLE, 0, 50);
	add(profile, "app", PID + 1, ACTIVITY_WAIT, 0, 50);
	add(profile, "pool-1", PID + 2, ACTIVITY_IDLE, 0, 50);
	add(profile, "pool-2", PID + 3, ACTIVITY_LOCK, 20, 50);

	struct timeline *timeline = timeline_of(profile);
	const struct timeline_lane *lanes = timeline->lanes.at;

	assert_int_equal(timeline->lanes.count, 3);
	assert_string_equal(lanes[0].name, "pool-#");
	assert_true(lanes[0].threads == 2 && !lanes[0].tid);
	assert_true(lanes[1].tid == PID + 1 && lanes[2].main);
	assert_true(timeline->births_ns.count == 1 && *timeline->births_ns.at == 2 * NS_PER_S);
	timeline_free(timeline);
	profile_free(profile);
}

/* Fifteen minutes with a stray sample of work in each second, and one stall of two seconds. */
static void a_stall_stands_out_at_every_zoom(UNUSED void **state)
{
	const struct timeline_range stall = { 4003 * INTERVAL_NS, 4023 * INTERVAL_NS };
	struct profile *profile = profile_new();
	struct timeline_cell cells[900];

	for (uint32_t i = 0; i < 9000; i++) {
		bool busy = i % 10 == 6 || (i >= 4003 && i < 4023);

		add(profile, "app", PID,
		    !busy   ? ACTIVITY_IDLE
		    : i % 3 ? ACTIVITY_CPU
			    : ACTIVITY_QUEUED,
		    i, i + 1);
	}

	struct timeline *timeline = timeline_of(profile);

	for (uint64_t cell_ns = NS_PER_S; cell_ns <= 900 * NS_PER_S; cell_ns *= 2) {
		size_t count = 900 * NS_PER_S / cell_ns;

		timeline_cells(timeline, timeline->lanes.at, 0, cell_ns, cells, count);
		assert_true(cells[(stall.from_ns + NS_PER_S) / cell_ns].sustained);
		for (size_t i = 0; i < count; i++) {
			assert_true(activity_is_runnable(cells[i].activity));
			if ((i + 1) * cell_ns <= stall.from_ns || i * cell_ns >= stall.to_ns)
				assert_false(cells[i].sustained);
		}
	}

	struct timeline_range found =
		timeline_burst(timeline, timeline->lanes.at,
			       (struct timeline_range){ 390 * NS_PER_S, 420 * NS_PER_S });

	assert_memory_equal(&found, &stall, sizeof(stall));
	timeline_free(timeline);
	profile_free(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_serial_numbers_fold),
		cmocka_unit_test(lanes_fold_pools_and_put_work_first),
		cmocka_unit_test(a_stall_stands_out_at_every_zoom),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
