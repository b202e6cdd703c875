/* Findings at their thresholds, over time that is made up. */
#include "model/diagnosis.h"

#include <string.h>

#include "unit.h"
#include "util/clock.h"

static const struct machine_limits machine = { 100, 100000, 32768, 65530, false };

struct scene {
	struct table table;
	struct process process;
	struct site *site;
	struct finding_words words; /* the latest that were asked for */
};

static int set_scene(void **state)
{
	struct scene *scene = xcalloc(1, sizeof(*scene));

	scene->table = (struct table){ .window_ns = 60 * NS_PER_S, .interval_ns = NS_PER_S };
	process_init(&scene->process);
	scene->process.alive = true;
	scene->site = xcalloc(1, sizeof(*scene->site));
	vec_push(&scene->process.sites, scene->site);
	*state = scene;
	return 0;
}

static int clear_scene(void **state)
{
	struct scene *scene = *state;

	process_release(&scene->process);
	finding_words_free(&scene->words);
	vec_free(&scene->table.processes);
	free(scene);
	return 0;
}

static const struct finding_words *words_of(struct scene *scene, const struct finding *finding)
{
	finding_words_free(&scene->words);
	scene->words = finding_describe_in_english(finding);
	return &scene->words;
}

/* One refresh later with so many threads. Returns the gravest finding's line, or "". */
static const char *refresh(struct scene *scene, int64_t threads)
{
	struct process *process = &scene->process;

	scene->table.time_ns += scene->table.interval_ns;
	process->threads = process->usage.threads = process->usage.user_tasks = threads;
	process->limit = limit_nearest(&process->usage, &machine);
	scene->site->alive = threads - 1;
	diagnosis_update(process, &(struct circumstances){ &scene->table, &machine, true });
	return process->findings.count ? words_of(scene, process->findings.at)->text : "";
}

static void leak_needs_ten_seconds_and_fifty_threads(void **state)
{
	for (int second = 0; second < 10; second++)
		assert_string_equal(refresh(*state, 1 + 5 * second), "");
	assert_string_equal(refresh(*state, 50), "");
	assert_string_equal(refresh(*state, 56), "threads pile up: 55 more in 11s");
	assert_string_not_equal(refresh(*state, 56), "");
	assert_string_equal(refresh(*state, 2), "");
}

static void leak_in_bursts_is_found_and_expires(void **state)
{
	const char *line = "";

	for (int second = 0; second < 40; second++)
		line = refresh(*state, 1 + second / 5 * 20);
	assert_string_not_equal(line, "");
	for (int second = 0; second < 70; second++)
		line = refresh(*state, 141);
	assert_string_equal(line, "");
}

static void slow_leak_needs_ten_minutes(void **state)
{
	for (int second = 0; second < 590; second++)
		assert_string_equal(refresh(*state, 2 + second / 40), "");
	for (int second = 590; second < 700; second++)
		refresh(*state, 2 + second / 40);
	assert_non_null(strstr(refresh(*state, 19), "threads pile up"));
}

static void pools_and_swings_are_no_leak(void **state)
{
	uint64_t seed = 1;

	/* A pool that starts over 5 s, beside a few threads that come and go. */
	for (int second = 0; second < 4000; second++) {
		int pool = 40 * MIN(MAX(second - 20, 0), 5);

		assert_string_equal(refresh(*state, 1 + pool + unit_random(&seed) % 3), "");
	}
	clear_scene(state);
	set_scene(state);
	for (int second = 0; second < 20000; second++)
		assert_string_equal(refresh(*state, 1 + unit_random(&seed) % 300), "");
}

static void a_pool_that_filled_slowly_is_soon_no_leak(void **state)
{
	for (int second = 0; second <= 20; second++)
		refresh(*state, 1 + 5 * second);
	for (int second = 0; second < 10; second++)
		refresh(*state, 101);
	assert_string_equal(refresh(*state, 101), "");
}

static void a_leak_names_the_limit_that_refuses_it(void **state)
{
	struct scene *scene = *state;

	for (int second = 0; second <= 20; second++)
		refresh(scene, 1 + 5 * second);
	scene->process.recent.failed = 1;
	scene->process.diagnosis->refused = (struct limit){ LIMIT_ADDRESS_SPACE, 9, 10, NULL, -1 };
	refresh(scene, 101);

	const char *evidence = words_of(scene, &scene->process.findings.at[1])->evidence;

	assert_non_null(strstr(evidence, "already fail"));
	assert_null(strstr(evidence, "left"));
}

static void new_executors_are_told_from_one_busy_pool(void **state)
{
	struct scene *scene = *state;

	scene->site->stack = &(struct stack){ 0 };
	scene->site->recent.short_lived = scene->process.recent.short_lived = 1000;
	scene->process.recent_ns = 60 * NS_PER_S;
	scene->site->thread_name = "pool-1-thread-#";
	assert_null(strstr(refresh(scene, 1), "executors"));
	scene->site->thread_name = "pool-#-thread-1";
	assert_non_null(strstr(refresh(scene, 1), "new executors"));
}

static void near_limit_tells_the_time_left(void **state)
{
	struct scene *scene = *state;

	scene->process.usage.nproc_max = 50;
	for (int threads = 30; threads < 40; threads += 2)
		assert_string_equal(refresh(scene, threads), "");
	assert_string_equal(refresh(scene, 40),
			    "40 of 50 tasks (RLIMIT_NPROC) in use, full in about 5.0s");
}

