#include "ui/worker.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/thread.h"

enum {
	EXPENDABLE_WAIT_MS = 200,
	STACK_BYTES = 8 << 20, /* as much as the same work has on the main thread */
};

struct worker {
	pthread_t thread;
	int fd;
	pthread_mutex_t mutex; /* for all below, and for each job's `next` and `done` */
	pthread_cond_t wake;
	struct job *jobs; /* oldest first; only the screen's thread changes the list */
	bool stopping;
};

struct worker *worker_new(void)
{
	struct worker *worker = xmalloc(sizeof(*worker));

	*worker = (struct worker){ .fd = -1,
				   .mutex = PTHREAD_MUTEX_INITIALIZER,
				   .wake = PTHREAD_COND_INITIALIZER };
	return worker;
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	pthread_mutex_lock(&worker->mutex);
	while (!worker->stopping) {
		struct job *job = worker->jobs;

		while (job && job->done)
			job = job->next;
		if (!job) {
			pthread_cond_wait(&worker->wake, &worker->mutex);
			continue;
		}
		pthread_mutex_unlock(&worker->mutex);
		job->run(job);
		pthread_mutex_lock(&worker->mutex);
		job->done = true;
		eventfd_write(worker->fd, 1);
	}
	pthread_mutex_unlock(&worker->mutex);
	return NULL;
}

static bool start(struct worker *worker)
{
	worker->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (worker->fd >= 0 &&
	    !thread_start(&worker->thread, "screen jobs", STACK_BYTES, work, worker)) {
		close(worker->fd);
		worker->fd = -1;
	}
	return worker->fd >= 0;
}

void worker_submit(struct worker *worker, struct job *job, bool quick)
{
	if ((quick && !worker->jobs) || (worker->fd < 0 && !start(worker))) {
		job->run(job);
		job->finish(job);
		return;
	}

	struct job **end = &worker->jobs;

	pthread_mutex_lock(&worker->mutex);
	while (*end)
		end = &(*end)->next;
	*end = job;
	pthread_cond_signal(&worker->wake);
	pthread_mutex_unlock(&worker->mutex);
}

void worker_disown(struct worker *worker, const void *owner)
{
	for (struct job *job = worker->jobs; job; job = job->next)
		if (job->owner == owner)
			job->owner = NULL;
}

int worker_fd(const struct worker *worker)
{
	return worker->fd;
}

static struct job *take_done(struct worker *worker)
{
	pthread_mutex_lock(&worker->mutex);

	struct job *job = worker->jobs && worker->jobs->done ? worker->jobs : NULL;

	if (job)
		worker->jobs = job->next;
	pthread_mutex_unlock(&worker->mutex);
	return job;
}

void worker_collect(struct worker *worker)
{
	eventfd_t count;

	eventfd_read(worker->fd, &count);
	for (struct job *job; (job = take_done(worker));)
		job->finish(job);
}

bool worker_is_needed(const struct worker *worker)
{
	for (const struct job *job = worker->jobs; job; job = job->next)
		if (!job->expendable)
			return true;
	return false;
}

void worker_free(struct worker *worker)
{
	while (worker->jobs) {
		struct pollfd done = { .fd = worker->fd, .events = POLLIN };

		/* A read from a stalled mount may never return, so its thread is left behind. */
		if (!poll(&done, 1, EXPENDABLE_WAIT_MS))
			return;
		worker_collect(worker);
	}
	if (worker->fd >= 0) {
		pthread_mutex_lock(&worker->mutex);
		worker->stopping = true;
		pthread_cond_signal(&worker->wake);
		pthread_mutex_unlock(&worker->mutex);
		pthread_join(worker->thread, NULL);
		close(worker->fd);
	}
	free(worker);
}
