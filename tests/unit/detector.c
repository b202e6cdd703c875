#include "unit.h"

#include <stdio.h>

#include "model/detector.h"
#include "model/wait_graph.h"
#include "stacks.h"
#include "util/clock.h"
#include "util/intern.h"
#include "util/text.h"

#define S NS_PER_S

/* Threads are given ids from 100 times their process's, whose own id is the first of them. */
static struct scene {
	struct table table;
	struct detectors *detectors;
	struct thread threads[512];
	size_t count;
	struct parked_group parked; /* of the first process, unless its count is 0 */
	bool urgent;
} scene;

static int set_up(UNUSED void **state)
{
	scene = (struct scene){ .table = { .time_ns = 1000 * S,
					   .cpus = 2,
					   .reads_stacks = true,
					   .sight = SIGHT_LATENCY },
				.detectors = detectors_new() };
	return 0;
}

static int tear_down(UNUSED void **state)
{
	vec_each(process, &scene.table.processes)
		process_free(*process);
	vec_free(&scene.table.processes);
	detectors_free(scene.detectors);
	return 0;
}

static struct process *row(pid_t pid)
{
	struct process *process = table_find_pid(&scene.table, pid);

	if (!process) {
		process = xmalloc(sizeof(*process));
		process_init(process);
		process->service = process->id = process->pid = pid;
		process->alive = true;
		snprintf(process->comm, sizeof(process->comm), "p%d", pid / 100);
		vec_push(&scene.table.processes, process);
	}
	return process;
}

/* One that has been in its wait for so many seconds. */
static struct thread *waiter(pid_t tid, enum wait_kind kind, uint64_t seconds, const char *stack)
{
	struct thread *thread = &scene.threads[scene.count++];
	char name[16];

	snprintf(name, sizeof(name), "t%d", tid);
	row(tid / 100 * 100);
	*thread = (struct thread){ .tid = tid,
				   .name = intern(name),
				   .state = 'S',
				   .activity = wait_activity(kind),
				   .wait = { .kind = kind, .endless = true },
				   .stack = unit_stack(FRAME_NATIVE, stack),
				   .since_ns = scene.table.time_ns - seconds * S };
	return thread;
}

static struct thread *locker(pid_t tid, uint64_t lock, pid_t holder, uint64_t seconds)
{
	struct thread *thread = waiter(tid, WAIT_MUTEX, seconds, "take@a.c:7");

	thread->wait.id = lock;
	thread->wait.holder_tid = holder;
	thread->wait.holder_pid = holder / 100 * 100;
	return thread;
}

static struct thread *runner(pid_t tid, const char *stack)
{
	struct thread *thread = waiter(tid, WAIT_NONE, 0, stack);

	thread->activity = ACTIVITY_CPU;
	thread->state = 'R';
	thread->awake_ns = scene.table.time_ns;
	return thread;
}

static struct thread *towards(struct thread *thread, pid_t pid)
{
	thread->wait.peer_pids[thread->wait.peer_count++] = pid;
	thread->wait.all_peers = true;
	return thread;
}

static void list_threads(struct process *process)
{
	struct thread_list *list = thread_list_new();

	memset(process->activities, 0, sizeof(process->activities));
	for (struct thread *thread = scene.threads; thread < scene.threads + scene.count;
	     thread++) {
		if (thread->tid / 100 * 100 != process->pid)
			continue;
		thread->read_ns = scene.table.time_ns;
		thread_list_add(list, thread);
		process->activities[thread->activity]++;
	}
	if (scene.parked.count && process == scene.table.processes.at[0])
		thread_list_add_parked(list, &scene.parked);
	list->parked_ns = process->looked_ns = scene.table.time_ns;
	thread_list_finish(list);
	thread_list_release(process->thread_list);
	process->thread_list = list;
	process->threads = (int64_t)list->threads.count;
}