static void churn_and_slowness_have_thresholds(void **state)
{
	struct scene *scene = *state;
	struct tally *recent = &scene->process.recent;

	scene->process.recent_ns = 60 * NS_PER_S;
	*recent = (struct tally){ .short_lived = 999 };
	assert_string_equal(refresh(scene, 1), "");
	recent->short_lived++;
	assert_string_equal(refresh(scene, 1), "1,000 short-lived threads a minute");
	*recent = (struct tally){ .timed = 501, .slow = 5, .slow_lock_ns = 2, .slow_cpu_ns = 1 };
	assert_string_equal(refresh(scene, 1), "");
	recent->timed--;
	assert_string_equal(refresh(scene, 1),
			    "5 of 500 creations took over 1 ms, mostly waiting for a lock");
	recent->slow = recent->timed = 4;
	assert_string_equal(refresh(scene, 1), "");
}

static void go_has_thirteen_minutes_at_twelve_threads_a_second(void **state)
{
	struct scene *scene = *state;

	scene->process.usage.runtime_threads_max = 10000;
	scene->process.usage.nproc_max = 60000;
	for (int second = 0; second <= 30; second++)
		refresh(scene, 5 + 25 * second / 2);
	assert_non_null(
		strstr(scene->words.evidence,
		       "380 of 10,000 threads (Go's own limit), and at this rate has about 13m"));
}

static const char *remedy_at(struct scene *scene, double own_percent, double others_percent)
{
	vec_each(process, &scene->table.processes)
		(*process)->cpu_percent =
			*process == &scene->process ? own_percent : others_percent;
	refresh(scene, 1);
	return scene->words.remedy;
}

static void slow_cpu_blames_whoever_has_the_cpus(void **state)
{
	struct scene *scene = *state;
	static struct process others[24];

	scene->table.cpus = 2;
	scene->process.recent = (struct tally){ .timed = 9, .slow = 9, .slow_cpu_ns = 1 };
	vec_push(&scene->table.processes, &scene->process);
	for (int i = 0; i < (int)ARRAY_SIZE(others); i++) {
		others[i] = (struct process){ .pid = 100 + i,
					      .alive = true,
					      .comm = { (char)('a' + i) } };
		vec_push(&scene->table.processes, &others[i]);
	}
	assert_non_null(strstr(remedy_at(scene, 150, 2), "Run fewer"));
	assert_non_null(strstr(remedy_at(scene, 5, 0), "Find what has the CPUs"));
	assert_non_null(strstr(scene->words.evidence, "used only 5% of 200%"));
	/* It is the heaviest, but one of many. */
	assert_non_null(strstr(remedy_at(scene, 5, 4), "Find what has the CPUs"));
	assert_non_null(strstr(remedy_at(scene, 9, 7), "Limit or move"));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		strcpy(others[i].comm, "cc1");
	assert_non_null(strstr(remedy_at(scene, 5, 8), "Limit or move cc1 (24 processes)"));
	assert_non_null(strstr(scene->words.evidence, "cc1 (24 processes) 192%"));
}

static void a_finding_keeps_its_words_when_the_process_has_gone(void **state)
{
	struct scene *scene = *state;

	scene->site->stack = &(struct stack){ 0 };
	scene->site->thread_name = "worker";
	scene->site->recent.short_lived = scene->process.recent.short_lived = 1000;
	scene->process.recent_ns = 60 * NS_PER_S;
	refresh(scene, 1);

	struct finding copy = finding_copy(scene->process.findings.at);

	clear_scene(state);
	set_scene(state);
	assert_non_null(strstr(words_of(*state, &copy)->evidence, "named \"worker\""));
	finding_free(&copy);
}

static void each_limit_is_blamed_only_when_full(UNUSED void **state)
{
	struct usage usage = usage_unknown;
	struct machine_limits full = machine;

	usage.map_count = 60000;
	assert_int_equal(limit_refusing(&usage, &machine, -1).kind, LIMIT_NONE);
	usage.map_count = 65529;
	assert_int_equal(limit_refusing(&usage, &machine, -1).kind, LIMIT_MAP_COUNT);
	full.tasks = 32500;
	assert_int_equal(limit_refusing(&usage_unknown, &full, -1).kind, LIMIT_PID_MAX);
	full.threads_max = 32500;
	assert_int_equal(limit_refusing(&usage_unknown, &full, -1).kind, LIMIT_THREADS_MAX);
}

#define IN_SCENE(test) cmocka_unit_test_setup_teardown(test, set_scene, clear_scene)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCENE(leak_needs_ten_seconds_and_fifty_threads),
		IN_SCENE(leak_in_bursts_is_found_and_expires),
		IN_SCENE(slow_leak_needs_ten_minutes),
		IN_SCENE(pools_and_swings_are_no_leak),
		IN_SCENE(a_pool_that_filled_slowly_is_soon_no_leak),
		IN_SCENE(a_leak_names_the_limit_that_refuses_it),
		IN_SCENE(new_executors_are_told_from_one_busy_pool),
		IN_SCENE(near_limit_tells_the_time_left),
		IN_SCENE(churn_and_slowness_have_thresholds),
		IN_SCENE(go_has_thirteen_minutes_at_twelve_threads_a_second),
		IN_SCENE(slow_cpu_blames_whoever_has_the_cpus),
		IN_SCENE(a_finding_keeps_its_words_when_the_process_has_gone),
		cmocka_unit_test(each_limit_is_blamed_only_when_full),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
