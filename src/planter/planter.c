#include "planter/planter.h"

#include <assert.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

#include "object/entry.h"
#include "planter/probes.h"
#include "probe/uprobes.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/thread.h"

/* After this long in one call, the work is taken to be stuck. */
#define STUCK_NS (2 * NS_PER_S)

enum {
	STACK_BYTES = 256 * 1024,
	MOST_FILES = 1024,
};

/* `probes.lock` guards all that changes. */
struct planter {
	struct planter_options options;
	struct probes probes;
	pthread_cond_t wake;
	pthread_t thread;
	bool has_thread;
	bool on, closing;
	bool working;	  /* some thread is inside work() */
	bool plant_ahead; /* it has been turned on, and that is still to be done */
	unsigned int turns;
	uint64_t due_ns;
	struct planter_status reported;

	struct hash files; /* a struct place by file; with no `file` if it lacks pthread_create */
	struct hash musl;  /* by inode number */
};

static void lock(struct planter *planter)
{
	pthread_mutex_lock(&planter->probes.lock);
}

static void unlock(struct planter *planter)
{
	pthread_mutex_unlock(&planter->probes.lock);
}

static void wake(struct planter *planter)
{
	planter->due_ns = 0;
	pthread_cond_signal(&planter->wake);
}

static struct planter_status status_of(const struct planter *planter)
{
	const struct probes *probes = &planter->probes;
	bool stuck = probes->waiting_ns && clock_now() - probes->waiting_ns > STUCK_NS;
	bool returns = spawns_can_probe_returns(probes->spawns);
	struct planter_status status = {
		.busy = !stuck && (planter->plant_ahead || probes_are_busy(probes)),
		.empty = !probes->all.count && !planter->plant_ahead && !probes->waiting_ns,
		.removals = probes->removals,
	};

	if (!planter->on)
		return status;
	status.planted =
		!probes->refused && (probes_any_planted(probes) || (!probes->obstacle && !stuck));
	status.timing = status.planted && returns;
	if (stuck)
		status.notice =
			intern(_("latency and failures may be unknown: probing pthread_create "
				 "is waiting for a stuck process or mount"));
	else if (probes->obstacle || probes->failure)
		status.notice = probes->obstacle ? probes->obstacle : probes->failure;
	else if (!returns)
		status.notice =
			intern(_("latency and failures are unknown: on this kernel a return probe "
				 "kills processes that use seccomp; update it"));
	return status;
}

/* Lets go of the lock for the call. */
static void report(struct planter *planter)
{
	struct planter_status now = status_of(planter), before = planter->reported;

	planter->reported = now;
	if (!planter->options.changed || planter->closing ||
	    (now.planted == before.planted && now.busy == before.busy &&
	     now.empty == before.empty && now.notice == before.notice &&
	     now.removals == before.removals))
		return;
	unlock(planter);
	planter->options.changed(planter->options.context);
	lock(planter);
}

/* Called without the lock, since it reads the file. `place` comes with `wrapper` set. */
static bool find_place(struct planter *planter, int fd, struct place *place)
{
	uint64_t file = place_identify(fd);
	bool wrapper = place->wrapper;
	uint64_t key = hash_mix(file, wrapper);

	lock(planter);

	const struct place *known = hash_get(&planter->files, key);

	*place = known ? *known : (struct place){ 0 };
	unlock(planter);
	if (known || !file)
		return place->file;
	if (!place_locate(fd, wrapper, place))
		place->file = 0;
	lock(planter);
	if (planter->files.count >= MOST_FILES)
		hash_free(&planter->files, free);
	free(hash_put(&planter->files, key, xmemdup(place, sizeof(*place))));
	unlock(planter);
	return place->file;
}

/*
 * Called without the lock. Takes the descriptor, which may be -1. `inode` is the file's number in
 * a mapping, or 0. Returns whether the file holds pthread_create.
 */
