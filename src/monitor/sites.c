#include "monitor/sites.h"

#include <string.h>

#include "util/clock.h"

/* A route's first stack is taken to be lost if it has not come after this long. */
#define FIRST_STACK_NS (2 * NS_PER_S)

enum {
	MOST_SITES = 256,
};

struct route {
	uint64_t id;
	struct tally counted; /* in the kernel */
	struct tally ignored; /* of those, from before a reset */
	bool skipped;	      /* some of its creations were not sampled */
	bool lost_stacks;
	uint64_t reused, reused_ignored; /* stacks of its ended threads */
	uint64_t unexplained_ns;	 /* since when it has had counts and no share; or 0 */
	VEC(struct share *) shares;
};

struct sites_of {
	struct hash routes;
	bool stale; /* the sites' figures must be worked out again */
	/* One of the process's sites, with no shares, for the routes whose stacks were lost; or
	 * NULL. */
	struct site *unknown;
};

static const struct stack no_stack;

static struct route *find_route(const struct tracked *tracked, uint64_t id)
{
	return tracked->sites ? hash_get(&tracked->sites->routes, id) : NULL;
}

static struct route *route_of(struct tracked *tracked, uint64_t id)
{
	struct route *route = find_route(tracked, id);

	if (!tracked->sites)
		tracked->sites = xcalloc(1, sizeof(*tracked->sites));
	if (!route) {
		route = xcalloc(1, sizeof(*route));
		route->id = id;
		hash_put(&tracked->sites->routes, id, route);
	}
	return route;
}

/* A reader that has replaced a blocked one has locations of its own for the same native code. */
static bool is_same_place(const struct location *a, const struct location *b)
{
	return a == b || (a && b && a->address && a->address == b->address &&
			  a->frames->at[0].module == b->frames->at[0].module);
}

static bool is_same_stack(const struct stack *a, const struct stack *b)
{
	if (a == b || !a || !b || !a->depth || a->depth != b->depth)
		return a == b;
	for (uint32_t i = 0; i < a->depth; i++)
		if (!is_same_place(a->at[i], b->at[i]))
			return false;
	return true;
}

static struct site *find_site(const struct tracked *tracked, const struct location *start,
			      const struct stack *stack)
{
	vec_each(site, &tracked->process.sites)
		if (is_same_place((*site)->start, start) && is_same_stack((*site)->stack, stack) &&
		    *site != tracked->sites->unknown)
			return *site;
	return NULL;
}

bool sites_are_full(const struct process *process)
{
	return process->sites.count >= MOST_SITES;
}

static struct site *site_of(struct tracked *tracked, const struct location *start,
			    const struct stack *stack)
{
	struct process *process = &tracked->process;
	struct site *site = find_site(tracked, start, stack);

	/* The rest are told apart by their start function alone, and at last not at all. */
	if (!site && (!stack || sites_are_full(process))) {
		stack = &no_stack;
		start = process->sites.count < 2 * MOST_SITES ? start : NULL;
		site = find_site(tracked, start, stack);
	}
	if (!site) {
		site = site_new(start, stack);
		vec_push(&process->sites, site);
	}
	return site;
}

struct share *sites_share(struct tracked *tracked, uint64_t id, const struct location *start,
			  const struct stack *stack)
{
	struct route *route = route_of(tracked, id);
	struct site *site = site_of(tracked, start, stack);

	tracked->sites->stale = true;
	vec_each(share, &route->shares)
		if ((*share)->site == site)
			return *share;

	struct share *share = xcalloc(1, sizeof(*share));

	share->site = site;
	vec_push(&route->shares, share);
	return share;
}

const struct site *sites_of_route(const struct tracked *tracked, uint64_t id)
{
	const struct route *route = find_route(tracked, id);

	return route && route->shares.count == 1 ? route->shares.at[0]->site : NULL;
}

const struct site *sites_first_of_route(const struct tracked *tracked, uint64_t id)
{
	const struct route *route = find_route(tracked, id);

	return route && route->shares.count ? route->shares.at[0]->site : NULL;
}

static void take_route(void *context, uint64_t id, const struct abi_route *now)
{
	struct tracked *tracked = processes_get(context, &now->process);
	struct route *route = route_of(tracked, id);

	if (!memcmp(&route->counted, &now->tally, sizeof(route->counted)) &&
	    route->reused == now->stacks_reused && route->lost_stacks == !!now->stacks_lost)
		return;
	memcpy(&route->counted, &now->tally, sizeof(route->counted));
	route->skipped = now->skipped;
	route->lost_stacks = now->stacks_lost;
	route->reused = now->stacks_reused;
	tracked->sites->stale = true;
}

/* `whole` in the proportion of `part` to `all`; or, where nothing was sampled, of `fallback`. */
static uint64_t portion(uint64_t whole, uint64_t part, uint64_t all, double fallback)
{
	return (uint64_t)((double)whole * (all ? (double)part / (double)all : fallback) + 0.5);
}

static uint64_t alive_in(const struct tally *tally)
{
	return tally->spawned - MIN(tally->spawned, tally->exited);
}

