#include "stack/namer.h"

#include <assert.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "object/download.h"
#include "stack/naming.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/file.h"
#include "util/thread.h"
#include "util/vec.h"

#define INLINE_WORK_NS (10 * NS_PER_MS)
#define DOWNLOAD_PATIENCE_NS (5 * NS_PER_S)
#define CANCEL_PATIENCE_NS (200 * NS_PER_MS)
#define BLOCKED_NS (400 * NS_PER_MS)
#define CHECK_NS (50 * NS_PER_MS)
#define TIDY_NS (500 * NS_PER_MS)
/* An open file keeps its file system busy. */
#define DESCRIPTOR_IDLE_NS NS_PER_S
/* Tables that are asked for again soon after they were dropped are kept twice as long. */
#define LEAST_IDLE_NS NS_PER_S
#define MOST_IDLE_NS (32 * NS_PER_S)

enum stage {
	STAGE_SYMBOLS,
	STAGE_LINES,
	STAGE_DOWNLOAD,
	STAGES,
};

enum {
	BATCH = 64,
	LINES_NICENESS = 5,
	MOST_IDLE_FILES = 32,
	MOST_THREADS = 16,
	STACK_BYTES = 2 << 20,
	/* Tables are kept for so many times as long as they took to load, whatever else holds. */
	LOAD_SHARE = 200,
};

/* One file's requests and tables at one stage. */
struct queue {
	VEC(struct name_request) waiting;
	bool busy; /* a thread has `tables`, and works without the lock */
	bool loaded;
	struct naming_tables tables;
	uint64_t used_ns, idle_ns, load_ns;
};

struct namer_file {
	struct elf_source source; /* owns its descriptors, which are -1 while there is no work */
	bool active, released;
	unsigned int blocked; /* threads */
	uint64_t used_ns;
	atomic_uint lacks;
	atomic_bool may_download; /* which may yet cure what it lacks */
	struct queue queues[STAGES];
};

struct worker {
	struct namer *namer;
	enum stage stage;
	pthread_t thread;
	pid_t tid;

	bool away;		 /* it works without the lock */
	struct namer_file *file; /* on which it does so; or NULL */
	uint64_t cpu_ns, moved_ns;
	bool blocked;
};

struct stage_state {
	struct worker *worker; /* NULL before it is needed, or where no thread can be had */
	uint64_t retry_ns;
	pthread_cond_t wake;
};

struct namer {
	pthread_mutex_t lock;
	pthread_cond_t progress;
	void (*named)(void *context);
	void *context;
	atomic_bool stop;
	size_t threads; /* those that were replaced included */
	struct stage_state stages[STAGES];
	uint64_t download_asked_ns;
	VEC(struct namer_file *) active; /* those with requests, tables or descriptors */
};

static void wait_for(struct namer *namer, pthread_cond_t *condition, uint64_t span_ns)
{
	struct timespec deadline = clock_timespec(clock_now() + span_ns);

	pthread_cond_clockwait(condition, &namer->lock, CLOCK_MONOTONIC, &deadline);
}

static bool has_work(const struct queue *queue)
{
	return queue->busy || queue->waiting.count;
}

static bool any_has_work(const struct namer *namer, enum stage stage)
{
	vec_each(file, &namer->active)
		if (!(*file)->blocked && has_work(&(*file)->queues[stage]))
			return true;
	return false;
}

static bool is_idle(const struct namer_file *file)
{
	for (int stage = 0; stage < STAGES; stage++)
		if (has_work(&file->queues[stage]))
			return false;
	return true;
}

static void close_source(const struct elf_source *source)
{
	if (source->fd >= 0)
		close(source->fd);
	if (source->root >= 0)
		close(source->root);
}

static void deactivate(struct namer_file *file)
{
	for (int stage = 0; stage < STAGES; stage++) {
		naming_drop(&file->queues[stage].tables);
		vec_each(request, &file->queues[stage].waiting)
			location_resolve(request->location, NULL, 0);
		vec_free(&file->queues[stage].waiting);
	}
	file->active = false;
	if (file->released)
		free(file);
}

static void deactivate_vacant(struct namer *namer)
{
	size_t kept = 0;

	vec_each(each, &namer->active) {
		struct namer_file *file = *each;

		if (is_idle(file) && file->source.fd < 0 && !file->queues[STAGE_SYMBOLS].loaded &&
		    !file->queues[STAGE_LINES].loaded)
			deactivate(file);
		else
			namer->active.at[kept++] = file;
	}
	namer->active.count = kept;
}

static void *run_worker(void *context);

