#include "model/service.h"

#include <assert.h>
#include <string.h>

static uint64_t service_of(const struct process *process)
{
	return process->service ? process->service : process->id;
}

static int by_service_and_age(const void *left, const void *right)
{
	const struct process *a = *(const struct process *const *)left;
	const struct process *b = *(const struct process *const *)right;

	if (service_of(a) != service_of(b))
		return service_of(a) < service_of(b) ? -1 : 1;
	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return a->pid - b->pid;
}

/* With `service` 0, those of every service. */
void service_members(const struct table *table, uint64_t service, process_vec *members)
{
	members->count = 0;
	vec_each(process, &table->processes)
		if ((!service || service_of(*process) == service) && column_row_is_listed(*process))
			vec_push(members, *process);
	if (members->count)
		qsort(members->at, members->count, sizeof(*members->at), by_service_and_age);
}

/* For figures that are negative where unknown. */
#define ADD_KNOWN(sum, more) ((sum) = (more) < 0 ? (sum) : MAX(sum, 0) + (more))

static void add_spawns(struct process *sum, const struct process *more)
{
	tally_add(&sum->total, &more->total);
	tally_add(&sum->recent, &more->recent);
	sum->spawn_rate += more->spawn_rate;
	sum->exit_rate += more->exit_rate;
	sum->fail_rate += more->fail_rate;
	sum->forked += more->forked;
	ADD_KNOWN(sum->fork_rate, more->fork_rate);
	for (size_t i = 0; i < TREND_LENGTH; i++)
		ADD_KNOWN(sum->trend.rate[i], more->trend.rate[i]);
	if (!more->durations)
		return;

	struct durations *durations = shared_edit(sum->durations);

	histogram_merge(&durations->latency, &more->durations->latency);
	histogram_merge(&durations->lifetime, &more->durations->lifetime);
	histogram_merge(&durations->total_latency, &more->durations->total_latency);
	histogram_merge(&durations->total_lifetime, &more->durations->total_lifetime);
}

static void add_threads(struct process *sum, const struct process *more)
{
	sum->threads += more->threads;
	ADD_KNOWN(sum->cpu_percent, more->cpu_percent);
	ADD_KNOWN(sum->rss, more->rss);
	ADD_KNOWN(sum->stuck.count, more->stuck.count);
	if (more->stuck.since_ns)
		sum->stuck.since_ns = MIN(sum->stuck.since_ns ?: UINT64_MAX, more->stuck.since_ns);
	for (size_t i = 0; i < ACTIVITY_COUNT; i++)
		sum->activities[i] += more->activities[i];
	if (more->limit.kind &&
	    (!sum->limit.kind || limit_percent(&more->limit) > limit_percent(&sum->limit)))
		sum->limit = more->limit;
}

/* Workers tend to share their troubles, so the first finding of each kind speaks for all. */
static void add_findings(struct process *sum, const struct process *more)
{
	vec_each(finding, &more->findings) {
		bool known = false;

		vec_each(own, &sum->findings)
			known |= own->id == finding->id;
		if (!known)
			findings_add(&sum->findings, finding_copy(finding));
	}
}

static void add_sites(struct process *sum, const struct process *more)
{
	if (!more->sites.count)
		return;

	struct process *copy = process_copy(more);

	vec_each(site, &copy->sites)
		vec_push(&sum->sites, *site);
	copy->sites.count = 0;
	process_free(copy);
}

struct process *service_merge(const process_vec *members)
{
	assert(members->count);

	const struct process *leader = members->at[0];

	for (size_t i = 1; !leader->alive && i < members->count; i++)
		leader = members->at[i]->alive ? members->at[i] : leader;

	struct process *sum = process_copy(leader);

	sum->id = service_of(leader);
	thread_list_release(sum->thread_list);
	sum->thread_list = NULL;
	vec_each(member, members) {
		if (*member == leader)
			continue;
		add_spawns(sum, *member);
		add_sites(sum, *member);
		if ((*member)->alive) {
			add_threads(sum, *member);
			add_findings(sum, *member);
		}
	}
	return sum;
}

void services_fold(struct services *services, const struct table *table)
{
	struct table figures = *table;
	process_vec all = { 0 };

	figures.processes.count = 0;

	struct table *folded = table_snapshot(&figures);

	services_free(services);
	service_members(table, 0, &all);
	for (size_t from = 0, to = 0; from < all.count; from = to) {
		uintptr_t alive = 0;

		while (to < all.count && service_of(all.at[to]) == service_of(all.at[from]))
			alive += all.at[to++]->alive;
		vec_push(&folded->processes,
			 service_merge(&(process_vec){ .at = all.at + from, .count = to - from }));
		if (alive > 1)
			hash_put(&services->sizes, service_of(all.at[from]), (void *)alive);
	}
	services->table = folded;
	vec_free(&all);
}

size_t services_size(const struct services *services, uint64_t id)
{
	return MAX((uintptr_t)hash_get(&services->sizes, id), 1);
}

void services_free(struct services *services)
{
	table_release(services->table);
	hash_free(&services->sizes, NULL);
	services->table = NULL;
}
