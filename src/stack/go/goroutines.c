#include "stack/go/goroutines.h"

#include <string.h>

#include "stack/go/waits.h"
#include "stack/step.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/intern.h"

enum {
	STATUS_RUNNABLE = 1,
	STATUS_WAITING = 4,
	STATUS_PREEMPTED = 9,
	STATUS_LEAKED = 10,
	STATUS_SCANNED = 0x1000, /* a flag */

	BATCH = 128,
	MOST_TRIES = 3,
	MOST_DEPTH = 1024,
	MOST_STACK_BYTES = 1 << 18,
	MOST_PASS_BYTES = 1 << 29,
	MOST_KEPT_FRAMES = 1 << 20,
	MOST_LOCKS = 8, /* that get a group of their own, among goroutines with one stack */
	/* The count of switches has 8 bits, so it can agree by chance; but not this often. */
	AGREEMENTS_TO_DATE = 3,
	PARKING_DEPTH = 3,
	/* A function keeps its first argument just above its frame. */
	FIRST_ARGUMENT = ARCH_IS_X86_64 ? 0 : 8,
};

/* What is read of a runtime.g. It is the same for as long as the goroutine does not run. */
struct state {
	uint64_t id, sp, pc, link, stack_high, go_pc, start_pc;
	uint32_t status;
	uint16_t reason, switches;
};

/* A stack with its reason and its go statement, shared by the goroutines that have them. */
struct path {
	const char *reason;
	struct go_wait wait;
	const struct location *created_by;
	size_t depth;
	bool used; /* in this pass */
	const struct location *at[];
};

/* One entry of runtime.allgs, from which the runtime never removes any. */
struct slot {
	struct path *path; /* NULL unless it is parked */
	uint64_t fingerprint;
	uint64_t wait_id;
	uint64_t first_seen_ns;
	uint64_t since_ns; /* UINT64_MAX where unknown */
	uint32_t agreements;
};

/* A goroutine whose stack is to be read. */
struct reading {
	struct slot *slot;
	uint64_t address;
	struct state state;
};

/* Goroutines with one path and one wait_id. */
struct group {
	struct path *path;
	uint64_t wait_id, count, since_ns;
};

typedef VEC(struct group) group_vec;

struct goroutines {
	struct go_program *program;
	struct go_code code;
	bool same_clock;
	VEC(struct slot) slots;
	struct hash paths;
	size_t kept_frames;

	/* For the pass in progress. */
	size_t bytes_left;
	VEC(uint8_t) buffer;
};

struct goroutines *goroutines_new(struct go_program *program, struct go_code code, bool same_clock)
{
	struct goroutines *goroutines = xcalloc(1, sizeof(*goroutines));

	goroutines->program = program;
	goroutines->code = code;
	goroutines->same_clock = same_clock;
	return goroutines;
}

void goroutines_free(struct goroutines *goroutines)
{
	if (!goroutines)
		return;
	vec_free(&goroutines->slots);
	hash_free(&goroutines->paths, free);
	free(goroutines);
}

static uint64_t word_at(const void *bytes, size_t offset)
{
	uint64_t word;

	memcpy(&word, (const uint8_t *)bytes + offset, sizeof(word));
	return word;
}

/* False unless the piece holds a goroutine that is alive and has no thread. */
static bool parse_parked(const struct go_layout *g, const struct memory_piece *piece,
			 struct state *state)
{
	const uint8_t *bytes = piece->out;

	if (!piece->read || word_at(bytes, g->self) != piece->address || word_at(bytes, g->thread))
		return false;
	*state = (struct state){
		.id = word_at(bytes, g->id),
		.sp = word_at(bytes, g->sp),
		.pc = word_at(bytes, g->pc),
		.link = word_at(bytes, g->link),
		.stack_high = word_at(bytes, sizeof(uint64_t)),
		.go_pc = word_at(bytes, g->go_pc),
		.start_pc = word_at(bytes, g->start_pc),
		.status = (uint32_t)word_at(bytes, g->status) & ~STATUS_SCANNED,
		.reason = bytes[g->reason],
		.switches = bytes[g->switches],
	};
	return state->status == STATUS_WAITING || state->status == STATUS_RUNNABLE ||
	       state->status == STATUS_PREEMPTED || state->status == STATUS_LEAKED;
}

