#include "stack/namer.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "object/download.h"
#include "stack/naming.h"
#include "util/clock.h"
#include "util/thread.h"
#include "util/vec.h"

#define INLINE_WORK_NS (10 * NS_PER_MS)
#define DOWNLOAD_PATIENCE_NS (5 * NS_PER_S)
#define STOP_PATIENCE_NS (100 * NS_PER_MS)

enum stage {
	STAGE_SYMBOLS,
	STAGE_LINES,
	STAGE_DOWNLOAD,
	STAGES,
};

enum {
	BATCH = 64,
	LINES_NICENESS = 5,
	MOST_IDLE_SUBJECTS = 32,
	STACK_BYTES = 2 << 20,
};

/* Tables that are asked for again soon after they were dropped are kept twice as long. */
#define LEAST_IDLE_NS NS_PER_S
#define MOST_IDLE_NS (32 * NS_PER_S)

/* A subject at one stage. */
struct desk {
	VEC(struct request) waiting;
	bool busy; /* a thread has `tables` and works without the lock */
	struct naming_tables tables;
	uint64_t used_ns, idle_ns;
};

struct subject {
	struct elf_source source; /* owns its descriptors, while active */
	bool active, released;
	atomic_uint lacks;
	atomic_bool hopeful; /* a download may yet cure what it lacks */
	struct desk desks[STAGES];
};

struct worker {
	struct namer *namer;
	enum stage stage;
	bool started;
	uint64_t retry_ns;
	pthread_t thread;
	pthread_cond_t wake;
	size_t unfinished; /* requests */
	uint64_t busy_since_ns;
};

struct namer {
	pthread_mutex_t lock;
	pthread_cond_t progress;
	void (*named)(void *context);
	void *context;
	atomic_bool stop;
	struct worker workers[STAGES];
	VEC(struct subject *) active; /* those with requests or tables */
};

static void wait_until(struct namer *namer, pthread_cond_t *condition, uint64_t deadline_ns)
{
	struct timespec deadline = clock_timespec(deadline_ns);

	pthread_cond_clockwait(condition, &namer->lock, CLOCK_MONOTONIC, &deadline);
}

static void deactivate(struct subject *subject)
{
	for (int stage = 0; stage < STAGES; stage++) {
		naming_drop(&subject->desks[stage].tables);
		vec_free(&subject->desks[stage].waiting);
	}
	if (subject->source.fd >= 0)
		close(subject->source.fd);
	if (subject->source.root >= 0)
		close(subject->source.root);
	subject->source.fd = subject->source.root = -1;
	subject->active = false;
	if (subject->released)
		free(subject);
}

static bool is_vacant(const struct subject *subject)
{
	for (const struct desk *desk = subject->desks; desk < subject->desks + STAGES; desk++)
		if (desk->busy || desk->waiting.count || desk->tables.loaded)
			return false;
	return true;
}

static void deactivate_vacant(struct namer *namer)
{
	size_t kept = 0;

	vec_each(subject, &namer->active) {
		if (is_vacant(*subject))
			deactivate(*subject);
		else
			namer->active.at[kept++] = *subject;
	}
	namer->active.count = kept;
}

static void enqueue(struct namer *namer, struct subject *subject, enum stage stage,
		    struct request request)
{
	struct worker *worker = &namer->workers[stage];
	struct desk *desk = &subject->desks[stage];

	if (!desk->busy && !desk->waiting.count && !desk->tables.loaded) {
		bool soon = desk->used_ns && clock_now() - desk->used_ns < 4 * desk->idle_ns;

		desk->idle_ns = soon ? MIN(2 * desk->idle_ns, MOST_IDLE_NS) : LEAST_IDLE_NS;
	}
	vec_push(&desk->waiting, request);
	if (!worker->unfinished++) {
		worker->busy_since_ns = clock_now();
		pthread_cond_signal(&worker->wake);
	}
}

/* A batch of requests, with all that its thread needs while it does not hold the lock. */
struct job {
	struct elf_source source;
	bool download;
	struct request requests[BATCH];
	bool onward[BATCH];
	size_t count;
};

static void do_job(struct namer *namer, enum stage stage, struct naming_tables *tables,
		   struct job *job)
{
	if (stage == STAGE_DOWNLOAD && job->download)
		download_debug_files(&job->source, &namer->stop);
	for (size_t i = 0; i < job->count; i++) {
		if (stage == STAGE_SYMBOLS)
			job->onward[i] = naming_by_symbols(tables, &job->source, &job->requests[i]);
		else if (stage == STAGE_LINES)
			job->onward[i] = naming_by_lines(tables, &job->source, &job->requests[i]) &&
					 job->download;
		else
			job->onward[i] = job->source.fetched;
	}
}

