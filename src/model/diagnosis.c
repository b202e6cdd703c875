#include "model/diagnosis.h"

#include "model/spawn_detector.h"
#include "util/clock.h"

#define BIG_STACKS_BYTES (INT64_C(4) << 30)
#define STACK_CACHE_BYTES (40 << 20) /* what glibc keeps of joined threads' stacks */
#define SETTLED_NS (10 * NS_PER_S)
#define MINUTE_NS (60 * NS_PER_S)

enum {
	LEAK_RISE = 50,
	SMALLEST_STACK = 16384,
};

static const struct growth_rule leak_rule = { NS_PER_S, 10 * NS_PER_S, 64 * NS_PER_S, LEAK_RISE };
static const struct growth_rule slow_leak_rule = { MINUTE_NS, 10 * MINUTE_NS, 64 * MINUTE_NS, 10 };
static const struct growth_rule use_rule = { NS_PER_S, 3 * NS_PER_S, 30 * NS_PER_S, 3 };

struct site_trend {
	struct growth alive;
};

struct diagnosis *diagnosis_of(struct process *process)
{
	if (!process->diagnosis) {
		process->diagnosis = xcalloc(1, sizeof(*process->diagnosis));
		process->diagnosis->first_usage = process->usage;
		process->diagnosis->first_tally = process->total;
		process->diagnosis->last_usage = process->usage;
	}
	return process->diagnosis;
}

static bool is_big(int64_t bytes, int64_t address_space_max)
{
	return bytes >= BIG_STACKS_BYTES ||
	       (address_space_max > 0 && bytes >= address_space_max / 2);
}

bool diagnosis_has_big_stacks(const struct diagnosis *diagnosis)
{
	return diagnosis->stacks &&
	       is_big(diagnosis->stack_bytes, diagnosis->last_usage.address_space_max);
}

/* Threads of known stack size, and in `bytes` what they reserve. */
static int64_t count_seen_stacks(const struct process *process, int64_t *bytes)
{
	int64_t count = 0;
	double sum = 0;

	vec_each(site, &process->sites) {
		if ((*site)->stack_size > 0) {
			count += (int64_t)(*site)->alive;
			sum += (double)(*site)->alive * (double)(*site)->stack_size;
		}
	}

	/* Sites may be estimates, and the count of threads is not. */
	int64_t capped = MIN(count, MAX(process->threads - 1, 0));

	*bytes = count ? (int64_t)MIN(sum * (double)capped / (double)count, 1e18) : 0;
	return capped;
}

/* The limit that stops the process, or soon will; or NULL. */
static const struct limit *pressing_limit(const struct process *process)
{
	if (process->recent.failed && process->diagnosis && process->diagnosis->refused.kind)
		return &process->diagnosis->refused;
	return process->limit.kind && limit_percent(&process->limit) >= LIMIT_NEAR_PERCENT
		       ? &process->limit
		       : NULL;
}

static bool is_short_of_room_for_stacks(const struct process *process)
{
	const struct limit *limit = pressing_limit(process);

	return limit && (limit->kind == LIMIT_MAP_COUNT || limit->kind == LIMIT_ADDRESS_SPACE);
}

/* A survey holds until the address space has changed by an eighth. */
static bool survey_is_current(const struct process *process)
{
	int64_t then = process->diagnosis ? process->diagnosis->survey.address_space : 0;

	return llabs(process->usage.address_space - then) <= then / 8;
}

bool diagnosis_wants_survey(const struct process *process)
{
	int64_t surveyed = process->diagnosis ? process->diagnosis->survey.threads : 0, bytes;

	if (process->alive && is_short_of_room_for_stacks(process) && !survey_is_current(process))
		return true;
	return process->alive && process->threads > 2 * surveyed && process->threads >= 8 &&
	       is_big(process->usage.address_space, process->usage.address_space_max) &&
	       count_seen_stacks(process, &bytes) < process->threads * 9 / 10 - 1;
}

static void measure_stacks(const struct process *process, struct diagnosis *diagnosis)
{
	const struct stack_survey *survey = &diagnosis->survey;

	diagnosis->last_usage = process->usage;
	diagnosis->stacks = count_seen_stacks(process, &diagnosis->stack_bytes);
	if (!survey->count)
		return;

	int64_t unseen = MAX(process->threads - 1 - diagnosis->stacks, 0);
	int64_t like_surveyed = MIN(unseen, process->threads * survey->count / survey->threads);

	diagnosis->stacks += like_surveyed;
	diagnosis->stack_bytes += like_surveyed * survey->size;
}