static void start_worker(struct namer *namer, enum stage stage)
{
	static const char *const names[STAGES] = { "symbols", "lines", "debuginfod" };
	struct stage_state *state = &namer->stages[stage];

	if (state->worker || namer->stop || clock_now() < state->retry_ns)
		return;

	struct worker *worker = xcalloc(1, sizeof(*worker));

	*worker = (struct worker){ .namer = namer, .stage = stage };
	if (!thread_start(&worker->thread, names[stage], STACK_BYTES, run_worker, worker)) {
		/* Each failure counts against a limit that the user may be looking into. */
		state->retry_ns = clock_now() + 60 * NS_PER_S;
		free(worker);
		return;
	}
	pthread_detach(worker->thread);
	state->worker = worker;
	namer->threads++;
}

static void enqueue(struct namer *namer, struct namer_file *file, enum stage stage,
		    struct name_request request)
{
	struct queue *queue = &file->queues[stage];

	start_worker(namer, stage);
	/* The network is never worth blocking the caller for. */
	if (stage == STAGE_DOWNLOAD && !namer->stages[stage].worker)
		return;
	if (stage == STAGE_DOWNLOAD && !any_has_work(namer, stage))
		namer->download_asked_ns = clock_now();
	if (!has_work(queue) && !queue->loaded) {
		bool soon = queue->used_ns && clock_now() - queue->used_ns < 4 * queue->idle_ns;

		queue->idle_ns = soon ? MIN(2 * queue->idle_ns, MOST_IDLE_NS) : LEAST_IDLE_NS;
	}
	if (!queue->waiting.count)
		pthread_cond_signal(&namer->stages[stage].wake);
	vec_push(&queue->waiting, request);
}

/* Between these two, the thread does not hold the lock. */
static void go_away(struct worker *worker, struct namer_file *file)
{
	assert(!worker->away);
	worker->away = true;
	worker->file = file;
	worker->moved_ns = clock_now();
	pthread_mutex_unlock(&worker->namer->lock);
}

static void come_back(struct worker *worker)
{
	struct namer *namer = worker->namer;

	pthread_mutex_lock(&namer->lock);
	worker->away = false;
	if (!worker->blocked)
		return;
	worker->blocked = false;
	if (worker->file && !--worker->file->blocked)
		worker->file->lacks &= ~LACKS_PROGRESS;
	for (int stage = 0; stage < STAGES; stage++)
		pthread_cond_signal(&namer->stages[stage].wake);
}

/* On a busy machine, a thread can be ready for a long time and get no CPU. */
static bool has_moved(struct worker *worker)
{
	uint64_t before_ns = worker->cpu_ns;
	char stat[128];
	clockid_t clock;

	if (!pthread_getcpuclockid(worker->thread, &clock))
		worker->cpu_ns = clock_read(clock);
	if (worker->cpu_ns != before_ns)
		return true;
	file_read(stat, sizeof(stat), "/proc/self/task/%d/stat", worker->tid);
	return strstr(stat, ") R ");
}

static void replace_blocked(struct namer *namer)
{
	uint64_t now = clock_now();

	for (int stage = 0; stage < STAGE_DOWNLOAD; stage++) {
		struct worker *worker = namer->stages[stage].worker;

		if (!worker || !worker->away)
			continue;
		if (!worker->blocked) {
			if (now - worker->moved_ns >= CHECK_NS && has_moved(worker))
				worker->moved_ns = now;
			if (now - worker->moved_ns < BLOCKED_NS)
				continue;
			worker->blocked = true;
			if (worker->file && !worker->file->blocked++)
				worker->file->lacks |= LACKS_PROGRESS;
		}
		if (namer->threads >= MOST_THREADS)
			continue;
		namer->stages[stage].worker = NULL;
		start_worker(namer, stage);
		if (!namer->stages[stage].worker)
			namer->stages[stage].worker = worker;
	}
}

/* A batch of requests, with all that its thread needs while it does not hold the lock. */
struct job {
	struct elf_source source;
	bool download;
	struct name_request requests[BATCH];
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

static void finish_job(struct namer *namer, struct namer_file *file, enum stage stage,
		       const struct job *job)
{
	const struct naming_tables *tables = &file->queues[stage].tables;

	if (tables->fetched == file->source.fetched)
		file->lacks |= tables->lacks;
	if (stage == STAGE_DOWNLOAD && job->download) {
		file->source.fetched = job->source.fetched;
		file->source.fetched_shared = job->source.fetched_shared;
		file->lacks &= job->source.fetched ? LACKS_PROGRESS : ~LACKS_ANSWER;
		file->may_download = false;
	}
	for (size_t i = 0; i < job->count; i++)
		if (job->onward[i])
			enqueue(namer, file, (stage + 1) % STAGES, job->requests[i]);
	if (namer->named && stage != STAGE_DOWNLOAD)
		namer->named(namer->context);
	pthread_cond_broadcast(&namer->progress);
}

/* Prefers a file whose tables are loaded, since that is quick. */
static struct namer_file *next_file(struct namer *namer, enum stage stage)
{
	struct namer_file *found = NULL;