static void start_worker(struct worker *worker);

static void finish_job(struct namer *namer, struct subject *subject, enum stage stage,
		       const struct job *job)
{
	enum stage next = (stage + 1) % STAGES;

	const struct naming_tables *tables = &subject->desks[stage].tables;

	if (tables->fetched == subject->source.fetched)
		subject->lacks |= tables->lacks;
	if (stage == STAGE_DOWNLOAD && job->download) {
		subject->source.fetched = job->source.fetched;
		subject->source.fetched_shared = job->source.fetched_shared;
		subject->lacks &= job->source.fetched ? 0 : ~LACKS_ANSWER;
		subject->hopeful = false;
	}
	for (size_t i = 0; i < job->count; i++) {
		if (!job->onward[i])
			continue;
		start_worker(&namer->workers[next]);
		/* The network is never worth blocking the caller for. */
		if (next != STAGE_DOWNLOAD || namer->workers[next].started)
			enqueue(namer, subject, next, job->requests[i]);
	}
	namer->workers[stage].unfinished -= job->count;
	if (namer->named && stage != STAGE_DOWNLOAD)
		namer->named(namer->context);
	pthread_cond_broadcast(&namer->progress);
}

/* Prefers a subject whose tables are loaded, since that is quick. */
static struct subject *next_subject(struct namer *namer, enum stage stage)
{
	struct subject *found = NULL;

	vec_each(subject, &namer->active) {
		const struct desk *desk = &(*subject)->desks[stage];

		if (!desk->busy && desk->waiting.count && (!found || desk->tables.loaded))
			found = *subject;
	}
	return found;
}

/* These two release the lock meanwhile, and return false if there was nothing to do. */
static bool serve(struct namer *namer, enum stage stage)
{
	struct subject *subject = next_subject(namer, stage);

	if (!subject)
		return false;

	struct desk *desk = &subject->desks[stage];
	struct job job = { .source = subject->source, .download = subject->hopeful };

	while (job.count < BATCH && desk->waiting.count)
		job.requests[job.count++] = desk->waiting.at[--desk->waiting.count];
	desk->busy = true;
	pthread_mutex_unlock(&namer->lock);
	do_job(namer, stage, &desk->tables, &job);
	pthread_mutex_lock(&namer->lock);
	desk->busy = false;
	desk->used_ns = clock_now();
	finish_job(namer, subject, stage, &job);
	return true;
}

static bool drop_idle_tables(struct namer *namer, enum stage stage)
{
	bool crowded = namer->active.count > MOST_IDLE_SUBJECTS;
	uint64_t now = clock_now();

	vec_each(subject, &namer->active) {
		struct desk *desk = &(*subject)->desks[stage];

		if (desk->busy || desk->waiting.count || !desk->tables.loaded ||
		    (!crowded && now - desk->used_ns < desk->idle_ns))
			continue;
		desk->busy = true;
		pthread_mutex_unlock(&namer->lock);
		naming_drop(&desk->tables);
		malloc_trim(0);
		pthread_mutex_lock(&namer->lock);
		desk->busy = false;
		return true;
	}
	deactivate_vacant(namer);
	return false;
}

static void *run_worker(void *context)
{
	struct worker *worker = context;
	struct namer *namer = worker->namer;

	/* DWARF may take seconds, during which keys and ticks come first. This sets one thread. */
	if (worker->stage == STAGE_LINES)
		setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + LINES_NICENESS);
	pthread_mutex_lock(&namer->lock);
	while (!namer->stop) {
		if (drop_idle_tables(namer, worker->stage) || serve(namer, worker->stage))
			continue;
		if (namer->active.count)
			wait_until(namer, &worker->wake, clock_now() + LEAST_IDLE_NS / 2);
		else
			pthread_cond_wait(&worker->wake, &namer->lock);
	}
	pthread_mutex_unlock(&namer->lock);
	return NULL;
}

static void start_worker(struct worker *worker)
{
	static const char *const names[STAGES] = { "symbols", "lines", "debuginfod" };

	if (worker->started || worker->namer->stop || clock_now() < worker->retry_ns)
		return;
	worker->started = thread_start(&worker->thread, names[worker->stage], STACK_BYTES,
				       run_worker, worker);
	/* Each failure counts against a limit that the user may be looking into. */
	worker->retry_ns = clock_now() + 60 * NS_PER_S;
}

struct namer *namer_new(void (*named)(void *context), void *context)
{
	struct namer *namer = xcalloc(1, sizeof(*namer));