static void divide(const struct route *route)
{
	struct tally exact = route->counted, sampled = { 0 };

	tally_subtract(&exact, &route->ignored);
	vec_each(share, &route->shares)
		tally_add(&sampled, &(*share)->sampled);

	vec_each(entry, &route->shares) {
		const struct tally *own = &(*entry)->sampled;
		struct site *site = (*entry)->site;
		double weight = (double)(own->spawned + own->failed) /
				(double)MAX(sampled.spawned + sampled.failed, 1);
		struct tally part;

		for (int i = 0; i < TALLY_FIELDS; i++)
			part.fields[i] =
				portion(exact.fields[i], own->fields[i], sampled.fields[i], weight);

		/* Divided on its own: as the difference of two estimates it would be noise. */
		uint64_t alive =
			MIN(portion(alive_in(&exact), alive_in(own), alive_in(&sampled), weight),
			    part.spawned);

		part.exited = part.spawned - alive;
		part.short_lived = MIN(part.short_lived, part.exited);
		tally_add(&site->total, &part);
		site->alive += alive;
		site->reused += portion(route->reused - route->reused_ignored, own->exited,
					sampled.exited, weight);
		site->estimated |= route->skipped;
	}
}

static int by_spawns(const void *left, const void *right)
{
	const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;
	uint64_t mine = a->total.spawned + a->total.failed,
		 theirs = b->total.spawned + b->total.failed;

	if (mine != theirs)
		return mine > theirs ? -1 : 1;
	return (a->stack->id > b->stack->id) - (a->stack->id < b->stack->id);
}

/* Adds a route that has no site to `unknown`, unless its stack may still come. */
static void take_unexplained(struct tracked *tracked, struct route *route, uint64_t now_ns,
			     struct tally *unknown)
{
	struct tally exact = route->counted;

	tally_subtract(&exact, &route->ignored);
	if (!exact.spawned && !exact.failed)
		return;
	if (!route->unexplained_ns)
		route->unexplained_ns = now_ns;
	if (route->lost_stacks || now_ns - route->unexplained_ns >= FIRST_STACK_NS)
		tally_add(unknown, &exact);
	else
		tracked->sites->stale = true;
}

static void set_unknown(struct tracked *tracked, const struct tally *tally)
{
	struct process *process = &tracked->process;
	struct site **unknown = &tracked->sites->unknown;
	size_t kept = 0;

	if (!tally_is_empty(tally)) {
		if (!*unknown) {
			*unknown = site_new(NULL, &no_stack);
			vec_push(&process->sites, *unknown);
		}
		(*unknown)->total = *tally;
		(*unknown)->alive = alive_in(tally);
	} else if (*unknown) {
		vec_each(site, &process->sites)
			if (*site != *unknown)
				process->sites.at[kept++] = *site;
		process->sites.count = kept;
		site_free(*unknown);
		*unknown = NULL;
	}
}

static void recount(struct tracked *tracked, uint64_t now_ns)
{
	struct process *process = &tracked->process;
	struct tally unknown = { 0 };
	struct route *route;
	bool skipped = false;

	tracked->sites->stale = false;
	vec_each(site, &process->sites) {
		(*site)->total = (struct tally){ 0 };
		(*site)->alive = (*site)->reused = 0;
		(*site)->estimated = false;
	}
	hash_each(route, &tracked->sites->routes) {
		skipped |= route->skipped;
		if (route->shares.count)
			divide(route);
		else
			take_unexplained(tracked, route, now_ns, &unknown);
	}
	set_unknown(tracked, &unknown);
	/* Creations of any site may be among the unknown, or unsampled on a route that many share.
	 */
	if (tracked->sites->unknown || (skipped && tracked->sites->routes.count > ABI_FINE_ROUTES))
		vec_each(site, &process->sites)
			(*site)->estimated = true;
	if (process->sites.count)
		qsort(process->sites.at, process->sites.count, sizeof(*process->sites.at),
		      by_spawns);
}

void sites_read(const struct parts *parts, struct processes *processes)
{
	if (parts->probe->with_bpf)
		parts->probe->ops->each_route(parts->probe, take_route, processes);
}

void sites_update(const struct table *table)
{
	vec_each(row, &table->processes) {
		struct tracked *tracked = (struct tracked *)*row;

		if (!(*row)->alive || !tracked->sites)
			continue;
		if (tracked->sites->stale)
			recount(tracked, table->time_ns);
		vec_each(site, &(*row)->sites)
			site_advance(*site, table->time_ns, table_window_start(table));
	}
}

static void free_shares(struct route *route)
{
	vec_each(share, &route->shares)
		free(*share);
	vec_free(&route->shares);
}

void sites_reset(struct tracked *tracked)
{
	struct route *route;

	if (!tracked->sites)
		return;
	tracked->sites->unknown = NULL;
	hash_each(route, &tracked->sites->routes) {
		route->ignored = route->counted;
		route->reused_ignored = route->reused;
		route->unexplained_ns = 0;
		free_shares(route);
	}
}

void sites_forget(struct probe *probe, struct tracked *tracked)
{
	struct route *route;

	if (!tracked->sites)
		return;
	hash_each(route, &tracked->sites->routes) {
		if (probe)
			probe->ops->forget_route(probe, route->id);
		free_shares(route);
	}
	hash_free(&tracked->sites->routes, free);
	free(tracked->sites);
	tracked->sites = NULL;
}