	vec_each(file, &namer->active) {
		const struct queue *queue = &(*file)->queues[stage];

		if (!(*file)->blocked && !queue->busy && queue->waiting.count &&
		    (!found || queue->loaded))
			found = *file;
	}
	return found;
}

/* These three release the lock meanwhile, and return false if there was nothing to do. */
static bool serve(struct worker *worker)
{
	struct namer *namer = worker->namer;
	struct namer_file *file = next_file(namer, worker->stage);

	if (!file)
		return false;

	struct queue *queue = &file->queues[worker->stage];
	struct job job = { .source = file->source, .download = file->may_download };
	bool loads = !queue->loaded || queue->tables.fetched != job.source.fetched;
	uint64_t before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);

	while (job.count < BATCH && queue->waiting.count)
		job.requests[job.count++] = queue->waiting.at[--queue->waiting.count];
	queue->busy = true;
	go_away(worker, file);
	do_job(namer, worker->stage, &queue->tables, &job);
	if (loads)
		queue->load_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	if (loads && queue->tables.lines)
		error_debug("loaded the debug information of %s in %.0f ms", job.source.path,
			    (double)queue->load_ns / NS_PER_MS);
	come_back(worker);
	queue->busy = false;
	queue->loaded = queue->tables.loaded;
	queue->used_ns = file->used_ns = clock_now();
	finish_job(namer, file, worker->stage, &job);
	return true;
}

static bool drop_idle_tables(struct worker *worker)
{
	struct namer *namer = worker->namer;
	bool many = namer->active.count > MOST_IDLE_FILES;
	uint64_t now = clock_now();

	vec_each(file, &namer->active) {
		struct queue *queue = &(*file)->queues[worker->stage];

		if (has_work(queue) || !queue->loaded ||
		    now - queue->used_ns <
			    MAX(many ? 0 : queue->idle_ns, LOAD_SHARE * queue->load_ns))
			continue;

		struct naming_tables tables = queue->tables;

		queue->tables = (struct naming_tables){ 0 };
		queue->loaded = false;
		go_away(worker, NULL);
		naming_drop(&tables);
		malloc_trim(0);
		come_back(worker);
		return true;
	}
	return false;
}

/* On a stalled mount, closing blocks too. */
static bool close_idle_file(struct worker *worker)
{
	uint64_t now = clock_now();

	vec_each(file, &worker->namer->active) {
		struct elf_source source = (*file)->source;

		if (source.fd < 0 || !is_idle(*file) || now - (*file)->used_ns < DESCRIPTOR_IDLE_NS)
			continue;
		(*file)->source.fd = (*file)->source.root = -1;
		go_away(worker, NULL);
		close_source(&source);
		come_back(worker);
		return true;
	}
	deactivate_vacant(worker->namer);
	return false;
}

static bool take_turn(struct worker *worker)
{
	return drop_idle_tables(worker) ||
	       (worker->stage == STAGE_SYMBOLS && close_idle_file(worker)) || serve(worker);
}

/* Releases the lock. Once the namer is stopped, the last to leave frees it. */
static void leave(struct namer *namer)
{
	bool last = namer->stop && !namer->threads;

	pthread_mutex_unlock(&namer->lock);
	if (!last)
		return;
	vec_each(file, &namer->active) {
		close_source(&(*file)->source);
		deactivate(*file);
	}
	vec_free(&namer->active);
	free(namer);
}

static void *run_worker(void *context)
{
	struct worker *worker = context;
	struct namer *namer = worker->namer;
	struct stage_state *state = &namer->stages[worker->stage];

	/* DWARF may take seconds, during which keys and ticks come first. This sets one thread. */
	if (worker->stage == STAGE_LINES)
		setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + LINES_NICENESS);
	pthread_mutex_lock(&namer->lock);
	worker->tid = gettid();
	while (!namer->stop && state->worker == worker) {
		if (take_turn(worker))
			continue;
		if (namer->active.count)
			wait_for(namer, &state->wake, TIDY_NS);
		else
			pthread_cond_wait(&state->wake, &namer->lock);
	}
	free(worker);
	namer->threads--;
	leave(namer);
	return NULL;
}