/* Of the gravest finding of a process; empty with none. */
static const char *words_of(pid_t pid, bool evidence)
{
	static char text[2048];
	const finding_vec *findings = &row(pid)->findings;

	if (!findings->count)
		return "";

	struct finding copy = finding_copy(findings->at);
	struct finding_words words = finding_describe_in_english(&copy);

	text_copy(text, sizeof(text), evidence ? words.evidence : words.text);
	finding_words_free(&words);
	finding_free(&copy);
	return text;
}

/* Looks so many times, a second apart. Returns the line of the first process. */
static const char *look(int times)
{
	while (times--) {
		scene.table.time_ns += S;
		vec_each(process, &scene.table.processes)
			list_threads(*process);
		scene.urgent = detectors_run(scene.detectors, &scene.table);
	}
	return words_of(100, false);
}

static void a_cycle_needs_a_second_reading(UNUSED void **state)
{
	locker(101, 1, 102, 60);
	locker(102, 2, 101, 40);
	for (pid_t tid = 103; tid < 109; tid++)
		locker(tid, 1, 102, 1);
	assert_string_equal(look(1), "");
	assert_true(scene.urgent);
	assert_string_equal(look(10),
			    "deadlock, hung 1.2m: t101 in take:7, t102 in take:7; 6 behind");
	assert_false(scene.urgent);
	assert_int_equal(row(100)->findings.count, 1);
	assert_int_equal(row(100)->findings.at->tids.count, 2);
	scene.count = 0;
	assert_string_equal(look(3), "");
}

static void a_cycle_of_pollers_must_last(UNUSED void **state)
{
	struct thread *poller = locker(101, 1, 102, 0);

	locker(102, 2, 101, 0);
	for (int i = 0; i < 3; i++, poller->sleeps += 200)
		assert_string_equal(look(1), "");
	assert_true(text_starts_with(look(1), "deadlock"));
}

static void cycles_that_are_not_sure_are_no_deadlock(UNUSED void **state)
{
	struct thread *busy = locker(101, 1, 102, 0);

	locker(102, 2, 101, 0);
	locker(201, 1, 202, 0)->wait.endless = false;
	locker(202, 2, 201, 0);
	locker(301, 1, 302, 0)->wait.probable = true;
	locker(302, 2, 301, 0);
	locker(401, 1, 402, 0);
	locker(402, 1, 401, 0);
	for (int i = 0; i < 12; i++, busy->sleeps += 5000) {
		look(1);
		vec_each(process, &scene.table.processes)
			vec_each(finding, &(*process)->findings)
				assert_int_not_equal(finding->id, FINDING_DEADLOCK);
	}
	assert_non_null(strstr(words_of(300, true), "not a sure deadlock"));
}

static void a_cycle_through_a_process_needs_all_its_threads(UNUSED void **state)
{
	towards(waiter(100, WAIT_CHILD, 1, "export@a.c:9"), 200);
	towards(waiter(200, WAIT_PIPE_WRITE, 1, "dump@b.c:3"), 100);
	waiter(101, WAIT_EVENTS, 1, "serve");
	assert_string_equal(look(3), "");
	scene.count--;
	assert_string_equal(look(2), "deadlock, hung 6.0s: p1 100 in export:9, p2 200 in dump:3");
	assert_int_equal(row(200)->findings.at->pids.count, 1);
	assert_int_equal(row(200)->findings.at->pids.at[0], 100);
}

static void an_orphan_names_the_parent(UNUSED void **state)
{
	struct thread *thread = locker(100, 1, 0, 4);

	thread->wait.holder_gone = true;
	thread->wait.forked_from = row(200)->pid;
	assert_string_equal(look(20), "waits 24s in take:7 for a mutex that a fork left behind");
	assert_non_null(strstr(words_of(100, true), "of the parent, p2 200"));
	assert_int_equal(row(100)->findings.count, 1);
}