/* A process may fail and end between two refreshes; the failure's own figures are then the last. */
static void measure_stacks_at_failure(const struct failure *failure, struct diagnosis *diagnosis)
{
	int64_t stacks = failure->usage.threads - 1;

	diagnosis->last_usage = failure->usage;
	if (stacks <= diagnosis->stacks || failure->stack_size <= 0 ||
	    failure->stack_size > failure->usage.address_space / stacks)
		return;
	diagnosis->stacks = stacks;
	diagnosis->stack_bytes = stacks * failure->stack_size;
}

static int64_t smallest_stack(const struct process *process)
{
	int64_t smallest = INT64_MAX;

	vec_each(site, &process->sites)
		if ((*site)->stack_size > 0 && (*site)->total.exited)
			smallest = MIN(smallest, (*site)->stack_size);
	return smallest == INT64_MAX ? SMALLEST_STACK : smallest;
}

/* Where creations are not probed, each may have mapped a stack. */
static int64_t stacks_mapped(const struct tally *tally)
{
	return (int64_t)(tally->spawned - tally->timed + tally->new_stacks);
}

/*
 * Stacks that no live thread accounts for, since `before`. Three signs must agree, for each alone
 * has innocent causes: musl maps every stack anew, and programs map files and grow their heaps.
 * Stacks without a guard mapping merge, so the other two suffice if they match to a tenth.
 */
static int64_t count_unjoined(const struct process *process, const struct usage *now,
			      const struct usage *before, const struct tally *tally_before)
{
	int64_t by_calls = stacks_mapped(&process->total) - stacks_mapped(tally_before);
	int64_t by_mappings = (now->map_count - before->map_count) / 2;
	int64_t by_size = (now->address_space - before->address_space) / smallest_stack(process);

	if (now->map_count < 0 || before->map_count < 0)
		return 0;

	int64_t seen_mapped = (int64_t)(process->total.new_stacks - tally_before->new_stacks);
	int64_t stacks = MIN(by_calls, by_size);

	if (seen_mapped != by_calls || llabs(by_size - by_calls) > by_calls / 10)
		stacks = MIN(stacks, by_mappings);
	return stacks - (now->threads - before->threads);
}

/* A leak stays a finding while its threads stay, until its last rise has left the window. */
static void review_leak(struct leak *leak, enum leak_kind kind, int64_t level, bool expired)
{
	if (leak->kind != kind)
		return;
	leak->level = level;
	if (expired ||
	    level < leak->rise.from.level + (leak->rise.to.level - leak->rise.from.level) / 2)
		leak->kind = LEAK_NONE;
}

static void watch_level(struct leak *leak, enum leak_kind kind, struct growth *growth,
			const struct growth_rule *rule, struct growth_point now)
{
	struct rise rise;

	if (growth_add(growth, rule, now.time_ns, now.level) && growth_find(growth, rule, &rise) &&
	    (!leak->kind || kind <= leak->kind))
		*leak = (struct leak){ .kind = kind, .rise = rise, .level = now.level };
}

static void watch_sites(struct process *process, uint64_t now_ns, struct leak *leak)
{
	vec_each(each, &process->sites) {
		struct site *site = *each;

		if (!site->trend && site->alive)
			site->trend = xcalloc(1, sizeof(*site->trend));
		if (site->trend)
			watch_level(leak, LEAK_SLOW, &site->trend->alive, &slow_leak_rule,
				    (struct growth_point){ now_ns, (int64_t)site->alive });
	}
}

static int64_t most_alive(const struct process *process)
{
	uint64_t most = 0;

	vec_each(site, &process->sites)
		most = MAX(most, (*site)->alive);
	return (int64_t)most;
}