/* The collector may move the stack of a goroutine that sleeps, so only its depth counts. */
static uint64_t fingerprint(struct state state)
{
	state.sp -= state.stack_high;
	state.stack_high = 0;
	return hash_bytes(&state, sizeof(state));
}

/* A stack as addresses, innermost first. */
struct trace {
	uint64_t at[MOST_DEPTH];
	size_t depth;
	bool whole;
	uint64_t argument; /* of the function that parked it; or 0 */
};

static bool takes_wait_object(const struct go_program *program, uint64_t address)
{
	return go_is_in(program, GO_SEMACQUIRE, address) ||
	       go_is_in(program, GO_CHAN_RECEIVE, address) ||
	       go_is_in(program, GO_CHAN_SEND, address);
}

static void unwind(const struct goroutines *goroutines, const struct state *state,
		   const struct memory_piece *stack, struct trace *trace)
{
	/* With a sample of this kind, nothing is read beyond the copy. */
	struct raw_sample sample = { .kind = RAW_CREATOR,
				     .stack_address = stack->address,
				     .stack = stack->out,
				     .stack_size = stack->read ? stack->size : 0 };
	struct walk walk = { .sample = &sample,
			     .pc = state->pc,
			     .sp = state->sp,
			     .interrupted = state->pc == state->start_pc };

#ifdef __aarch64__
	walk.r[ABI_LR] = state->link;
	walk.known = REGISTER_BIT(ABI_LR);
#endif
	trace->depth = trace->argument = 0;
	trace->whole = false;
	while (trace->depth < MOST_DEPTH) {
		uint64_t address = walk.pc - !walk.interrupted;
		const struct rule *rule = goroutines->code.rule(goroutines->code.target, address);

		if (!rule || rule->kind == RULE_NONE || rule->kind == RULE_PROGRAM)
			return;
		trace->at[trace->depth++] = address;
		trace->whole = go_is_in(goroutines->program, GO_EXIT, address);
		if (trace->whole || step_plain(&walk, rule) != STEP_DONE)
			return;
		if (trace->depth <= PARKING_DEPTH &&
		    takes_wait_object(goroutines->program, address))
			walk_read(&walk, walk.sp + FIRST_ARGUMENT, &trace->argument,
				  sizeof(trace->argument));
	}
}

static struct path *new_path(struct goroutines *goroutines, const struct state *state,
			     const struct trace *trace)
{
	const struct go_code *code = &goroutines->code;
	struct path *path = xcalloc(1, sizeof(*path) + (trace->depth + 1) * sizeof(*path->at));

	for (; path->depth < trace->depth; path->depth++)
		path->at[path->depth] = code->locate(code->target, trace->at[path->depth]);
	if (!trace->whole)
		path->at[path->depth++] = location_cut();
	if (state->go_pc && state->id != 1)
		path->created_by = code->locate(code->target, state->go_pc - 1);
	if (state->status == STATUS_RUNNABLE || state->status == STATUS_PREEMPTED) {
		path->reason = intern("runnable");
		path->wait.kind = WAIT_NONE;
	} else {
		path->reason = go_program_reason(goroutines->program, state->reason);
		path->wait = go_wait_of_goroutine(goroutines->program, path->reason, trace->at,
						  trace->depth);
	}
	goroutines->kept_frames += path->depth;
	return path;
}

static struct path *find_path(struct goroutines *goroutines, const struct state *state,
			      const struct trace *trace)
{
	bool waits = state->status == STATUS_WAITING || state->status == STATUS_LEAKED;
	uint64_t key = hash_bytes(trace->at, trace->depth * sizeof(*trace->at));

	key = hash_mix(hash_mix(key, state->go_pc), waits ? state->reason : GO_REASON_COUNT);

	struct path *path = hash_get(&goroutines->paths, key);

	if (path)
		return path;
	if (trace->depth && goroutines->kept_frames >= MOST_KEPT_FRAMES)
		return find_path(
			goroutines,
			&(struct state){ .status = state->status, .reason = state->reason },
			&(struct trace){ .depth = 0 });
	path = new_path(goroutines, state, trace);
	hash_put(&goroutines->paths, key, path);
	return path;
}