static bool request(struct planter *planter, struct probe_request wanted, uint64_t inode)
{
	if (wanted.fd < 0)
		return false;

	bool found = find_place(planter, wanted.fd, &wanted.place), taken = false;

	if (inode)
		wanted.place.inode = inode;
	lock(planter);
	if (found && planter->on) {
		if (!wanted.place.musl)
			hash_take(&planter->musl, wanted.place.inode);
		else if (planter->musl.count < MOST_FILES)
			hash_put(&planter->musl, wanted.place.inode, planter);
		taken = probes_request(&planter->probes, &wanted);
	}
	if (taken)
		wake(planter);
	unlock(planter);
	if (!taken)
		close(wanted.fd);
	return found;
}

static void request_for_program(struct planter *planter, const char *path, pid_t pid)
{
	bool is_static;
	int fd = place_open_for_program(path, &is_static);

	request(planter,
		(struct probe_request){
			.fd = fd, .pid = pid, .tid = is_static ? pid : 0, .pinned = true },
		0);
}

/* A new program can create threads before we hear of it. */
static void plant_ahead(struct planter *planter)
{
	pid_t held = planter->options.held;
	glob_t found;

	planter->options.held = 0;
	planter->probes.waiting_ns = clock_now();
	unlock(planter);
	request_for_program(planter, "/proc/self/exe", getpid());
	if (!glob("/lib/ld-musl-*.so.1", 0, NULL, &found)) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			request(planter,
				(struct probe_request){
					.fd = maps_open_under(-1, found.gl_pathv[i]),
					.pid = getpid(),
					.pinned = true },
				0);
		globfree(&found);
	}
	if (held && planter->options.held_program)
		request_for_program(planter, planter->options.held_program, held);
	lock(planter);
	planter->probes.waiting_ns = 0;
}

/* Does all that is due. */
static void work(struct planter *planter)
{
	if (planter->working)
		return;
	planter->working = true;
	while (planter->due_ns <= clock_now()) {
		planter->due_ns = PROBES_NEVER;
		if (planter->plant_ahead) {
			unsigned int turns = planter->turns;

			plant_ahead(planter);
			planter->plant_ahead &= turns != planter->turns;
		}

		uint64_t next = probes_work(&planter->probes);

		planter->due_ns = MIN(planter->due_ns, next);
		report(planter);
	}
	planter->working = false;
	pthread_cond_broadcast(&planter->wake);
}

static void work_until_closed(struct planter *planter)
{
	for (;;) {
		work(planter);
		if (planter->closing && !planter->working && !planter->probes.all.count)
			return;

		struct timespec due = clock_timespec(planter->due_ns);

		if (planter->working || planter->due_ns == PROBES_NEVER)
			pthread_cond_wait(&planter->wake, &planter->probes.lock);
		else
			pthread_cond_timedwait(&planter->wake, &planter->probes.lock, &due);
	}
}

static void *run(void *context)
{
	lock(context);
	work_until_closed(context);
	unlock(context);
	return NULL;
}

struct planter *planter_new(struct spawns *spawns, const struct planter_options *options)
{
	struct planter *planter = xcalloc(1, sizeof(*planter));
	pthread_condattr_t monotonic;

	planter->options = *options;
	planter->options.held_program = intern(options->held_program);
	planter->probes.spawns = spawns;
	planter->due_ns = PROBES_NEVER;
	pthread_mutex_init(&planter->probes.lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&planter->wake, &monotonic);
	pthread_condattr_destroy(&monotonic);
	return planter;
}

static void turn(struct planter *planter, bool on)
{
	if (planter->on == on)
		return;
	planter->on = on;
	planter->turns++;
	planter->plant_ahead = on && planter->options.shared;
	uprobes_listen(planter->probes.spawns, on);
	if (!on)
		probes_release_all(&planter->probes);
	wake(planter);
}

void planter_turn(struct planter *planter, bool on)
{
	lock(planter);
	if (!planter->closing && spawns_can_probe(planter->probes.spawns)) {
		turn(planter, on);
		if (on && !planter->has_thread)
			planter->has_thread = thread_start(&planter->thread, "planter", STACK_BYTES,
							   run, planter);
	}
	unlock(planter);
	planter_tend(planter);
}

void planter_tend(struct planter *planter)
{
	lock(planter);
	if (!planter->has_thread && !planter->closing)
		work(planter);
	unlock(planter);
}

struct planter_status planter_status(struct planter *planter)
{
	lock(planter);

