#include "planter/probes.h"

#include <assert.h>
#include <errno.h>
#include <unistd.h>

#include "probe/uprobes.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"

#define RETRY_NS (NS_PER_S / 2)
/* Long enough that programs which start one after another keep their library's probe. */
#define UNMAPPED_NS (3 * NS_PER_S / 2)
/* An overlay's device number is given out again once it is unmounted. */
#define ALIAS_NS (60 * NS_PER_S)

enum {
	MOST_PAIRS = 128, /* each takes four descriptors */
	MOST_WAITERS = 1024,
};

/* The probed file as another overlay shows it. */
struct alias {
	uint64_t file, found_ns;
};

struct probe {
	struct probe_request request; /* `fd` is closed once the pair is in */
	struct uprobe_pair pair;
	bool planted, unwanted;
	bool leaving;	    /* it cannot be renewed */
	uint64_t retry_ns;  /* a debugger is in the way until then, at least */
	uint64_t mapped_ns; /* when its file was last known to be mapped */
	VEC(pid_t) waiters; /* the live processes that asked, until it is planted */
	VEC(struct alias) aliases;
};

static void begin_waiting(struct probes *probes)
{
	probes->waiting_ns = clock_now();
	pthread_mutex_unlock(&probes->lock);
}

static void end_waiting(struct probes *probes)
{
	pthread_mutex_lock(&probes->lock);
	probes->waiting_ns = 0;
}

static bool is_shared(const struct probe *probe)
{
	return !probe->request.tid;
}

static bool is_in_file(const struct probe *probe, uint64_t file, uint64_t now)
{
	vec_each(alias, &probe->aliases)
		if (alias->file == file && now - alias->found_ns < ALIAS_NS)
			return true;
	return probe->request.place.file == file;
}

static struct probe *renew(struct probes *probes, uint64_t file, pid_t pid, bool shared)
{
	uint64_t now = clock_now();

	vec_each(each, &probes->all) {
		struct probe *probe = *each;

		if (probe->leaving || is_shared(probe) != shared ||
		    (!shared && probe->request.pid != pid) || !is_in_file(probe, file, now))
			continue;
		probe->unwanted = false;
		probe->mapped_ns = now;
		if (!probe->planted && probe->waiters.count < MOST_WAITERS)
			vec_push(&probe->waiters, pid);
		return probe;
	}
	return NULL;
}

static struct probe *add(struct probes *probes, const struct probe_request *request)
{
	struct probe *probe = xcalloc(1, sizeof(*probe));

	probe->request = *request;
	probe->mapped_ns = clock_now();
	vec_push(&probe->waiters, request->pid);
	vec_push(&probes->all, probe);
	return probe;
}

bool probes_request(struct probes *probes, const struct probe_request *request)
{
	struct probe *known = renew(probes, request->place.file, request->pid, !request->tid);

	if (known && request->pinned && !known->request.pinned) {
		known->request.pinned = true;
		known->request.pid = request->pid;
	}
	if (known || probes->refused)
		return false;
	if (probes->all.count >= MOST_PAIRS) {
		probes->failure =
			intern(_("latency and failures are unknown for some processes, since "
				 "too many C libraries are in use: narrow the scope with -p"));
		return false;
	}
	add(probes, request);
	return true;
}

static void drop_waiter(struct probe *probe, pid_t pid)
{
	size_t kept = 0;

	vec_each(waiter, &probe->waiters)
		if (*waiter != pid)
			probe->waiters.at[kept++] = *waiter;
	probe->waiters.count = kept;
}

bool probes_release(struct probes *probes, pid_t pid, bool ended)
{
	bool changed = false;

	vec_each(each, &probes->all) {
		struct probe *probe = *each;

		if (ended)
			drop_waiter(probe, pid);
		if (probe->request.pid != pid)
			continue;
		if (!is_shared(probe))
			changed = probe->unwanted = probe->leaving = true;
		if (ended && probe->request.pinned) {
			probe->request.pinned = false;
			changed = true;
		}
	}
	return changed;
}

void probes_release_all(struct probes *probes)
{
	vec_each(probe, &probes->all)
		(*probe)->unwanted = true;
	probes->failure = probes->obstacle = NULL;
	probes->refused = false;
}

bool probes_any_planted(const struct probes *probes)
{
	vec_each(probe, &probes->all)
		if ((*probe)->planted && !(*probe)->unwanted)
			return true;
	return false;
}