static void a_convoy_is_followed_to_its_root(UNUSED void **state)
{
	for (pid_t tid = 101; tid < 104; tid++)
		locker(tid, 1, 110, 0);
	towards(waiter(110, WAIT_REPLY, 0, "ask@a.c:20"), 200);
	waiter(200, WAIT_SLEEP, 0, "nap@b.c:5");
	assert_string_equal(look(5), "");
	locker(104, 1, 110, 0);
	assert_string_equal(look(2), "");
	assert_string_equal(look(1), "4 queue for a mutex; p2 200 sleeps in nap:5");
	look(20);
	assert_int_equal(row(100)->findings.count, 1);
}

static void a_convoy_blames_no_thread_that_is_only_a_guess(UNUSED void **state)
{
	for (pid_t tid = 101; tid < 105; tid++)
		locker(tid, 1, 110, 5);
	towards(waiter(110, WAIT_REPLY, 0, "ask@a.c:20"), 200);
	waiter(200, WAIT_EVENTS, 0, "serve");
	waiter(201, WAIT_SLEEP, 0, "unrelated@b.c:5");
	assert_string_equal(look(1),
			    "4 queue for a mutex; its holder waits for a reply (p2 200) in ask:20");
	assert_int_equal(row(100)->findings.at->tids.count, 1);
}

static bool remedy_has(const char *part)
{
	struct finding_words words = finding_describe_in_english(row(100)->findings.at);
	bool has = strstr(words.remedy, part);

	finding_words_free(&words);
	return has;
}

static void only_an_idle_holder_is_told_that_it_forgot_its_lock(UNUSED void **state)
{
	struct thread *holder = waiter(110, WAIT_EVENTS, 5, "serve");

	for (pid_t tid = 101; tid < 105; tid++)
		locker(tid, 1, 110, 5);
	look(1);
	assert_true(remedy_has("without releasing"));

	/* As flock(1) does, while its command runs. */
	holder->wait.kind = WAIT_CHILD;
	assert_string_equal(look(1),
			    "4 queue for a mutex; its holder waits for a child to end in serve");
	assert_true(remedy_has("until that child ends"));

	holder->wait.kind = WAIT_REPLY;
	holder->activity = ACTIVITY_IO;
	towards(holder, 200);
	waiter(200, WAIT_EVENTS, 5, "loop");
	assert_string_equal(look(1), "4 queue for a mutex; p2 200 is idle in loop");
	assert_true(remedy_has("before that wait"));
}

static void a_queue_that_is_seldom_long_is_no_convoy(UNUSED void **state)
{
	runner(110, "work");
	for (int i = 0; i < 30; i++) {
		scene.count = 1;
		for (pid_t tid = 101; tid < (i % 3 ? 103 : 109); tid++)
			locker(tid, 1, 110, 0);
		assert_string_equal(look(1), "");
	}
}

static void one_waiter_needs_ten_seconds_behind_one_holder(UNUSED void **state)
{
	struct thread *thread = locker(101, 1, 102, 0);

	runner(102, "first@a.c:1");
	runner(103, "second@a.c:2");
	look(5);
	thread->wait.holder_tid = 103;
	look(10);
	assert_int_not_equal(row(100)->findings.at->id, FINDING_CONVOY);
	assert_string_equal(look(1), "1 waits for a mutex; its holder runs in second:2");
}

static void the_gil_is_summed_over_a_service(UNUSED void **state)
{
	for (pid_t pid = 100; pid <= 200; pid += 100) {
		runner(pid + 1, "price@a.c:4");
		for (pid_t tid = pid + 2; tid < pid + 5; tid++)
			locker(tid, 0, pid + 1, 0)->wait.kind = WAIT_GIL;
	}
	assert_string_equal(look(4), "");
	row(200)->service = 100;
	assert_string_equal(look(4), "6 queue for the GIL, 75% of their time; held in price:4");
}