/* The collector dates the waits that it finds. Others are dated by our own passes. */
static void date(const struct goroutines *goroutines, struct slot *slot,
		 const struct memory_piece *g)
{
	uint64_t since_ns = word_at(g->out, goroutines->program->g.since);

	slot->since_ns = slot->agreements >= AGREEMENTS_TO_DATE ? slot->first_seen_ns : UINT64_MAX;
	if (since_ns && goroutines->same_clock && slot->path->wait.kind != WAIT_NONE)
		slot->since_ns = MIN(slot->since_ns, since_ns);
}

static void record(struct goroutines *goroutines, const struct reading *reading,
		   const struct memory_piece *stack)
{
	struct trace trace;

	unwind(goroutines, &reading->state, stack, &trace);

	struct path *path = find_path(goroutines, &reading->state, &trace);
	bool identified = path->wait.identified && trace.argument;

	*reading->slot = (struct slot){
		.path = path,
		/* A stack that this pass had no room for is read in the next. */
		.fingerprint = goroutines->bytes_left ? fingerprint(reading->state) : 0,
		.wait_id = identified ? trace.argument - path->wait.offset : 0,
		.first_seen_ns = clock_now(),
	};
}

/* Points each piece at its own part of the buffer, and reads them in order. */
static void read_pieces(struct goroutines *goroutines, struct memory_piece *pieces, size_t count)
{
	size_t total = 1;

	for (size_t i = 0; i < count; i++)
		total += pieces[i].size;
	vec_reserve(&goroutines->buffer, total);
	for (size_t i = 0, at = 0; i < count; at += pieces[i++].size)
		pieces[i].out = goroutines->buffer.at + at;
	memory_read_pieces(goroutines->program->memory, pieces, count);
}

/* Keeps, and counts, the readings of goroutines that have changed and are parked again. */
static size_t read_stacks(struct goroutines *goroutines, struct reading *readings, size_t count)
{
	const struct go_layout *g = &goroutines->program->g;
	struct memory_piece pieces[2 * BATCH];
	size_t again = 0;

	for (size_t i = 0; i < count; i++) {
		const struct state *state = &readings[i].state;
		size_t size = MIN(state->stack_high - state->sp, MOST_STACK_BYTES);

		size = MIN(size, goroutines->bytes_left);
		goroutines->bytes_left -= size;
		pieces[2 * i] = (struct memory_piece){ .address = state->sp, .size = size };
		pieces[2 * i + 1] =
			(struct memory_piece){ .address = readings[i].address, .size = g->size };
	}
	read_pieces(goroutines, pieces, 2 * count);
	for (size_t i = 0; i < count; i++) {
		struct state after;

		if (!parse_parked(g, &pieces[2 * i + 1], &after))
			continue;
		if (memcmp(&after, &readings[i].state, sizeof(after)) != 0) {
			readings[again] = readings[i];
			readings[again++].state = after;
			continue;
		}
		record(goroutines, &readings[i], &pieces[2 * i]);
		date(goroutines, readings[i].slot, &pieces[2 * i + 1]);
	}
	return again;
}

static void read_batch(struct goroutines *goroutines, struct slot *slots, const uint64_t *addresses,
		       size_t count)
{
	const struct go_layout *g = &goroutines->program->g;
	struct memory_piece pieces[BATCH];
	struct reading readings[BATCH];
	size_t wanted = 0;

	for (size_t i = 0; i < count; i++)
		pieces[i] = (struct memory_piece){ .address = addresses[i], .size = g->size };
	read_pieces(goroutines, pieces, count);
	for (size_t i = 0; i < count; i++) {
		struct slot *slot = &slots[i];
		struct state state;
		bool parked = parse_parked(g, &pieces[i], &state);

		if (parked && slot->path && slot->fingerprint == fingerprint(state)) {
			slot->agreements++;
			date(goroutines, slot, &pieces[i]);
			continue;
		}
		slot->path = NULL;
		if (parked)
			readings[wanted++] = (struct reading){ slot, addresses[i], state };
	}
	/* One that changes at every try is as good as running. */
	for (int try = 0; wanted && try < MOST_TRIES; try++)
		wanted = read_stacks(goroutines, readings, wanted);
}