static bool needs_work(const struct probe *probe)
{
	return !probe->planted || probe->unwanted;
}

bool probes_are_busy(const struct probes *probes)
{
	vec_each(probe, &probes->all)
		if (needs_work(*probe) && !(*probe)->retry_ns && !probes->unsafe)
			return true;
	return false;
}

/* Closing a file may wait for its mount. */
static void close_file(struct probes *probes, struct probe *probe)
{
	int fd = probe->request.fd;

	probe->request.fd = -1;
	if (fd < 0)
		return;
	begin_waiting(probes);
	close(fd);
	end_waiting(probes);
}

static void discard(struct probes *probes, struct probe *probe)
{
	size_t kept = 0;

	probe->unwanted = probe->leaving = true;
	close_file(probes, probe);
	begin_waiting(probes);
	uprobes_remove(&probe->pair);
	end_waiting(probes);
	vec_each(each, &probes->all)
		if (*each != probe)
			probes->all.at[kept++] = *each;
	assert(kept + 1 == probes->all.count);
	probes->all.count = kept;
	vec_free(&probe->waiters);
	vec_free(&probe->aliases);
	free(probe);
}

static void explain_failure(struct probes *probes, int cause)
{
	struct error err;

	errno = cause;
	if (cause == EACCES || cause == EPERM)
		error_set(&err, _("latency and failures are unknown: probing pthread_create needs "
				  "CAP_SYS_ADMIN, so run it with sudo"));
	else if (cause == ENOENT)
		error_set(&err, _("latency and failures are unknown: they need a kernel built "
				  "with CONFIG_UPROBE_EVENTS"));
	else
		error_set_errno(&err,
				_("latency and failures are unknown for some processes, since "
				  "pthread_create could not be probed"));
	probes->failure = intern(err.text);
	probes->refused = !probes_any_planted(probes);
}

/* Returns errno, or 0. */
static int put_in(struct probes *probes, struct probe *probe)
{
	struct probe_request request = probe->request;
	int cause = 0;

	begin_waiting(probes);
	if (!uprobes_plant(probes->spawns, request.fd, request.place.offset, request.place.wrapper,
			   request.tid, &probe->pair))
		cause = errno;
	end_waiting(probes);
	probe->planted = !cause;
	probe->retry_ns = 0;
	probe->mapped_ns = clock_now();
	vec_free(&probe->waiters);
	close_file(probes, probe);
	return cause;
}

/* Containers of one image see one file through overlays of their own. One pair serves them all. */
static void merge_with_twin(struct probes *probes, struct probe *probe)
{
	uint64_t now = clock_now();

	vec_each(each, &probes->all) {
		struct probe *twin = *each;
		size_t kept = 0;

		if (twin == probe || !is_shared(twin) || needs_work(twin) ||
		    twin->pair.inode != probe->pair.inode)
			continue;
		vec_each(alias, &twin->aliases)
			if (now - alias->found_ns < ALIAS_NS)
				twin->aliases.at[kept++] = *alias;
		twin->aliases.count = kept;
		vec_push(&twin->aliases, (struct alias){ probe->request.place.file, now });
		twin->mapped_ns = now;
		discard(probes, probe);
		return;
	}
}

/* Returns whether probes may be planted and removed now. */
static bool look(struct probes *probes)
{
	pthread_mutex_unlock(&probes->lock);
	hazards_look(&probes->hazards, probes->spawns);
	pthread_mutex_lock(&probes->lock);
	probes->unsafe = probes->hazards.stuck.count;
	return !probes->unsafe;
}

static void plant(struct probes *probes, struct probe *probe)
{
	struct probe_request request = probe->request;

	begin_waiting(probes);

	bool loaded = place_load(request.fd, &request.place);

	end_waiting(probes);
	if (!loaded) {
		probes->removals += is_shared(probe);
		discard(probes, probe);
		return;
	}
	if (!look(probes))
		return;
	if (!is_shared(probe) && hazards_find(&probes->hazards.traced, request.pid)) {
		probe->retry_ns = clock_now() + RETRY_NS;
		return;
	}

	int cause = put_in(probes, probe);

	if (cause && cause != ESRCH)
		explain_failure(probes, cause);
	if (cause)
		discard(probes, probe);
	else if (is_shared(probe) && probe->pair.inode && !probe->request.pinned)
		merge_with_twin(probes, probe);
}

