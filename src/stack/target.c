#include <string.h>

#include "proc/openers.h"
#include "proc/sockets.h"
#include "stack/moved.h"
#include "stack/perfmap.h"
#include "stack/state.h"
#include "util/clock.h"

/* Reads of the mappings that find nothing new take at most this part of our time. */
enum {
	FRUITLESS_SHARE = 200,
};

static const struct runtime_ops *const all_runtimes[] = {
	&java_runtime, &dotnet_runtime, &python_runtime, &ruby_runtime, &go_runtime, &v8_runtime,
};

struct walker *walker_new(void (*named)(void *context), void *context)
{
	struct walker *walker = xcalloc(1, sizeof(*walker));

	walker->namer = namer_new(named, context);
	walker->binaries = binaries_new(walker->namer);
	walker->sockets = sockets_new();
	walker->openers = openers_new();
	walker->kernel = namer_add_file(NULL);
	return walker;
}

void walker_free(struct walker *walker)
{
	if (!walker)
		return;
	sockets_free(walker->sockets);
	openers_free(walker->openers);
	binaries_free(walker->binaries);
	namer_release_file(walker->namer, walker->kernel);
	namer_free(walker->namer);
	hash_free(&walker->kernel_locations, NULL);
	vec_free(&walker->walk.frames);
	hash_free(&walker->explained, NULL);
	vec_free(&walker->result);
	free(walker);
}

void walker_work(struct walker *walker)
{
	uint64_t now = clock_now();

	binaries_trim(walker->binaries, now);
	sockets_trim(walker->sockets, now);
	openers_trim(walker->openers, now);
	namer_work(walker->namer);
}

void walker_settle(struct walker *walker)
{
	namer_settle(walker->namer);
}

bool walker_is_settled(struct walker *walker)
{
	return namer_is_settled(walker->namer);
}

struct target *target_open(struct walker *walker, pid_t pid)
{
	struct target *target = xcalloc(1, sizeof(*target));

	target->walker = walker;
	target->pid = target->live_thread = pid;
	target->memory = memory_open(pid);
	target->round = 1;
	regions_replace(target, &(mapping_vec){ 0 });
	return target;
}

void target_close(struct target *target)
{
	if (!target)
		return;
	vec_each(runtime, &target->runtimes)
		runtime->ops->detach(runtime->state);
	regions_replace(target, &(mapping_vec){ 0 });
	free(target->regions);
	perf_map_close(target->perf_map);
	memory_close(target->memory);
	vec_free(&target->runtimes);
	vec_free(&target->notes);
	free(target);
}

static void attach_runtime(struct target *target, const struct runtime_ops *ops)
{
	vec_each(runtime, &target->runtimes)
		if (runtime->ops == ops)
			return;

	void *state = ops->attach(target);

	if (!state)
		return;
	vec_push(&target->runtimes, (struct attachment){ ops, state });
	if (ops->begin)
		ops->begin(state);
}

static void attach_runtimes(struct target *target)
{
	target->attach_due = false;
	for (size_t i = 0; i < ARRAY_SIZE(all_runtimes); i++)
		attach_runtime(target, all_runtimes[i]);
}

void target_attach_if_due(struct target *target)
{
	if (target->attach_due)
		attach_runtimes(target);
}

static bool read_maps(struct target *target, bool *changed)
{
	mapping_vec fresh = { 0 };
	pid_t live = target->pid;

	target->read_in_round = target->round;
	if (target->sealed ||
	    (!maps_read_thread(live, &fresh) &&
	     (!(live = maps_live_thread(live)) || !maps_read_thread(live, &fresh))))
		return false;
	target->live_thread = live;
	target->maps_read = true;
	target->code_start = target->code_start ?: maps_code_start(live);
	moved_restore(target->walker->binaries, target->pid, &fresh);
	*changed = regions_replace(target, &fresh);
	attach_runtimes(target);
	return true;
}

bool target_refresh(struct target *target)
{
	bool changed;

	return read_maps(target, &changed);
}

void target_seal(struct target *target)
{
	target->sealed = true;
}

bool target_look_again(struct target *target)
{
	if (target->read_in_round == target->round || clock_now() < target->next_read_ns)
		return false;

	uint64_t before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
	bool changed = false;

	if (!read_maps(target, &changed))
		return false;
	if (!changed)
		target->next_read_ns =
			clock_now() +
			FRUITLESS_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - before_ns);
	return true;
}

void target_add_mapping(struct target *target, const struct mapping *mapping)
{
	const struct mapping *known = maps_find(&target->maps, mapping->start);
	mapping_vec fresh = { 0 };

	if (mapping->start >= mapping->end || (known && known->moved) ||
	    (known && known->executable && known->end >= mapping->end &&
	     known->inode == mapping->inode &&
	     known->start - known->offset == mapping->start - mapping->offset))
		return;
	vec_reserve(&fresh, target->maps.count + 1);
	vec_each(old, &target->maps)
		if (old->end <= mapping->start)
			vec_push(&fresh, *old);
	vec_push(&fresh, *mapping);
	vec_each(old, &target->maps)
		if (old->start >= mapping->end)
			vec_push(&fresh, *old);
	regions_replace(target, &fresh);
}

void target_begin(struct target *target)
{
	target->round++;
	memory_forget(target->memory);
	vec_each(runtime, &target->runtimes)
		if (runtime->ops->begin)
			runtime->ops->begin(runtime->state);
	if (!target->maps_read)
		target_refresh(target);
	target_attach_if_due(target);
}