static void only_threads_at_work_are_stuck(UNUSED void **state)
{
	waiter(101, WAIT_CONDITION, 99, "unknown");
	waiter(102, WAIT_SLEEP, 99, "unknown");
	waiter(103, WAIT_PIPE_READ, 99, "unknown");
	towards(waiter(104, WAIT_PIPE_WRITE, 99, "unknown"), 200);
	waiter(200, WAIT_TERMINAL, 99, "pager");
	waiter(105, WAIT_CONNECT, 0, "dial@a.c:3")->wait.peer = "10.0.0.7:25";
	assert_string_equal(look(9), "");
	assert_string_equal(look(1), "1 stuck 10s connecting to 10.0.0.7:25, in dial:3");
	waiter(106, WAIT_SLEEP, 20, "ap_process_request;nap@a.c:8");
	waiter(107, WAIT_SLEEP, 30, "ap_process_request;nap@a.c:8");
	assert_string_equal(look(1), "2 of 3 stuck 31s waiting for a sleep to end, in nap:8; 1 "
				     "waits for a connection to 10.0.0.7:25");
}

static void a_read_is_stuck_only_if_the_application_asked(UNUSED void **state)
{
	const char *stripped = "a+0x10@/srv/a;recv";

	for (pid_t tid = 101; tid < 106; tid++)
		waiter(tid, WAIT_REPLY, 99, "")->stack = unit_stack(
			FRAME_JAVA, "org.apache.activemq.Transport.run;java.net.Socket.read");
	for (pid_t tid = 201; tid < 204; tid++)
		waiter(tid, WAIT_REPLY, 99, stripped);
	assert_string_equal(look(1), "");
	assert_int_equal(row(200)->findings.count, 0);
	waiter(204, WAIT_REPLY, 99, stripped);
	waiter(106, WAIT_REPLY, 20, "ask@a.c:3;recv");
	assert_string_equal(look(1), "1 stuck 21s waiting for a reply, in ask:3");
	assert_int_equal(row(200)->findings.at->tids.count, 4);
}

static void a_peer_that_was_not_read_is_not_described(UNUSED void **state)
{
	struct thread *peer = waiter(200, WAIT_NONE, 99, "");

	peer->stack = NULL;
	towards(waiter(101, WAIT_REPLY, 20, "ask@a.c:3"), 200);
	look(1);
	assert_string_equal(
		words_of(100, true),
		"p1 100 waits for a reply (p2 200) in ask (a.c:3), and has for at least 21s.");
}

static void the_peers_threads_get_a_place_only_if_they_share_it(UNUSED void **state)
{
	towards(waiter(101, WAIT_REPLY, 20, "ask@a.c:3"), 200);

	struct thread *first = waiter(200, WAIT_CONDITION, 20, "query@b.c:5");
	struct thread *second = waiter(201, WAIT_CONDITION, 20, "query@b.c:5");

	look(1);
	assert_true(text_ends_with(words_of(100, true),
				   "2 threads waits for a condition in query (b.c:5)."));
	second->stack = unit_stack(FRAME_NATIVE, "purge@b.c:9");
	look(1);
	assert_true(text_ends_with(words_of(100, true), "2 threads waits for a condition."));

	first->activity = second->activity = ACTIVITY_STOPPED;
	assert_true(text_ends_with(look(1), "in ask:3; p2 200 is stopped"));
	assert_true(remedy_has("SIGCONT"));
}

static void state_d_is_stuck_after_three_seconds(UNUSED void **state)
{
	struct thread *thread = waiter(100, WAIT_FILE, 0, "flush");

	thread->state = 'D';
	thread->wait.call = "fsync";
	thread->wait.object = "/data/log";
	assert_string_equal(look(2), "");
	assert_string_equal(look(1), "1 stuck 3.0s in state D, fsync of log, in flush");
}

