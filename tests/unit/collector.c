/* The collector, on a fake probe, reader and clock. */
#include "fake_machine.h"

enum {
	PID = 5000000,
	OTHER = 5000100,
};

static const struct process *row_of(pid_t pid)
{
	const struct process *process = table_find_pid(fake.snapshot, pid);

	assert_non_null(process);
	return process;
}

static bool has_finding(pid_t pid, enum finding_id id)
{
	vec_each(finding, &row_of(pid)->findings)
		if (finding->id == id)
			return true;
	return false;
}

static void spawn(struct fake_process *process, uint64_t count)
{
	process->activity.tally.spawned += count;
	process->facts.tasks += count;
}

static void send(const struct fake_process *process, enum abi_record_kind kind)
{
	vec_push(&fake.ring,
		 (struct abi_life_record){ .head = { .process = process->facts.key, .kind = kind },
					   .image = process->facts.image,
					   .execs = process->facts.execs });
}

static struct wait mutex_held_by(pid_t tid)
{
	return (struct wait){
		.kind = WAIT_MUTEX, .id = tid, .endless = true, .holder_pid = PID, .holder_tid = tid
	};
}

static void rates_are_of_one_interval_and_a_snapshot_never_changes(UNUSED void **state)
{
	struct fake_process *process = fake_add(PID, "server");

	fake_start();
	spawn(process, 30);
	process->facts.forked = 7;
	fake_run(NS_PER_S);

	const struct table *first = table_hold(fake.snapshot);

	fake_run(NS_PER_S);
	assert_true(table_find_pid(first, PID)->spawn_rate == 30);
	assert_true(table_find_pid(first, PID)->fork_rate == 7 && first->fork_rate == 7);
	assert_true(row_of(PID)->spawn_rate == 0 && row_of(PID)->fork_rate == 0);
	assert_int_equal(row_of(PID)->total.spawned, 30);
	assert_int_equal(fake.snapshot->time_ns - first->time_ns, NS_PER_S);
	table_release(first);
}

static void counts_leave_the_window_and_a_reset_forgets_them(UNUSED void **state)
{
	struct fake_process *process = fake_add(PID, "server");

	fake_start();
	spawn(process, 3);
	fake_run(62 * NS_PER_S);
	assert_int_equal(row_of(PID)->recent.spawned, 0);
	assert_int_equal(row_of(PID)->total.spawned, 3);
	collector_reset(fake.collector);
	fake_run(NS_PER_S / 2);
	spawn(process, 2);
	fake_run(NS_PER_S);
	assert_int_equal(row_of(PID)->total.spawned, 2);
}

static void a_reused_pid_is_another_process(UNUSED void **state)
{
	struct fake_process *first = fake_add(PID, "first");

	fake_start();
	spawn(first, 5);
	fake_run(NS_PER_S);
	first->gone = true;
	send(first, ABI_EXIT);
	fake_add(PID, "second");
	fake_run(NS_PER_S);
	assert_int_equal(fake.snapshot->processes.count, 2);
	assert_string_equal(row_of(PID)->comm, "second");
	assert_int_equal(row_of(PID)->total.spawned, 0);
	fake_run(61 * NS_PER_S);
	assert_int_equal(fake.snapshot->processes.count, 1);
}

static void the_end_of_the_scope_is_told_without_waiting_for_a_refresh(UNUSED void **state)
{
	struct fake_process *process = fake_add(PID, "job");

	fake.options.scope = (struct scope){ .pids = &(pid_t){ PID }, .pid_count = 1 };
	fake.options.refresh_ns = 3600 * NS_PER_S;
	fake_start();
	process->gone = true;
	send(process, ABI_EXIT);
	fake_run(100 * NS_PER_MS);
	assert_true(fake.news & SOURCE_ENDED && fake.snapshot->ended && !row_of(PID)->alive);
}

