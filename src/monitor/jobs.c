#include "monitor/jobs.h"

#include <assert.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/file.h"
#include "util/thread.h"

/* A thread is stalled when so many checks in a row, this far apart, find that it has not moved. */
#define CHECK_NS (100 * NS_PER_MS)
#define STILL_CHECKS 3
/* Each failure to create a thread counts against a limit that the user may be looking into. */
#define RETRY_NS (60 * NS_PER_S)
/*
 * A stall costs the thread's whole context. So a subject that is slow rather than dead, and stalls
 * again soon after it came back, is left alone for a while, and twice as long each time.
 */
#define SHORTEST_REST_NS (10 * NS_PER_S)
#define LONGEST_REST_NS (640 * NS_PER_S)
#define CLOSING_NS (200 * NS_PER_MS)

enum {
	MOST_STALLED = 32,
	STACK_BYTES = 2 << 20,
};

struct list {
	struct job *first, *last;
};

/* One thread. */
struct runner {
	struct jobs *jobs;
	pthread_t thread;
	pid_t tid;
	struct job *job; /* that it is running, or NULL */
	uint64_t subject;
	bool left_behind;
};

/* A subject that has come back from a stall. */
struct rest {
	uint64_t subject;
	uint64_t length_ns, until_ns;
	bool in_force;
};

/* The lock guards the first group, and the runners. The rest is the collector's alone. */
struct jobs {
	pthread_mutex_t lock;
	pthread_cond_t posted;
	struct list waiting, background, finished;
	struct runner *runner; /* the one that takes jobs, or NULL */
	VEC(struct runner *) stalled;
	VEC(struct rest) rests;
	bool closing;

	struct jobs_options options;
	void *own_context; /* where there is no thread */
	uint64_t retry_ns;
	uint64_t posted_count, done_count; /* of jobs that are not in the background */
	size_t unfinished;
	uint64_t check_ns, cpu_ns;
	int still_checks;
	bool given_up;
};

static void push(struct list *list, struct job *job)
{
	job->next = NULL;
	*(list->first ? &list->last->next : &list->first) = job;
	list->last = job;
}

static struct job *pop(struct list *list)
{
	struct job *job = list->first;

	if (job)
		list->first = job->next;
	return job;
}

static struct job *next_job(struct jobs *jobs)
{
	return pop(&jobs->waiting) ?: pop(&jobs->background);
}

static void free_job(struct job *job)
{
	if (job->ops->release)
		job->ops->release(job);
	free(job);
}

static bool is_stalled(const struct jobs *jobs, uint64_t subject)
{
	vec_each(runner, &jobs->stalled)
		if (subject && (*runner)->subject == subject)
			return true;
	vec_each(rest, &jobs->rests)
		if (subject && rest->subject == subject && rest->in_force)
			return true;
	return false;
}

bool job_enter(struct job *job, uint64_t subject)
{
	struct runner *runner = job->runner;

	if (!runner)
		return true;
	pthread_mutex_lock(&runner->jobs->lock);

	/* One that was left behind has nobody to give its results to. */
	bool allowed = !runner->left_behind && !is_stalled(runner->jobs, subject);

	if (allowed)
		runner->subject = subject;
	pthread_mutex_unlock(&runner->jobs->lock);
	return allowed;
}

/* With the lock held, which it lets go of meanwhile. */
static void run_one(struct runner *runner, struct job *job, void *context)
{
	struct jobs *jobs = runner->jobs;

	if (!is_stalled(jobs, job->subject)) {
		runner->job = job;
		runner->subject = job->subject;
		job->runner = runner;
		pthread_mutex_unlock(&jobs->lock);
		job->ops->run(job, context);
		pthread_mutex_lock(&jobs->lock);
		job->ran = true;
	}
	if (runner->left_behind)
		return;
	runner->job = NULL;
	if (!jobs->finished.first && !jobs->closing)
		jobs->options.wake(jobs->options.wake_context);
	push(&jobs->finished, job);
}

static void *run_jobs(void *argument)
{
	struct runner *runner = argument;
	struct jobs *jobs = runner->jobs;
	void *context = jobs->options.open(jobs->options.setup);

	pthread_mutex_lock(&jobs->lock);
	runner->tid = gettid();
	while (!jobs->closing && !runner->left_behind) {
		struct job *job = next_job(jobs);

		if (job)
			run_one(runner, job, context);
		else
			pthread_cond_wait(&jobs->posted, &jobs->lock);
	}
	pthread_mutex_unlock(&jobs->lock);
	jobs->options.close(context);
	return NULL;
}