static void a_stall_is_one_handler_and_is_remembered(UNUSED void **state)
{
	struct thread *thread = runner(100, "aeMain");
	const char *busy[] = { "aeMain;readQuery;call;getCommand",
			       "aeMain;beforeSleep;flush;write" };

	for (int i = 0; i < 9; i++, thread->cpu_ns += S) {
		thread->stack = unit_stack(FRAME_NATIVE, busy[i % 2]);
		assert_string_equal(look(1), "");
	}
	for (int round = 0; round < 2; round++) {
		thread->activity = ACTIVITY_CPU;
		thread->awake_ns = scene.table.time_ns;
		thread->stack =
			unit_stack(FRAME_NATIVE, "aeMain;processCommand;call;keysCommand;match");
		for (int i = 0; i < 3; i++, thread->cpu_ns += S)
			look(1);
		thread->activity = ACTIVITY_IDLE;
		look(17);
	}
	assert_string_equal(look(0),
			    "event loop stalled 3.0s in keysCommand, 17s ago; 2 times in 40s");
	assert_string_equal(look(45), "");
}

static void a_child_that_a_handler_forked_has_no_loop(UNUSED void **state)
{
	struct thread *thread = runner(100, "aeMain;cron;saveInBackground;save;compress");

	waiter(200, WAIT_EVENTS, 1, "aeMain;epoll_wait");
	row(100)->service = row(100)->parent = 200;
	for (int i = 0; i < 9; i++, thread->cpu_ns += S)
		assert_string_equal(look(1), "");
}

static void starved_names_who_has_the_cpus_unless_it_is_a_quota(UNUSED void **state)
{
	struct thread *thread = runner(100, "work");
	struct quota *quota = &row(100)->quota;

	thread->activity = ACTIVITY_QUEUED;
	row(200)->cpu_percent = 180;
	for (int i = 0; i < 5; i++, thread->cpu_ns += S / 5, thread->queued_ns += 4 * S / 5)
		assert_string_equal(look(1), "");
	assert_string_equal(look(1), "waits for a CPU 80% of its time, behind p2 200");

	*quota = (struct quota){ "api.service", S / 50, S / 10, 9000, 0, 0, 0 };
	for (int i = 0; i < 5; i++, thread->cpu_ns += S / 5, thread->queued_ns += 4 * S / 5) {
		quota->periods += 10;
		quota->throttled_periods += 3;
		quota->read_ns = scene.table.time_ns;
		look(1);
	}
	assert_string_equal(look(0),
			    "throttled in 12 of 40 periods by a CPU quota of 20% (api.service)");
	assert_int_equal(row(100)->findings.count, 1);
}

static void goroutines_queue_and_leak_beside_other_findings(UNUSED void **state)
{
	finding_vec *findings = &row(100)->findings;

	findings_add(findings, finding_from_words(FINDING_CHURN, &(struct finding_words){ 0 }));
	scene.parked = (struct parked_group){
		.count = 100,
		.name = "goroutine",
		.activity = ACTIVITY_LOCK,
		.kind = WAIT_MUTEX,
		.wait_id = 1,
		.stack = unit_stack(FRAME_NATIVE, "main.pay@m.go:9"),
		.created_by = unit_stack(FRAME_NATIVE, "main.serve@m.go:4")->at[0]
	};
	for (int i = 0; i < 12; i++, scene.parked.count += 10)
		look(1);
	assert_string_equal(look(0), "210 queue for a mutex in main.pay:9");
	scene.parked.activity = ACTIVITY_WAIT;
	scene.parked.kind = WAIT_CHANNEL;
	assert_true(text_ends_with(look(3), "started in main.serve:4"));
	assert_int_equal(findings->count, 2);
	findings_remove(findings, FINDING_FROM_SPAWNS);
	assert_int_equal(findings->count, 1);
	assert_int_equal(findings->at->id, FINDING_LEAK);
}