/* Has one process keep its breakpoint when a shared probe goes. Takes the descriptor. */
static bool keep_for(struct probes *probes, const struct probe *shared, pid_t pid, int fd)
{
	struct probe *keeper =
		add(probes, &(struct probe_request){ shared->request.place, fd, pid, pid, false });

	keeper->unwanted = keeper->leaving = true;
	if (fd >= 0 && probes->all.count <= MOST_PAIRS && !put_in(probes, keeper))
		return true;
	discard(probes, keeper);
	return false;
}

/*
 * A debugger that sets a breakpoint where a probe is takes the probe's own breakpoint for the
 * original code, and writes it back later. If the probe has gone by then, the process dies of
 * SIGTRAP. So a probe stays in a traced process until its tracer has left.
 */
static bool is_held_by_debugger(struct probes *probes, const struct probe *probe)
{
	struct place place = probe->request.place;

	vec_each(traced, &probes->hazards.traced) {
		pid_t pid = (pid_t)traced->pid;
		int fd = -1;

		begin_waiting(probes);

		bool exposed = place_has_breakpoint(&place, pid, is_shared(probe) ? &fd : NULL);

		end_waiting(probes);
		if (exposed && (!is_shared(probe) || !keep_for(probes, probe, pid, fd)))
			return true;
	}
	return false;
}

static void take_out(struct probes *probes, struct probe *probe)
{
	if (!look(probes))
		return;
	if (is_held_by_debugger(probes, probe))
		probe->retry_ns = clock_now() + RETRY_NS;
	else if (probe->unwanted)
		discard(probes, probe);
}

/* Neither a probe nor the descriptor of one that is put off may keep an unused mount busy. */
static void release_unused(struct probes *probes, uint64_t now)
{
	vec_each(each, &probes->all) {
		struct probe *probe = *each;

		if (probe->unwanted || probe->request.pinned || now < probe->mapped_ns + RETRY_NS)
			continue;
		if (probe->planted ? uprobes_file_is_mapped(probes->spawns, &probe->pair)
				   : probe->waiters.count > 0) {
			probe->mapped_ns = now;
		} else if (now >= probe->mapped_ns + UNMAPPED_NS) {
			probe->unwanted = true;
			probes->removals += is_shared(probe);
		}
	}
}

/* Requests that were given up come first, since they cost nothing, and slow removals last. */
static struct probe *next_to_do(const struct probes *probes, uint64_t now)
{
	struct probe *to_plant = NULL, *to_remove = NULL;

	vec_each(each, &probes->all) {
		struct probe *probe = *each;

		if (!probe->planted && (probe->unwanted || probes->refused))
			return probe;
		if (probe->retry_ns > now)
			continue;
		if (!probe->planted && !to_plant)
			to_plant = probe;
		else if (probe->unwanted)
			to_remove = probe;
	}
	return to_plant ? to_plant : to_remove;
}

static void name_obstacle(struct probes *probes)
{
	probes->obstacle = NULL;
	vec_each(each, &probes->all) {
		const struct probe *probe = *each;
		const struct abi_hazard *traced =
			hazards_find(&probes->hazards.traced, probe->request.pid);
		struct error err;

		if (probe->planted || probe->unwanted)
			continue;
		if (probes->unsafe)
			error_set(&err,
				  _("latency and failures are unknown for now: %.15s %u is stuck "
				    "holding its mmap lock, and a probe could stop every fork"),
				  probes->hazards.stuck.at->comm, probes->hazards.stuck.at->pid);
		else if (probe->retry_ns && traced)
			error_set(&err,
				  _("latency and failures are unknown for %.15s %u until its "
				    "debugger or tracer detaches"),
				  traced->comm, traced->pid);
		else
			continue;
		probes->obstacle = intern(err.text);
		return;
	}
}

uint64_t probes_work(struct probes *probes)
{
	uint64_t now = clock_now();

	release_unused(probes, now);

	struct probe *probe = next_to_do(probes, now);
	bool free_of_cost = probe && !probe->planted && (probe->unwanted || probes->refused);

	if (!probe)
		probes->unsafe = false;
	else if (free_of_cost)
		discard(probes, probe);
	else if (probe->planted)
		take_out(probes, probe);
	else
		plant(probes, probe);
	name_obstacle(probes);
	if (free_of_cost || (probe && !probes->unsafe))
		return 0;
	vec_each(each, &probes->all)
		if (needs_work(*each) || !(*each)->request.pinned)
			return clock_now() + RETRY_NS;
	return PROBES_NEVER;
}