struct namer *namer_new(void (*named)(void *context), void *context)
{
	struct namer *namer = xcalloc(1, sizeof(*namer));

	pthread_mutex_init(&namer->lock, NULL);
	pthread_cond_init(&namer->progress, NULL);
	namer->named = named;
	namer->context = context;
	for (int stage = 0; stage < STAGES; stage++)
		pthread_cond_init(&namer->stages[stage].wake, NULL);
	return namer;
}

static bool is_downloading(const struct namer *namer)
{
	vec_each(file, &namer->active)
		if ((*file)->queues[STAGE_DOWNLOAD].busy)
			return true;
	return false;
}

void namer_free(struct namer *namer)
{
	uint64_t deadline_ns = clock_now() + CANCEL_PATIENCE_NS;

	pthread_mutex_lock(&namer->lock);
	namer->stop = true;
	namer->named = NULL;
	/* A download that is not given time to clean up leaves "no server has it" in the cache. */
	while (is_downloading(namer) && clock_now() < deadline_ns)
		wait_for(namer, &namer->progress, CHECK_NS);
	for (int stage = 0; stage < STAGES; stage++)
		pthread_cond_signal(&namer->stages[stage].wake);
	leave(namer);
}

static bool stand_in(struct namer *namer)
{
	for (enum stage stage = 0; stage < STAGE_DOWNLOAD; stage++)
		if (!namer->stages[stage].worker &&
		    take_turn(&(struct worker){ .namer = namer, .stage = stage }))
			return true;
	return false;
}

void namer_work(struct namer *namer)
{
	uint64_t deadline_ns = clock_now() + INLINE_WORK_NS;

	pthread_mutex_lock(&namer->lock);
	replace_blocked(namer);
	while (stand_in(namer) && clock_now() < deadline_ns)
		continue;
	pthread_mutex_unlock(&namer->lock);
}

static bool is_settled(struct namer *namer)
{
	replace_blocked(namer);
	for (int stage = 0; stage < STAGE_DOWNLOAD; stage++) {
		const struct worker *worker = namer->stages[stage].worker;

		if (any_has_work(namer, stage) && !(worker && worker->blocked))
			return false;
	}
	if (any_has_work(namer, STAGE_DOWNLOAD) &&
	    clock_now() - namer->download_asked_ns < DOWNLOAD_PATIENCE_NS)
		return false;
	vec_each(file, &namer->active)
		if ((*file)->may_download && has_work(&(*file)->queues[STAGE_DOWNLOAD]))
			(*file)->lacks |= LACKS_ANSWER;
	return true;
}

bool namer_is_settled(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);

	bool settled = is_settled(namer);

	pthread_mutex_unlock(&namer->lock);
	return settled;
}

void namer_settle(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	while (!is_settled(namer))
		if (!stand_in(namer))
			wait_for(namer, &namer->progress, CHECK_NS);
	pthread_mutex_unlock(&namer->lock);
}

struct namer_file *namer_add_file(const char *path)
{
	struct namer_file *file = xcalloc(1, sizeof(*file));

	file->source = (struct elf_source){ .fd = -1, .root = -1, .path = path };
	file->may_download = path && path[0] == '/' && download_is_wanted();
	return file;
}

void namer_release_file(struct namer *namer, struct namer_file *file)
{
	pthread_mutex_lock(&namer->lock);
	file->released = true;
	if (!file->active)
		free(file);
	pthread_mutex_unlock(&namer->lock);
}

static bool activate(struct namer *namer, struct namer_file *file, const struct elf_source *source)
{
	if (source && file->source.fd < 0) {
		file->source.fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
		if (file->source.fd < 0)
			return false;
		file->source.root = fcntl(source->root, F_DUPFD_CLOEXEC, 0);
	}
	if (!file->active)
		vec_push(&namer->active, file);
	file->active = true;
	return true;
}

void namer_ask(struct namer *namer, struct namer_file *file, const struct elf_source *source,
	       struct name_request request)
{
	pthread_mutex_lock(&namer->lock);
	if (activate(namer, file, source))
		enqueue(namer, file, STAGE_SYMBOLS, request);
	else
		location_resolve(request.location, NULL, 0);
	pthread_mutex_unlock(&namer->lock);
}

unsigned int namer_lacks(const struct namer_file *file)
{
	return file->may_download ? file->lacks & ~LACKS_SYMBOLS : file->lacks;
}