	struct planter_status status = status_of(planter);

	unlock(planter);
	return status;
}

/* A probe for one process is tied to one of its threads, and goes when that one does. */
static pid_t live_thread(const struct planter_process *process)
{
	pid_t tid = process->leader_exited ? maps_live_thread(process->pid) : 0;

	return tid ? tid : process->pid;
}

/*
 * A static program is probed for each process that runs it, never for all: once none does, its
 * file can be overwritten in place, and a probe left at the old offset would corrupt the new code.
 */
static enum libc cover_program(struct planter *planter, const struct planter_process *process)
{
	pid_t tid = live_thread(process);
	const struct mapping *program = maps_find_program(process->maps, maps_code_start(tid));
	int fd = program ? maps_open(process->pid, program) : -1;
	char loader[PATH_MAX];

	if (fd < 0)
		return LIBC_NOT_YET;
	if (entry_interpreter(fd, loader, sizeof(loader))) {
		close(fd);
		return LIBC_NOT_YET;
	}
	return request(planter, (struct probe_request){ .fd = fd, .pid = process->pid, .tid = tid },
		       program->inode)
		       ? LIBC_STATIC
		       : LIBC_NONE;
}

/* Clang links a sanitizer into the program. Returns whether it has one. */
static bool cover_wrapper_in_program(struct planter *planter, const struct planter_process *process)
{
	pid_t tid = live_thread(process);
	const struct mapping *program = maps_find_program(process->maps, maps_code_start(tid));

	return program && !maps_is_c_library(program->path) &&
	       request(planter,
		       (struct probe_request){ .place.wrapper = true,
					       .fd = maps_open(process->pid, program),
					       .pid = process->pid,
					       .tid = tid },
		       program->inode);
}

static void cover_library(struct planter *planter, const struct planter_process *process,
			  const struct mapping *mapping)
{
	request(planter,
		(struct probe_request){ .place.wrapper = place_is_in_sanitizer(mapping->path),
					.fd = maps_open(process->pid, mapping),
					.pid = process->pid,
					.tid = planter->options.shared ? 0 : live_thread(process) },
		mapping->inode);
}

enum libc planter_cover(struct planter *planter, const struct planter_process *process)
{
	enum libc libc = LIBC_NOT_YET;

	lock(planter);

	bool on = planter->on;

	if (process->replant && probes_release(&planter->probes, process->pid, false))
		wake(planter);
	unlock(planter);
	vec_each(mapping, process->maps) {
		if (!mapping->executable || !mapping->inode)
			continue;

		bool is_libc = maps_is_c_library(mapping->path);

		if (is_libc)
			libc = LIBC_SHARED;
		if (on && (is_libc || place_is_in_sanitizer(mapping->path)))
			cover_library(planter, process, mapping);
	}
	if (libc != LIBC_SHARED)
		libc = cover_program(planter, process);
	else if (on && cover_wrapper_in_program(planter, process))
		libc = LIBC_STATIC;
	planter_tend(planter);
	return libc;
}

void planter_forget(struct planter *planter, pid_t pid)
{
	lock(planter);
	if (probes_release(&planter->probes, pid, true))
		wake(planter);
	unlock(planter);
}

bool planter_is_musl(struct planter *planter, const struct mapping *mapping)
{
	lock(planter);

	bool musl = hash_get(&planter->musl, mapping->inode);

	unlock(planter);
	return musl;
}

void planter_close(struct planter *planter)
{
	lock(planter);

	bool joinable = planter->has_thread;

	planter->closing = true;
	planter->has_thread = false;
	turn(planter, false);
	wake(planter);
	if (!joinable)
		work_until_closed(planter);
	unlock(planter);
	if (joinable)
		pthread_join(planter->thread, NULL);
}

void planter_free(struct planter *planter)
{
	if (!planter)
		return;
	assert(!planter->has_thread && !planter->probes.all.count);
	vec_free(&planter->probes.all);
	hazards_free(&planter->probes.hazards);
	hash_free(&planter->files, free);
	hash_free(&planter->musl, NULL);
	pthread_cond_destroy(&planter->wake);
	pthread_mutex_destroy(&planter->probes.lock);
	free(planter);
}