static void watch_leaks(struct process *process, const struct table *table)
{
	struct diagnosis *diagnosis = process->diagnosis;
	struct leak *leak = &diagnosis->leak;
	uint64_t now_ns = table->time_ns;
	int64_t unjoined = count_unjoined(process, &process->usage, &diagnosis->first_usage,
					  &diagnosis->first_tally);

	/* The first creations came in the interval before the process was first looked at. */
	if (!diagnosis->live.count && table->interval_ns && process->total.spawned)
		growth_add(&diagnosis->live, &leak_rule,
			   MAX(now_ns - table->interval_ns, process->start_ns),
			   process->threads -
				   (int64_t)(process->total.spawned - process->total.exited));
	watch_level(leak, LEAK_THREADS, &diagnosis->live, &leak_rule,
		    (struct growth_point){ now_ns, process->threads });
	watch_level(leak, LEAK_UNJOINED, &diagnosis->unjoined, &leak_rule,
		    (struct growth_point){ now_ns, unjoined });
	if (unjoined >= LEAK_RISE)
		leak->merged =
			process->usage.map_count - diagnosis->first_usage.map_count < unjoined;
	watch_sites(process, now_ns, leak);

	/* One that has run into a limit cannot rise, and is no less a leak for that. */
	uint64_t age_ns = now_ns - leak->rise.to.time_ns;
	bool expired = table->window_ns && age_ns > table->window_ns && !process->recent.failed;

	/* A pool that fills slowly looks like a leak until it is full. */
	uint64_t span_ns = leak->rise.to.time_ns - leak->rise.from.time_ns;
	bool settled = now_ns - diagnosis->grew_ns > MAX(SETTLED_NS, span_ns / 3) &&
		       !pressing_limit(process);

	review_leak(leak, LEAK_THREADS, process->threads, expired || settled);
	review_leak(leak, LEAK_UNJOINED, unjoined, expired);
	review_leak(leak, LEAK_SLOW, most_alive(process), expired && age_ns > 5 * MINUTE_NS);
}

/* Stacks never joined can exhaust a limit in less time than a rise must last. */
static void catch_quick_leak(const struct process *process, uint64_t now_ns)
{
	struct diagnosis *diagnosis = process->diagnosis;
	const struct usage *usage = &process->failure.usage;
	int64_t unjoined = count_unjoined(process, usage, &(struct usage){ .threads = 1 },
					  &(struct tally){ 0 });
	enum limit_kind kind = diagnosis->refused.kind;
	bool to_blame =
		kind == LIMIT_MAP_COUNT
			? 2 * unjoined > usage->map_count / 2
			: kind == LIMIT_ADDRESS_SPACE &&
				  process->total.new_stacks == process->total.timed &&
				  unjoined > usage->address_space / 2 / smallest_stack(process);

	if ((!diagnosis->leak.kind || diagnosis->leak.kind >= LEAK_OLD_THREADS) &&
	    unjoined >= LEAK_RISE && to_blame)
		diagnosis->leak = (struct leak){
			.kind = LEAK_UNJOINED,
			.rise = { { now_ns - process->recent_ns, 0 }, { now_ns, 0 } },
			.level = unjoined,
		};
}

/* Stacks that a survey found, that no thread is using, and that take most of what is in use. */
static int64_t count_old_unjoined(const struct process *process)
{
	const struct stack_survey *survey = &process->diagnosis->survey;

	if (!is_short_of_room_for_stacks(process) || !survey->of_threads ||
	    !survey_is_current(process))
		return 0;

	int64_t count = survey->count - survey->threads - STACK_CACHE_BYTES / survey->size;
	const struct limit *limit = pressing_limit(process);
	int64_t each = limit->kind == LIMIT_MAP_COUNT ? 2 : survey->size;

	return count >= LEAK_RISE && count > limit->used / 2 / each ? count : 0;
}

/* Most often the damage is done before anybody looks, and nothing can rise any more. */
static void find_old_leak(const struct process *process, uint64_t now_ns)
{
	struct leak *leak = &process->diagnosis->leak;

	if (leak->kind && leak->kind < LEAK_OLD_THREADS)
		return;
	*leak = (struct leak){ .level = count_old_unjoined(process) };
	if (leak->level) {
		leak->kind = LEAK_OLD_UNJOINED;
	} else if (pressing_limit(process)) {
		leak->abandoned = abandoned_find(process->thread_list,
						 MAX(LEAK_RISE, process->threads / 3), now_ns);
		leak->kind = leak->abandoned.count ? LEAK_OLD_THREADS : LEAK_NONE;
	}
}