const struct rule *target_rule(struct target *target, uint64_t address)
{
	const struct code_point *point = regions_point(target, address);

	return point ? &point->rule : NULL;
}

const struct location *target_locate(struct target *target, uint64_t address)
{
	const struct code_point *point = regions_point(target, address);

	if (point)
		return point->location;

	const struct mapping *mapping = maps_find(&target->maps, address);

	if (mapping && mapping->executable)
		return regions_locate_other(target, mapping, address);
	return location_of(0, &(struct frame){ .name = "[unknown]", .kind = FRAME_MARK }, 1);
}

const char *target_thread_name(struct target *target, pid_t own_tid, uint64_t thread_pointer)
{
	const char *name = NULL;

	vec_each(runtime, &target->runtimes)
		if (!name && runtime->ops->thread_name)
			name = runtime->ops->thread_name(runtime->state, own_tid, thread_pointer);
	return name;
}

void target_each_parked(struct target *target, parked_fn *visit, void *context)
{
	vec_each(runtime, &target->runtimes)
		if (runtime->ops->each_parked)
			runtime->ops->each_parked(runtime->state, visit, context);
}

const char *target_runtime(const struct target *target)
{
	const char *name = NULL;

	for (size_t i = 0; !name && i < target->runtimes.count; i++)
		name = target->runtimes.at[i].ops->describe(target->runtimes.at[i].state);
	return name;
}

int64_t target_thread_limit(struct target *target)
{
	vec_each(runtime, &target->runtimes)
		if (runtime->ops->thread_limit)
			return runtime->ops->thread_limit(runtime->state);
	return -1;
}

void target_spare_libc(struct target *target, bool on)
{
	target->spare_libc = on;
}

void target_set_brief(struct target *target, bool on)
{
	target->brief = on;
}

bool target_plan(struct target *target, struct abi_plan *plan)
{
	vec_each(runtime, &target->runtimes)
		if (runtime->ops->plan && runtime->ops->plan(runtime->state, plan))
			return true;
	return false;
}

pid_t target_pid(const struct target *target)
{
	return target->pid;
}

struct memory *target_memory(struct target *target)
{
	return target->memory;
}

const mapping_vec *target_maps(const struct target *target)
{
	return &target->maps;
}

const struct mapping *target_program(const struct target *target)
{
	return maps_find_program(&target->maps, target->code_start);
}

bool target_has_opened(const struct target *target, const struct mapping *mapping)
{
	return target->regions[mapping - target->maps.at].binary;
}

/* musl takes it from the program's PT_GNU_STACK, if that asks for more than the default. */
uint64_t target_musl_stack_size(struct target *target)
{
	enum {
		LEAST = 128 << 10,
		MOST = 8 << 20
	};
	const struct mapping *program = target_program(target);
	struct mapped mapped;
	const struct region *region = program ? regions_bind(target, program, &mapped) : NULL;

	return region ? MIN(MAX(region->binary->layout.stack_size, LEAST), MOST) : 0;
}

/* glibc tells debuggers the size of its struct pthread. That of musl 1.2 is fixed. */
uint64_t target_pthread_offset(struct target *target)
{
	enum {
		MUSL_PTHREAD_BYTES = 200
	};

	if (ARCH_PTHREAD_IS_THREAD_POINTER)
		return 0;
	vec_each(mapping, &target->maps) {
		if (!mapping->executable ||
		    (!maps_is_c_library(mapping->path) && mapping != target_program(target)))
			continue;

		uint64_t size = target_symbol(target, mapping, "_thread_db_sizeof_pthread", NULL);

		if (size)
			return memory_u32(target->memory, size);
	}
	return MUSL_PTHREAD_BYTES;
}

/* Only the executable mapping tells for sure where a file was loaded. */
static const struct region *bind_file(struct target *target, const struct mapping *mapping,
				      struct mapped *mapped)
{
	const struct mapping *best = maps_find(&target->maps, mapping->start);
	uint64_t least = UINT64_MAX;

	vec_each(other, &target->maps) {
		uint64_t distance =
			MAX(other->start, mapping->start) - MIN(other->start, mapping->start);

		if (other->executable && other->inode == mapping->inode &&
		    other->device == mapping->device && distance < least) {
			best = other;
			least = distance;
		}
	}
	return best ? regions_bind(target, best, mapped) : NULL;
}

uint64_t target_symbol(struct target *target, const struct mapping *mapping, const char *name,
		       uint64_t *size)
{
	struct mapped mapped;
	const struct region *region = bind_file(target, mapping, &mapped);
	uint64_t address = region ? binary_symbol(&mapped, name, size) : 0;

	return address ? address + region->bias : 0;
}

uint64_t target_section(struct target *target, const struct mapping *mapping, const char *name,
			uint64_t *size)
{
	struct mapped mapped;
	const struct region *region = bind_file(target, mapping, &mapped);
	uint64_t address = region ? binary_section(&mapped, name, size) : 0;

	return address ? address + region->bias : 0;
}

uint64_t target_function_start(struct target *target, uint64_t address)
{
	const struct mapping *mapping = maps_find(&target->maps, address);
	struct mapped mapped;
	const struct region *region = mapping ? regions_bind(target, mapping, &mapped) : NULL;
	uint64_t start = region ? binary_function_start(&mapped, address - region->bias) : 0;

	return start ? start + region->bias : 0;
}
