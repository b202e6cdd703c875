#include "monitor/inspect.h"

#include "monitor/planting.h"
#include "monitor/roster.h"
#include "util/clock.h"

/* Looks follow one another at a third of the image's age, until it is this old. */
#define YOUNG_NS (3 * NS_PER_S)
/* By this age an image has shown whether it holds a runtime. */
#define REVEALED_NS (30 * NS_PER_MS)
#define SHORTEST_GAP_NS (NS_PER_MS / 2)

enum {
	MOST_IMAGES = 8192,
	PLAIN_AFTER = 4, /* looks at young processes that saw the C library and no runtime */
};

/* What is known of a program, so that a busy machine's execs of `sh` cost no look. */
struct image {
	unsigned int plain_looks;
	bool special; /* it needs probes or a plan for each process */
};

struct inspector {
	struct planting *planting; /* NULL while latency is off */
	struct hash images;
	tracked_vec due;
};

struct inspector *inspector_new(void)
{
	return xcalloc(1, sizeof(struct inspector));
}

void inspector_free(struct inspector *inspector)
{
	planting_free(inspector->planting);
	hash_free(&inspector->images, free);
	vec_free(&inspector->due);
	free(inspector);
}

static struct image *image_of(struct inspector *inspector, const struct tracked *tracked)
{
	uint64_t key = hash_bytes(&tracked->image, sizeof(tracked->image));
	struct image *image = hash_get(&inspector->images, key);

	if (image)
		return image;
	if (inspector->images.count >= MOST_IMAGES)
		hash_free(&inspector->images, free);
	image = xcalloc(1, sizeof(*image));
	hash_put(&inspector->images, key, image);
	return image;
}

static bool can_skip(struct inspector *inspector, const struct tracked *tracked)
{
	const struct image *image = image_of(inspector, tracked);

	return !tracked->must_inspect && !image->special && image->plain_looks >= PLAIN_AFTER &&
	       (!inspector->planting || planting_is_shared(inspector->planting));
}

static void schedule(struct monitor *monitor, struct tracked *tracked, uint64_t time_ns)
{
	/* inspect_forget() has been called for one that is not alive, and it may be freed. */
	if (!monitor->spawns || tracked->exit_seen || !tracked->process.alive)
		return;
	if (!tracked->inspect_ns)
		vec_push(&monitor->inspector->due, tracked);
	tracked->inspect_ns = time_ns;
}

void inspect_new_image(struct monitor *monitor, struct tracked *tracked, uint64_t since_ns)
{
	tracked->image_ns = since_ns;
	tracked->inspected_ns = 0;
	tracked->planned = tracked->looked_after_spawn = false;
	if (!can_skip(monitor->inspector, tracked))
		schedule(monitor, tracked, 1);
}

void inspect_soon(struct monitor *monitor, struct tracked *tracked)
{
	/* Not at once: most often the whole process is exiting. */
	if (!can_skip(monitor->inspector, tracked))
		schedule(monitor, tracked, clock_now() + 2 * NS_PER_MS);
}

/* A library may have come by dlopen(), or the thread that a probe was tied to may have ended. */
void inspect_after_spawn(struct monitor *monitor, struct tracked *tracked, bool probed)
{
	bool orphaned = !probed && monitor->inspector->planting && tracked->leader_exited &&
			clock_now() - tracked->inspected_ns > NS_PER_S;

	if (tracked->inspect_ns || (tracked->looked_after_spawn && !orphaned))
		return;
	tracked->looked_after_spawn = true;
	if (probed && !target_runtime(tracked->target))
		return;
	tracked->must_inspect = true;
	tracked->replant |= orphaned;
	schedule(monitor, tracked, 1);
}

void inspect_runtime(struct monitor *monitor, struct tracked *tracked)
{
	struct abi_plan plan = { 0 };

	if (!target_runtime(tracked->target))
		return;
	if (monitor->options.stacks) {
		target_begin(tracked->target);
		tracked->planned = target_plan(tracked->target, &plan);
	}
	/* A module may offer a first plan while it still waits for a better one. */
	if (plan.interp != ABI_INTERP_NONE) {
		spawns_set_plan(monitor->spawns, &tracked->key, &plan);
		tracked->has_plan = true;
	}
	pthread_mutex_lock(&monitor->lock);
	tracked->process.runtime = target_runtime(tracked->target);
	pthread_mutex_unlock(&monitor->lock);
}