struct jobs *jobs_new(const struct jobs_options *options)
{
	struct jobs *jobs = xcalloc(1, sizeof(*jobs));

	pthread_mutex_init(&jobs->lock, NULL);
	pthread_cond_init(&jobs->posted, NULL);
	jobs->options = *options;
	return jobs;
}

void jobs_post(struct jobs *jobs, struct job *job)
{
	jobs->posted_count += !job->background;
	jobs->unfinished++;
	pthread_mutex_lock(&jobs->lock);
	push(job->background ? &jobs->background : &jobs->waiting, job);
	if (jobs->runner)
		pthread_cond_signal(&jobs->posted);
	pthread_mutex_unlock(&jobs->lock);
}

static void conclude(struct jobs *jobs, struct job *job, bool ran)
{
	assert(jobs->unfinished);
	jobs->unfinished--;
	jobs->done_count += !job->background;
	if (job->ops->done)
		job->ops->done(job, ran);
}

static void start_runner(struct jobs *jobs, uint64_t now_ns)
{
	if (jobs->options.threadless || now_ns < jobs->retry_ns ||
	    jobs_count_blocked(jobs) >= MOST_STALLED)
		return;

	struct runner *runner = xcalloc(1, sizeof(*runner));

	runner->jobs = jobs;
	if (!thread_start(&runner->thread, jobs->options.name, STACK_BYTES, run_jobs, runner)) {
		free(runner);
		jobs->retry_ns = now_ns + RETRY_NS;
		return;
	}
	pthread_mutex_lock(&jobs->lock);
	jobs->runner = runner;
	pthread_mutex_unlock(&jobs->lock);
	jobs->given_up = false;
}

/* Once something has stalled, the collector must not take the risk itself. */
static void do_without_runner(struct jobs *jobs)
{
	jobs->given_up = jobs->stalled.count;
	if (!jobs->given_up && !jobs->own_context)
		jobs->own_context = jobs->options.open(jobs->options.setup);
	for (struct job *job; (job = next_job(jobs));) {
		job->ran = !jobs->given_up;
		if (job->ran)
			job->ops->run(job, jobs->own_context);
		push(&jobs->finished, job);
	}
}

/* On a crowded machine a thread may wait long for a CPU, which is no stall. */
static bool is_runnable(pid_t tid)
{
	char status[128];
	const char *after_name =
		file_read(status, sizeof(status), "/proc/self/task/%d/stat", tid) > 0
			? strrchr(status, ')')
			: NULL;

	return !after_name || !strncmp(after_name, ") R", 3);
}

static void check_for_stall(struct jobs *jobs)
{
	struct runner *runner = jobs->runner;
	clockid_t clock;

	pthread_mutex_lock(&jobs->lock);

	struct job *job = runner->job;
	uint64_t cpu_ns = pthread_getcpuclockid(runner->thread, &clock) ? 0 : clock_read(clock);
	bool still = job && cpu_ns == jobs->cpu_ns && !is_runnable(runner->tid);

	jobs->cpu_ns = cpu_ns;
	jobs->still_checks = still ? jobs->still_checks + 1 : 0;

	bool stalled = still && jobs->still_checks == STILL_CHECKS;

	if (stalled) {
		runner->left_behind = true;
		vec_push(&jobs->stalled, runner);
		jobs->runner = NULL;
	}
	pthread_mutex_unlock(&jobs->lock);
	if (!stalled)
		return;
	error_debug("the %s thread is blocked, and is left behind", jobs->options.name);
	jobs->still_checks = 0;
	conclude(jobs, job, false);
}

static void free_runner(struct runner *runner)
{
	if (runner->job)
		free_job(runner->job);
	free(runner);
}

/* With the lock held. The first stall of a subject earns it no rest. */
static void start_rest(struct jobs *jobs, uint64_t subject, uint64_t now_ns)
{
	vec_each(rest, &jobs->rests) {
		if (rest->subject != subject)
			continue;
		rest->length_ns = MIN(MAX(2 * rest->length_ns, SHORTEST_REST_NS), LONGEST_REST_NS);
		rest->until_ns = now_ns + rest->length_ns;
		rest->in_force = true;
		return;
	}
	vec_push(&jobs->rests, (struct rest){ .subject = subject, .until_ns = now_ns });
}