	pthread_mutex_init(&namer->lock, NULL);
	pthread_cond_init(&namer->progress, NULL);
	namer->named = named;
	namer->context = context;
	for (int stage = 0; stage < STAGES; stage++) {
		namer->workers[stage].namer = namer;
		namer->workers[stage].stage = stage;
		pthread_cond_init(&namer->workers[stage].wake, NULL);
	}
	return namer;
}

static bool join_workers(struct namer *namer)
{
	struct timespec deadline = clock_timespec(clock_to_wall(clock_now() + STOP_PATIENCE_NS));
	bool all = true;

	for (struct worker *worker = namer->workers; worker < namer->workers + STAGES; worker++) {
		if (worker->started && pthread_timedjoin_np(worker->thread, NULL, &deadline)) {
			pthread_detach(worker->thread);
			all = false;
		}
	}
	return all;
}

void namer_free(struct namer *namer)
{
	/* What a thread may still be using has not leaked. */
	static struct namer *volatile abandoned UNUSED;
	pthread_mutex_lock(&namer->lock);
	namer->stop = true;
	namer->named = NULL;
	for (int stage = 0; stage < STAGES; stage++)
		pthread_cond_signal(&namer->workers[stage].wake);
	pthread_mutex_unlock(&namer->lock);
	if (!join_workers(namer)) {
		abandoned = namer;
		return;
	}
	vec_each(subject, &namer->active)
		deactivate(*subject);
	vec_free(&namer->active);
	free(namer);
}

static bool stand_in(struct namer *namer)
{
	for (int stage = 0; stage < STAGE_DOWNLOAD; stage++)
		if (!namer->workers[stage].started &&
		    (serve(namer, stage) || drop_idle_tables(namer, stage)))
			return true;
	return false;
}

void namer_work(struct namer *namer)
{
	uint64_t deadline_ns = clock_now() + INLINE_WORK_NS;

	pthread_mutex_lock(&namer->lock);
	while (stand_in(namer) && clock_now() < deadline_ns)
		continue;
	pthread_mutex_unlock(&namer->lock);
}

static bool is_settled(const struct namer *namer)
{
	const struct worker *download = &namer->workers[STAGE_DOWNLOAD];

	return !namer->workers[STAGE_SYMBOLS].unfinished &&
	       !namer->workers[STAGE_LINES].unfinished &&
	       (!download->unfinished ||
		clock_now() - download->busy_since_ns > DOWNLOAD_PATIENCE_NS);
}

void namer_settle(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	while (!is_settled(namer))
		if (!stand_in(namer))
			wait_until(namer, &namer->progress, clock_now() + STOP_PATIENCE_NS);
	vec_each(subject, &namer->active) {
		const struct desk *desk = &(*subject)->desks[STAGE_DOWNLOAD];

		if ((*subject)->hopeful && (desk->busy || desk->waiting.count))
			(*subject)->lacks |= LACKS_ANSWER;
	}
	pthread_mutex_unlock(&namer->lock);
}

struct subject *namer_add_subject(const char *path)
{
	struct subject *subject = xcalloc(1, sizeof(*subject));

	subject->source = (struct elf_source){ .fd = -1, .root = -1, .path = path };
	subject->hopeful = path && path[0] == '/' && download_is_wanted();
	return subject;
}

void namer_release_subject(struct namer *namer, struct subject *subject)
{
	pthread_mutex_lock(&namer->lock);
	subject->released = true;
	if (!subject->active)
		free(subject);
	pthread_mutex_unlock(&namer->lock);
}

static bool activate(struct namer *namer, struct subject *subject, const struct elf_source *source)
{
	if (source) {
		subject->source.fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
		if (subject->source.fd < 0)
			return false;
		subject->source.root = fcntl(source->root, F_DUPFD_CLOEXEC, 0);
	}
	subject->active = true;
	vec_push(&namer->active, subject);
	return true;
}

void namer_ask(struct namer *namer, struct subject *subject, const struct elf_source *source,
	       struct request request)
{
	pthread_mutex_lock(&namer->lock);
	if (subject->active || activate(namer, subject, source)) {
		enqueue(namer, subject, STAGE_SYMBOLS, request);
		start_worker(&namer->workers[STAGE_SYMBOLS]);
	} else {
		location_resolve(request.location, NULL, 0);
	}
	pthread_mutex_unlock(&namer->lock);
}

unsigned int namer_lacks(const struct subject *subject)
{
	return subject->hopeful ? subject->lacks & ~LACKS_SYMBOLS : subject->lacks;
}