static void a_failed_listing_ends_no_process_and_says_so_while_it_lasts(UNUSED void **state)
{
	fake_add(PID, "server");
	fake_start();
	fake.listing_fails = true;
	fake_run(5 * NS_PER_S);
	assert_true(row_of(PID)->alive);
	assert_non_null(strstr(fake.snapshot->notices.at[0], "could not be listed"));
	fake.listing_fails = false;
	fake_run(NS_PER_S);
	assert_int_equal(fake.snapshot->notices.count, 0);
}

static void an_exec_whose_record_was_lost_is_repaired_once(UNUSED void **state)
{
	struct fake_process *process = fake_add(PID, "sh");

	fake_start();
	fake_run(5 * NS_PER_S);

	int before = process->inspections;

	process->facts.execs++;
	fake_run(5 * NS_PER_S);
	assert_true(process->inspections > before);
	before = process->inspections;
	fake_run(5 * NS_PER_S);
	assert_int_equal(process->inspections, before);
}

static void workers_belong_to_the_service_of_their_master(UNUSED void **state)
{
	fake_add(PID, "nginx");
	fake_add(PID + 1, "nginx")->facts.parent = PID;
	fake_add(PID + 2, "nginx")->facts.parent = PID + 1;
	fake_add(OTHER, "sh")->facts.parent = PID;
	fake_start();
	assert_int_equal(row_of(PID + 2)->service, row_of(PID)->id);
	assert_int_equal(row_of(OTHER)->service, row_of(OTHER)->id);
}

static void findings_do_not_wait_for_a_long_refresh_interval(UNUSED void **state)
{
	struct fake_process *locked = fake_add(PID, "locked"),
			    *leaking = fake_add(OTHER, "leaking");

	fake_add_thread(locked, PID, "pay", mutex_held_by(PID + 1));
	fake_add_thread(locked, PID + 1, "ship", mutex_held_by(PID));
	fake.options.refresh_ns = 3600 * NS_PER_S;
	fake_start();
	fake_run(3 * NS_PER_S);
	assert_true(has_finding(PID, FINDING_DEADLOCK));
	for (int i = 0; i < 50; i++) {
		spawn(leaking, 12);
		fake_run(NS_PER_S);
	}
	assert_true(has_finding(OTHER, FINDING_LEAK));
	assert_false(fake.news & SOURCE_REFRESHED);
}

static void a_wait_is_dated_from_before_the_watch_and_anew_when_it_moves(UNUSED void **state)
{
	struct fake_thread *thread = fake_add_thread(fake_add(PID, "client"), PID, "fetch",
						     (struct wait){ .kind = WAIT_REPLY });
	uint64_t began_ns = thread->listed.ran_ns -= 600 * NS_PER_S;

	fake_start();
	fake_run(NS_PER_S);
	assert_int_equal(row_of(PID)->stuck.count, 1);
	assert_int_equal(row_of(PID)->stuck.since_ns, began_ns);
	assert_true(has_finding(PID, FINDING_STUCK));

	/* It is in the same call at every look, but that is another reply each time. */
	for (int i = 0; i < 120; i++) {
		thread->listed.switches++;
		thread->listed.sleeps++;
		thread->listed.ran_ns = fake.now_ns;
		fake_run(NS_PER_S / 4);
	}
	assert_int_equal(row_of(PID)->stuck.count, 0);
	assert_int_equal(row_of(PID)->findings.count, 0);
}

static void a_thread_that_polls_for_a_lock_stays_in_one_wait(UNUSED void **state)
{
	struct fake_process *process = fake_add(PID, "jvm");

	fake_add_thread(process, PID, "hold", (struct wait){ .kind = WAIT_SLEEP });

	struct fake_thread *poller = fake_add_thread(process, PID + 1, "enter", mutex_held_by(PID));
	uint64_t began_ns = fake.now_ns;

	fake_start();
	for (int i = 0; i < 5; i++) {
		poller->listed.switches++;
		poller->listed.sleeps++;
		poller->listed.cpu_ns += 20 * NS_PER_US;
		poller->listed.ran_ns = fake.now_ns;
		fake_run(NS_PER_S);
	}
	assert_int_equal(thread_list_find(row_of(PID)->thread_list, PID + 1)->since_ns, began_ns);
}

