/* The queue of jobs that may block. Its clock is the test's, so nothing here waits for time. */
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "monitor/jobs.h"
#include "unit.h"
#include "util/clock.h"

enum {
	SICK = 1,
	HEALTHY,
};

static sem_t mount, entered;
static atomic_int contexts;
static atomic_bool spinning;
static uint64_t now_ns;
static int ran[HEALTHY + 1], not_run[HEALTHY + 1];

static void *open_context(UNUSED void *setup)
{
	contexts++;
	return &contexts;
}

static void close_context(UNUSED void *context)
{
	contexts--;
}

static void wake(UNUSED void *context)
{
}

static void run(struct job *job, UNUSED void *context)
{
	while (spinning)
		continue;
	sem_post(&entered);
	if (job->subject == SICK)
		sem_wait(&mount);
}

static void done(struct job *job, bool has_run)
{
	(has_run ? ran : not_run)[job->subject]++;
}

static void post(struct jobs *jobs, uint64_t subject)
{
	static const struct job_ops ops = { run, done, NULL };

	jobs_post(jobs,
		  xmemdup(&(struct job){ .ops = &ops, .subject = subject }, sizeof(struct job)));
}

static size_t count_stalled(struct jobs *jobs)
{
	subject_vec subjects = { 0 };

	jobs_list_stalled(jobs, &subjects);
	free(subjects.at);
	return subjects.count;
}

static void turn(struct jobs *jobs)
{
	jobs_collect(jobs, now_ns += 20 * NS_PER_MS);
	sched_yield();
}

static void finish(struct jobs *jobs)
{
	while (!jobs_have_passed(jobs, jobs_mark(jobs)))
		turn(jobs);
}

static struct jobs *new_jobs(void)
{
	sem_init(&mount, 0, 0);
	sem_init(&entered, 0, 0);
	ran[SICK] = ran[HEALTHY] = not_run[SICK] = not_run[HEALTHY] = 0;
	return jobs_new(&(struct jobs_options){
		.name = "test", .open = open_context, .close = close_context, .wake = wake });
}

static void one_subject_blocks_one_thread_and_the_rest_go_on(UNUSED void **state)
{
	struct jobs *jobs = new_jobs();

	post(jobs, HEALTHY);
	finish(jobs);
	for (int i = 0; i < 3; i++) {
		post(jobs, SICK);
		post(jobs, HEALTHY);
	}
	finish(jobs);
	assert_true(ran[HEALTHY] == 4 && not_run[SICK] == 3 && !ran[SICK]);
	assert_int_equal(count_stalled(jobs), 1);
	assert_int_equal(contexts, 2);

	sem_post(&mount);
	while (count_stalled(jobs))
		turn(jobs);
	assert_int_equal(contexts, 1);
	sem_post(&mount);
	post(jobs, SICK);
	finish(jobs);
	assert_int_equal(ran[SICK], 1);
	jobs_free(jobs);
}

static void a_subject_that_stalls_twice_is_left_alone_for_a_while(UNUSED void **state)
{
	struct jobs *jobs = new_jobs();

	for (int round = 0; round < 2; round++) {
		post(jobs, SICK);
		jobs_collect(jobs, now_ns);
		sem_wait(&entered);
		finish(jobs);
		sem_post(&mount);
		while (jobs_count_blocked(jobs))
			jobs_collect(jobs, now_ns);
		assert_int_equal(count_stalled(jobs), round);
	}
	jobs_collect(jobs, now_ns += 11 * NS_PER_S);
	assert_int_equal(count_stalled(jobs), 0);
	jobs_free(jobs);
}

static void a_busy_thread_is_not_stalled(UNUSED void **state)
{
	struct jobs *jobs = new_jobs();

	spinning = true;
	post(jobs, HEALTHY);
	for (int i = 0; i < 50; i++)
		turn(jobs);
	spinning = false;
	finish(jobs);
	assert_true(ran[HEALTHY] == 1 && !not_run[HEALTHY]);
	jobs_free(jobs);
}

static void closing_does_not_wait_for_a_blocked_thread(UNUSED void **state)
{
	struct jobs *jobs = new_jobs();

	post(jobs, SICK);
	finish(jobs);
	assert_false(jobs_free(jobs));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_subject_blocks_one_thread_and_the_rest_go_on),
		cmocka_unit_test(a_subject_that_stalls_twice_is_left_alone_for_a_while),
		cmocka_unit_test(a_busy_thread_is_not_stalled),
		cmocka_unit_test(closing_does_not_wait_for_a_blocked_thread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