/* How much of a limit each leaked thread or stack has taken so far. */
static double cost_of_each(const struct process *process, enum limit_kind kind)
{
	const struct diagnosis *diagnosis = process->diagnosis;
	const struct usage *now = &process->usage, *first = &diagnosis->first_usage;
	bool unjoined = diagnosis->leak.kind == LEAK_UNJOINED;
	int64_t leaked = unjoined ? diagnosis->leak.level : now->threads - first->threads;

	if (kind != LIMIT_MAP_COUNT && kind != LIMIT_ADDRESS_SPACE)
		return !unjoined;
	if (leaked <= 0 || (kind == LIMIT_MAP_COUNT && diagnosis->leak.merged))
		return 0;
	return (double)(kind == LIMIT_MAP_COUNT ? now->map_count - first->map_count
						: now->address_space - first->address_space) /
	       (double)leaked;
}

/* The fullest limit need not be the first that a leak reaches. */
static void look_ahead(struct process *process, const struct machine_limits *machine)
{
	struct leak *leak = &process->diagnosis->leak;
	struct limit *ahead = &leak->ahead;

	*ahead = (struct limit){ .time_left_ns = -1 };
	if (!leak->kind || leak->rise.to.level <= leak->rise.from.level)
		return;
	for (enum limit_kind kind = LIMIT_NONE + 1; kind < LIMIT_KIND_COUNT; kind++) {
		struct limit limit = limit_of(kind, &process->usage, machine);
		double cost = limit.kind ? cost_of_each(process, kind) : 0;

		if (cost <= 0)
			continue;
		limit.time_left_ns = growth_time_for(
			&leak->rise, (int64_t)MIN((double)(limit.max - limit.used) / cost, 1e18));
		if (!ahead->kind || limit.time_left_ns < ahead->time_left_ns)
			*ahead = limit;
	}
	if (ahead->kind == process->limit.kind)
		ahead->owner = process->limit.owner;
	else if (ahead->kind == LIMIT_NPROC)
		ahead->owner = process->user;
	else if (ahead->kind == LIMIT_CGROUP_PIDS &&
		 process->usage.cgroup_id == process->usage.own_cgroup_id)
		ahead->owner = process->cgroup;
	if (ahead->kind && ahead->kind != process->limit.kind && !pressing_limit(process))
		process->limit = *ahead;
}

static void watch_limit(struct limit *limit, struct diagnosis *diagnosis, uint64_t now_ns)
{
	if (limit->kind != diagnosis->use_kind) {
		diagnosis->use_kind = limit->kind;
		diagnosis->use.count = 0;
	}
	if (growth_add(&diagnosis->use, &use_rule, now_ns, limit->used) &&
	    !growth_find(&diagnosis->use, &use_rule, &diagnosis->use_rise))
		diagnosis->use_rise = (struct rise){ 0 };
	if (diagnosis->use_rise.to.time_ns && limit->used < limit->max)
		limit->time_left_ns =
			growth_time_for(&diagnosis->use_rise, limit->max - limit->used);
}

/* Once a process has ended, only late counts and better names can change its findings. */
static bool is_settled(const struct process *process, struct diagnosis *diagnosis)
{
	uint64_t before = diagnosis->final_state;
	uint64_t state = hash_mix(hash_bytes(&process->total, sizeof(process->total)),
				  location_generation());

	vec_each(site, &process->sites)
		state = hash_mix(state, hash_bytes(&(*site)->recent, sizeof((*site)->recent)));
	diagnosis->final_state = hash_mix(state, diagnosis->limit_users.kind);
	return diagnosis->final_state == before;
}

void diagnosis_update(struct process *process, const struct circumstances *circumstances)
{
	struct diagnosis *diagnosis = diagnosis_of(process);
	const struct table *table = circumstances->table;

	if (!process->alive && is_settled(process, diagnosis))
		return;
	if (process->alive) {
		if (process->usage.threads > diagnosis->last_usage.threads)
			diagnosis->grew_ns = table->time_ns;
		measure_stacks(process, diagnosis);
		watch_leaks(process, table);
		watch_limit(&process->limit, diagnosis, table->time_ns);
		look_ahead(process, circumstances->machine);
	} else if (process->recent.failed) {
		measure_stacks_at_failure(&process->failure, diagnosis);
	}
	if (process->recent.failed)
		catch_quick_leak(process, table->time_ns);
	if (process->alive)
		find_old_leak(process, table->time_ns);
	spawn_detectors_run(process, circumstances);
}