/* Returns whether it should be looked at again. */
static bool inspect(struct monitor *monitor, struct tracked *tracked, uint64_t age)
{
	struct inspector *inspector = monitor->inspector;

	if (!target_refresh(roster_target(monitor, tracked)))
		return false;
	inspect_runtime(monitor, tracked);

	enum libc libc = planting_cover(inspector->planting, tracked);
	struct image *image = image_of(inspector, tracked);
	bool has_runtime = tracked->process.runtime;

	image->special |= has_runtime || libc == LIBC_STATIC;
	if (libc != LIBC_NOT_YET)
		image->plain_looks += age > REVEALED_NS ? PLAIN_AFTER : 1;
	return age < YOUNG_NS &&
	       (libc == LIBC_NOT_YET || (has_runtime ? !tracked->planned : age < REVEALED_NS));
}

static void run_one(struct monitor *monitor, struct tracked *tracked, uint64_t now)
{
	uint64_t age = now - MIN(now, tracked->image_ns);
	bool was_open = tracked->target;

	tracked->inspect_ns = 0;
	if (tracked->exit_seen || can_skip(monitor->inspector, tracked))
		return;
	if (inspect(monitor, tracked, age))
		tracked->inspect_ns = now + MAX(age / 3, SHORTEST_GAP_NS);
	tracked->inspected_ns = now;
	tracked->must_inspect = false;
	/* What was read may not be whole yet, and of most processes it is never needed. */
	tracked->maps_stale = true;
	if (!was_open && !tracked->inspect_ns && !tracked->has_plan) {
		target_close(tracked->target);
		tracked->target = NULL;
	}
}

static void show_sight(struct monitor *monitor)
{
	const struct planting *planting = monitor->inspector->planting;
	bool planted = planting && planting_works(planting);

	pthread_mutex_lock(&monitor->lock);
	monitor->table.sight =
		planted && spawns_can_probe_returns(monitor->spawns) ? SIGHT_LATENCY : SIGHT_COUNTS;
	monitor->table.probes_planted = planted;
	monitor->table.probes_shared = planted && planting_is_shared(planting);
	pthread_mutex_unlock(&monitor->lock);
}

uint64_t inspect_run(struct monitor *monitor, uint64_t most_ns)
{
	struct inspector *inspector = monitor->inspector;
	uint64_t began = clock_now(), now = began, next = NEVER;
	size_t kept = 0;

	if (inspector->planting)
		planting_tidy(inspector->planting);
	if (!inspector->due.count)
		return NEVER;
	/* The newest first: a process that has just started is about to create its threads. */
	for (size_t i = inspector->due.count; i-- && now - began < most_ns;) {
		if (inspector->due.at[i]->inspect_ns > now)
			continue;
		run_one(monitor, inspector->due.at[i], now);
		now = clock_now();
	}
	vec_each(tracked, &inspector->due) {
		if (!(*tracked)->inspect_ns)
			continue;
		next = MIN(next, (*tracked)->inspect_ns);
		inspector->due.at[kept++] = *tracked;
	}
	inspector->due.count = kept;
	show_sight(monitor);
	return next;
}

void inspect_forget(struct monitor *monitor, struct tracked *tracked)
{
	tracked_vec *due = &monitor->inspector->due;

	for (size_t i = 0; tracked->inspect_ns && i < due->count; i++) {
		if (due->at[i] == tracked) {
			due->at[i] = due->at[--due->count];
			tracked->inspect_ns = 0;
		}
	}
	if (monitor->inspector->planting)
		planting_forget(monitor->inspector->planting, tracked->process.pid);
}

bool inspect_latency_is_on(const struct monitor *monitor)
{
	return monitor->inspector->planting;
}

void inspect_set_latency(struct monitor *monitor, bool on)
{
	struct inspector *inspector = monitor->inspector;
	struct tracked *tracked;

	planting_free(inspector->planting);
	inspector->planting = on ? planting_new(monitor) : NULL;
	if (on) {
		hash_free(&inspector->images, free);
		hash_each(tracked, &monitor->tracked)
			schedule(monitor, tracked, 1);
	}
	show_sight(monitor);
}

bool inspect_is_musl(const struct monitor *monitor, struct tracked *tracked, uint64_t address)
{
	const struct mapping *mapping = maps_find(target_maps(tracked->target), address);

	return mapping && monitor->inspector->planting &&
	       planting_is_musl(monitor->inspector->planting, mapping);
}