/* The list moves when it grows, so it is copied whole before the slow part. */
static bool read_all(struct goroutines *goroutines, bool *complete)
{
	struct memory *memory = goroutines->program->memory;
	struct go_slice list;

	if (!memory_read_now(memory, goroutines->program->all_goroutines, &list, sizeof(list)))
		return false;

	size_t count = MIN(list.count, GO_MOST_GOROUTINES);
	uint64_t *addresses = xcalloc(count + 1, sizeof(*addresses));
	bool listed = memory_read_now(memory, list.at, addresses, count * sizeof(*addresses));

	if (listed) {
		*complete = count == list.count;
		while (goroutines->slots.count < count)
			vec_push(&goroutines->slots, (struct slot){ 0 });
		goroutines->slots.count = count;
		goroutines->bytes_left = MOST_PASS_BYTES;
		for (size_t at = 0; at < count; at += BATCH)
			read_batch(goroutines, goroutines->slots.at + at, addresses + at,
				   MIN(BATCH, count - at));
		vec_free(&goroutines->buffer);
	}
	free(addresses);
	return listed;
}

static void merge(struct group *into, const struct group *group)
{
	into->count += group->count;
	into->since_ns = MIN(into->since_ns, group->since_ns);
}

static void form_groups(const struct goroutines *goroutines, group_vec *groups)
{
	struct hash by_key = { 0 };

	/* The table points into the vector, which therefore must not move. */
	vec_reserve(groups, goroutines->slots.count);
	vec_each(slot, &goroutines->slots) {
		if (!slot->path)
			continue;

		struct group one = { slot->path, slot->wait_id, 1, slot->since_ns };
		uint64_t key = hash_mix(hash_mix(0, (uintptr_t)slot->path), slot->wait_id);
		struct group *group = hash_get(&by_key, key);

		slot->path->used = true;
		if (group) {
			merge(group, &one);
		} else {
			vec_push(groups, one);
			hash_put(&by_key, key, &groups->at[groups->count - 1]);
		}
	}
	hash_free(&by_key, NULL);
}

/* By path, and within one the largest first. */
static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	if (a->path != b->path)
		return (uintptr_t)a->path < (uintptr_t)b->path ? -1 : 1;
	return (a->count < b->count) - (a->count > b->count);
}

static void report(const struct group *group, uint64_t now_ns, parked_fn *visit, void *context)
{
	const struct path *path = group->path;

	visit(context, &(struct parked){
			       .name = intern("goroutine"),
			       .reason = path->reason,
			       .kind = path->wait.kind,
			       .wait_id = group->wait_id,
			       .count = group->count,
			       .waited_ns = group->since_ns < now_ns ? now_ns - group->since_ns : 0,
			       .at = path->at,
			       .depth = path->depth,
			       .created_by = path->created_by,
		       });
}

/* How many of one path's groups stay apart: all of a few locks, or the most contended of many. */
static size_t count_apart(const struct group *groups, size_t count)
{
	size_t apart = 0;

	if (groups->path->wait.kind == WAIT_CHANNEL)
		return count == 1;
	if (count <= MOST_LOCKS)
		return count;
	while (apart < MOST_LOCKS && groups[apart].count > 1)
		apart++;
	return apart;
}

static void report_path(const struct group *groups, size_t count, parked_fn *visit, void *context)
{
	struct group rest = { .path = groups->path, .since_ns = UINT64_MAX };
	size_t apart = count_apart(groups, count);
	uint64_t now_ns = clock_now();

	for (size_t i = 0; i < apart; i++)
		report(&groups[i], now_ns, visit, context);
	for (size_t i = apart; i < count; i++)
		merge(&rest, &groups[i]);
	if (rest.count)
		report(&rest, now_ns, visit, context);
}

static bool drop_unused(void *item, void *context)
{
	struct goroutines *goroutines = context;
	struct path *path = item;

	if (path->used) {
		path->used = false;
		return false;
	}
	goroutines->kept_frames -= path->depth;
	free(path);
	return true;
}

bool goroutines_each(struct goroutines *goroutines, parked_fn *visit, void *context)
{
	group_vec groups = { 0 };
	bool complete = true;

	if (!read_all(goroutines, &complete))
		return true;
	form_groups(goroutines, &groups);
	if (groups.count)
		qsort(groups.at, groups.count, sizeof(*groups.at), compare_groups);
	for (size_t first = 0, end = 0; first < groups.count; first = end) {
		while (end < groups.count && groups.at[end].path == groups.at[first].path)
			end++;
		report_path(&groups.at[first], end - first, visit, context);
	}
	vec_free(&groups);
	hash_remove_if(&goroutines->paths, drop_unused, goroutines);
	return complete;
}