static void end_rests(struct jobs *jobs, uint64_t now_ns)
{
	pthread_mutex_lock(&jobs->lock);
	for (size_t i = jobs->rests.count; i--;) {
		struct rest *rest = &jobs->rests.at[i];

		rest->in_force = now_ns < rest->until_ns;
		if (now_ns > rest->until_ns + LONGEST_REST_NS)
			*rest = jobs->rests.at[--jobs->rests.count];
	}
	pthread_mutex_unlock(&jobs->lock);
}

static void join_returned(struct jobs *jobs, uint64_t now_ns)
{
	for (size_t i = jobs->stalled.count; i--;) {
		struct runner *runner = jobs->stalled.at[i];

		if (pthread_tryjoin_np(runner->thread, NULL))
			continue;
		pthread_mutex_lock(&jobs->lock);
		jobs->stalled.at[i] = jobs->stalled.at[--jobs->stalled.count];
		start_rest(jobs, runner->subject, now_ns);
		pthread_mutex_unlock(&jobs->lock);
		free_runner(runner);
		jobs->given_up = false;
	}
}

void jobs_collect(struct jobs *jobs, uint64_t now_ns)
{
	join_returned(jobs, now_ns);
	end_rests(jobs, now_ns);
	if (!jobs->runner && jobs->unfinished)
		start_runner(jobs, now_ns);
	if (!jobs->runner && jobs->unfinished)
		do_without_runner(jobs);

	pthread_mutex_lock(&jobs->lock);
	struct list finished = jobs->finished;

	jobs->finished = (struct list){ 0 };
	pthread_mutex_unlock(&jobs->lock);

	for (struct job *job; (job = pop(&finished));) {
		conclude(jobs, job, job->ran);
		free_job(job);
	}
	if (jobs->runner && jobs->unfinished && now_ns >= jobs->check_ns) {
		jobs->check_ns = now_ns + CHECK_NS;
		/* A job that was done just now shows that the thread moves. */
		if (!finished.last)
			check_for_stall(jobs);
	}
}

uint64_t jobs_next_check(const struct jobs *jobs, uint64_t now_ns)
{
	if (!jobs->unfinished)
		return NEVER;
	if (!jobs->runner)
		return now_ns;
	return jobs->check_ns > now_ns ? jobs->check_ns : now_ns + CHECK_NS;
}

uint64_t jobs_mark(const struct jobs *jobs)
{
	return jobs->posted_count;
}

bool jobs_have_passed(const struct jobs *jobs, uint64_t mark)
{
	return jobs->done_count >= mark;
}

void jobs_list_stalled(struct jobs *jobs, subject_vec *subjects)
{
	vec_each(runner, &jobs->stalled)
		vec_push(subjects, (*runner)->subject);
	vec_each(rest, &jobs->rests)
		if (rest->in_force)
			vec_push(subjects, rest->subject);
}

size_t jobs_count_blocked(const struct jobs *jobs)
{
	return jobs->stalled.count;
}

bool jobs_have_given_up(const struct jobs *jobs)
{
	return jobs->given_up;
}

bool jobs_free(struct jobs *jobs)
{
	/* What a blocked thread may come back to has not leaked. */
	static VEC(struct jobs *) left_behind;
	struct timespec deadline = clock_timespec(clock_to_wall(clock_now() + CLOSING_NS));

	pthread_mutex_lock(&jobs->lock);
	jobs->closing = true;
	pthread_cond_signal(&jobs->posted);
	pthread_mutex_unlock(&jobs->lock);
	join_returned(jobs, 0);
	if ((jobs->runner && pthread_timedjoin_np(jobs->runner->thread, NULL, &deadline)) ||
	    jobs->stalled.count) {
		vec_push(&left_behind, jobs);
		return false;
	}
	for (struct job *job; (job = next_job(jobs) ?: pop(&jobs->finished));)
		free_job(job);
	if (jobs->own_context)
		jobs->options.close(jobs->own_context);
	vec_free(&jobs->stalled);
	vec_free(&jobs->rests);
	free(jobs->runner);
	free(jobs);
	return true;
}