static struct profile *finish_recording(void)
{
	collector_settle_recording(fake.collector);
	fake_run(NS_PER_S);
	assert_true(collector_is_settled(fake.collector));
	return collector_take_recording(fake.collector);
}

static void a_recording_has_one_sample_an_interval_and_a_sleeper_is_one_run(UNUSED void **state)
{
	fake_add_thread(fake_add(PID, "sleeper"), PID, "nap", (struct wait){ .kind = WAIT_SLEEP });
	fake_start();
	assert_true(collector_record(fake.collector, &(struct focus){ 0 }, 2 * NS_PER_S, NULL));
	fake_run(3 * NS_PER_S);
	assert_true(fake.news & SOURCE_RECORDED);

	struct profile *profile = finish_recording();

	assert_int_equal(profile->total, 20);
	assert_int_equal(profile->duration_ns, 2 * NS_PER_S);
	assert_int_equal(profile->samples.count, 1);
	assert_int_equal(profile->samples.at[0]->runs.count, 1);
	profile_free(profile);
}

static void threads_that_could_not_be_listed_count_as_dropped(UNUSED void **state)
{
	struct fake_process *process = fake_add(PID, "hidden");

	fake_add_thread(process, PID, "nap", (struct wait){ .kind = WAIT_SLEEP });
	fake_add_thread(process, PID + 1, "nap", (struct wait){ .kind = WAIT_SLEEP });
	fake_start();
	collector_record(fake.collector, &(struct focus){ 0 }, 2 * NS_PER_S, NULL);
	fake_run(NS_PER_S - 1);
	process->hides_threads = true;
	fake_run(2 * NS_PER_S);

	struct profile *profile = finish_recording();

	assert_int_equal(profile->total, 20);
	assert_int_equal(profile->dropped, 20);
	profile_free(profile);
}

static void live_samples_are_handed_over_once(UNUSED void **state)
{
	struct profile *whole = profile_new();

	fake_add_thread(fake_add(PID, "sleeper"), PID, "nap", (struct wait){ .kind = WAIT_SLEEP });
	fake_start();
	collector_sample(fake.collector, &(struct focus){ .process_id = row_of(PID)->id }, NULL);
	for (int i = 0; i < 3; i++) {
		fake_run(NS_PER_S - !i);

		struct profile *later = collector_take_samples(fake.collector);

		assert_int_equal(later->total, 10);
		profile_append(whole, later);
		profile_free(later);
	}
	assert_int_equal(whole->total, 30);
	assert_int_equal(whole->samples.at[0]->runs.count, 1);
	profile_free(whole);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, fake_set_up, fake_tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(rates_are_of_one_interval_and_a_snapshot_never_changes),
		TEST(counts_leave_the_window_and_a_reset_forgets_them),
		TEST(a_reused_pid_is_another_process),
		TEST(the_end_of_the_scope_is_told_without_waiting_for_a_refresh),
		TEST(a_failed_listing_ends_no_process_and_says_so_while_it_lasts),
		TEST(an_exec_whose_record_was_lost_is_repaired_once),
		TEST(workers_belong_to_the_service_of_their_master),
		TEST(findings_do_not_wait_for_a_long_refresh_interval),
		TEST(a_wait_is_dated_from_before_the_watch_and_anew_when_it_moves),
		TEST(a_thread_that_polls_for_a_lock_stays_in_one_wait),
		TEST(a_recording_has_one_sample_an_interval_and_a_sleeper_is_one_run),
		TEST(threads_that_could_not_be_listed_count_as_dropped),
		TEST(live_samples_are_handed_over_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