static void one_goroutine_that_reads_is_a_listener(UNUSED void **state)
{
	row(100);
	scene.parked = (struct parked_group){
		.count = 1,
		.name = "goroutine",
		.activity = ACTIVITY_IO,
		.kind = WAIT_REPLY,
		.since_ns = scene.table.time_ns - 60 * S,
		.stack = unit_stack(FRAME_NATIVE, "main.follow@m.go:9"),
	};
	assert_string_equal(look(1), "");
	scene.parked.count = 4;
	assert_true(text_starts_with(look(1), "4 stuck"));
}

static void with_no_finding_it_says_what_it_could_not_check(UNUSED void **state)
{
	locker(100, 1, 0, 0);
	row(200)->unreadable = UNREADABLE_FILES;
	look(1);

	char *text = detectors_describe_checks(&scene.table, NULL);

	assert_string_equal(
		text,
		"No findings: 1 thread checked for hangs, starvation, leaks and limits. "
		"1 process cannot be read. 1 thread waits for a lock whose holder is not known.");
	free(text);
}

/* Whatever the edges, each chain ends at its root, and the roots account for every thread. */
static void random_graphs_are_consistent(UNUSED void **state)
{
	for (uint64_t seed = 0, round = 0; round < 200; round++) {
		scene.count = 0;
		for (pid_t tid = 100; tid < 500; tid += tid % 100 < 2 ? 1 : 98) {
			struct thread *thread =
				locker(tid, unit_random(&seed) % 9, 0, unit_random(&seed) % 20);
			pid_t pid = (pid_t)(100 + unit_random(&seed) % 5 * 100);

			thread->wait.kind = 1 + unit_random(&seed) % (WAIT_KIND_COUNT - 1);
			thread->activity = wait_activity(thread->wait.kind);
			thread->wait.holder_pid = unit_random(&seed) % 3 ? pid : 0;
			if (thread->wait.holder_pid)
				thread->wait.holder_tid = pid + (pid_t)(unit_random(&seed) % 3);
			else
				towards(thread, pid);
		}
		look(4);

		struct wait_graph *graph = wait_graph_new(&scene.table);
		size_t accounted = 0;

		vec_each(each, &graph->nodes) {
			const struct wait_node *node = *each;

			assert_ptr_equal(node->root, node->next ? node->next->root : node);
			assert_true(!node->deadlocked || node->next->deadlocked);
			accounted += node->in_cycle || !node->next ? node->behind + 1 : 0;
		}
		assert_int_equal(accounted, graph->nodes.count);
		wait_graph_free(graph);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_cycle_needs_a_second_reading),
		TEST(a_cycle_of_pollers_must_last),
		TEST(cycles_that_are_not_sure_are_no_deadlock),
		TEST(a_cycle_through_a_process_needs_all_its_threads),
		TEST(an_orphan_names_the_parent),
		TEST(a_convoy_is_followed_to_its_root),
		TEST(a_convoy_blames_no_thread_that_is_only_a_guess),
		TEST(a_queue_that_is_seldom_long_is_no_convoy),
		TEST(one_waiter_needs_ten_seconds_behind_one_holder),
		TEST(the_gil_is_summed_over_a_service),
		TEST(only_threads_at_work_are_stuck),
		TEST(the_peers_threads_get_a_place_only_if_they_share_it),
		TEST(only_an_idle_holder_is_told_that_it_forgot_its_lock),
		TEST(one_goroutine_that_reads_is_a_listener),
		TEST(a_read_is_stuck_only_if_the_application_asked),
		TEST(a_peer_that_was_not_read_is_not_described),
		TEST(state_d_is_stuck_after_three_seconds),
		TEST(a_stall_is_one_handler_and_is_remembered),
		TEST(a_child_that_a_handler_forked_has_no_loop),
		TEST(starved_names_who_has_the_cpus_unless_it_is_a_quota),
		TEST(goroutines_queue_and_leak_beside_other_findings),
		TEST(with_no_finding_it_says_what_it_could_not_check),
		TEST(random_graphs_are_consistent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
