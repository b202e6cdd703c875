#include "probe/spawns.h"

#include <assert.h>
#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probe/features.h"
#include "probe/loader.h"
#include "probe/sampler.h"
#include "probe/types.h"
#include "util/alloc.h"
#include "util/i18n.h"

#include <spawn.skel.h>

enum {
	RECORD_RING_BYTES = 2 << 20,
	DRAIN_AT_ONCE = 20000,
	BATCH_BYTES = 128 << 10,
	GROWN_FACTOR = 16, /* how much larger a map may get where entries are allocated on demand */
};

struct spawns {
	struct spawns_options options;
	struct spawn_bpf *bpf;
	struct spawn_bpf *uprobes; /* NULL until they are needed */
	struct ring_buffer *records, *events;
	int types_fd;
	size_t drained;
	void *batch;
};

bool spawns_scope_add_name(struct abi_scope *scope, const char *name)
{
	if (scope->by_comm == ABI_MOST_NAMES)
		return false;

	struct abi_name *slot = &scope->names[scope->by_comm++];
	size_t length = strnlen(name, sizeof(slot->text) - 1);

	*slot = (struct abi_name){ 0 };
	memcpy(slot->text, name, length);
	memset(slot->mask, 0xff, length + 1);
	scope->limited = true;
	return true;
}

static int count_drained(struct spawns *spawns)
{
	/* libbpf stops at a negative result, and counts that record as taken. */
	return ++spawns->drained < DRAIN_AT_ONCE ? 0 : -EAGAIN;
}

static int take_record(void *context, void *data, size_t size)
{
	struct spawns *spawns = context;

	spawns->options.on_record(spawns->options.context, data, size);
	return count_drained(spawns);
}

static int take_event(void *context, void *data, UNUSED size_t size)
{
	struct spawns *spawns = context;

	spawns->options.on_event(spawns->options.context, data);
	return count_drained(spawns);
}

static void allocate_on_demand(struct bpf_map *map)
{
	bpf_map__set_map_flags(map, BPF_F_NO_PREALLOC);
	bpf_map__set_max_entries(map, bpf_map__max_entries(map) * GROWN_FACTOR);
}

static void configure(struct spawn_bpf *bpf, const struct spawns_options *options)
{
	size_t page = sysconf(_SC_PAGESIZE);

	bpf->rodata->scope = options->scope;
	bpf->rodata->possible_cpus = MAX(libbpf_num_possible_cpus(), 0);
	bpf->rodata->knows_current_type = features_has_typed_current_task();
	bpf->rodata->take_stacks = options->stacks;
	bpf->rodata->probing_returns = options->probing && features_return_probes_are_safe();
	bpf_map__set_max_entries(bpf->maps.records, RECORD_RING_BYTES);
	bpf_map__set_max_entries(bpf->maps.events, MAX(options->event_ring_bytes, page));
	if (!options->scope.limited)
		bpf_map__set_max_entries(bpf->maps.members, 1);
	if (!options->probing)
		bpf_map__set_max_entries(bpf->maps.calls, 1);
	if (!options->counting) {
		bpf_map__set_max_entries(bpf->maps.births, 1);
		bpf_map__set_max_entries(bpf->maps.routes, 1);
	}
	if (features_maps_can_grow()) {
		allocate_on_demand(bpf->maps.activities);
		allocate_on_demand(bpf->maps.routes);
		allocate_on_demand(bpf->maps.plans);
		allocate_on_demand(bpf->maps.forks);
	}
	bpf->rodata->counting = options->counting;
	bpf->rodata->probing = options->probing;
	bpf_program__set_autoload(bpf->progs.on_enter, false);
	bpf_program__set_autoload(bpf->progs.on_wrapper, false);
	bpf_program__set_autoload(bpf->progs.on_return, false);
	bpf_program__set_autoload(bpf->progs.list_hazards, options->probing);
	bpf_program__set_autoload(bpf->progs.identify_probe, options->probing);
	bpf_program__set_autoload(bpf->progs.on_rename, options->counting);

	bool mappings = options->counting && features_can_find_mappings();

	bpf_program__set_autoload(bpf->progs.on_new_task, !mappings);
	bpf_program__set_autoload(bpf->progs.on_new_task_with_mappings, mappings);
}

static bool write_types(const struct spawn_bpf *bpf, int fd)
{
	struct bpf_object *sampler = sampler_open_object();

	if (!sampler)
		return false;

	const struct btf *objects[] = { bpf_object__btf(bpf->obj), bpf_object__btf(sampler) };
	bool written = types_write_needed(objects, ARRAY_SIZE(objects), fd);

	bpf_object__close(sampler);
	return written;
}

static bool start(struct spawns *spawns, struct error *err)
{
	struct loading loading;

	if (!loader_check(err))
		return false;
	spawns->types_fd = memfd_create("types", MFD_CLOEXEC);
	if (spawns->types_fd < 0)
		return loader_explain(err);
	loader_begin(&loading, spawns->types_fd);

	struct spawn_bpf *bpf = spawns->bpf = spawn_bpf__open_opts(&loading.options);

	if (bpf)
		configure(bpf, &spawns->options);

	bool ready = bpf && write_types(bpf, spawns->types_fd);

	if (!loader_load(ready ? bpf->skeleton : NULL, err) || !ready)
		return false;

	int calibrated = loader_run(bpf->progs.calibrate, NULL, 0, -1);

	if (calibrated < 0)
		return loader_explain(err);
	if (!calibrated)
		return error_set(err, _("cannot find a thread's registers in this kernel's memory: "
					"try a distribution's kernel"));
	spawns->records = ring_buffer__new(spawns_records_fd(spawns), take_record, spawns, NULL);
	spawns->events = ring_buffer__new(spawns_events_fd(spawns), take_event, spawns, NULL);
	if (!spawns->records || !spawns->events || spawn_bpf__attach(bpf))
		return loader_explain(err);
	bpf->bss->all_attached = true;
	return true;
}

struct spawns *spawns_open(const struct spawns_options *options, struct error *err)
{
	struct spawns *spawns = xcalloc(1, sizeof(*spawns));

	assert(options->counting || !options->probing);
	spawns->options = *options;
	spawns->types_fd = -1;
	spawns->batch = xmalloc(BATCH_BYTES);
	if (start(spawns, err))
		return spawns;
	spawns_close(spawns);
	return NULL;
}

/* A second copy of the object, with only those programs, on the maps of the first. */
static bool share_maps(struct spawn_bpf *uprobes, const struct spawn_bpf *first)
{
	struct bpf_program *program;
	struct bpf_map *map;

	*uprobes->rodata = *first->rodata;
	bpf_object__for_each_program(program, uprobes->obj)
		bpf_program__set_autoload(program, false);
	bpf_program__set_autoload(uprobes->progs.on_enter, true);
	bpf_program__set_autoload(uprobes->progs.on_wrapper, true);
	bpf_program__set_autoload(uprobes->progs.on_return, first->rodata->probing_returns);
	bpf_object__for_each_map(map, uprobes->obj)
		if (map != uprobes->maps.rodata &&
		    bpf_map__reuse_fd(
			    map, bpf_object__find_map_fd_by_name(first->obj, bpf_map__name(map))))
			return false;
	return true;
}

struct spawn_bpf *spawns_uprobes(struct spawns *spawns)
{
	struct loading loading;
	struct error err;

	if (spawns->uprobes)
		return spawns->uprobes;
	loader_begin(&loading, spawns->types_fd);

	struct spawn_bpf *bpf = spawn_bpf__open_opts(&loading.options);

	if (loader_load(bpf && share_maps(bpf, spawns->bpf) ? bpf->skeleton : NULL, &err))
		return spawns->uprobes = bpf;
	error_debug("%s", err.text);
	spawn_bpf__destroy(bpf);
	errno = ENOEXEC;
	return NULL;
}

void spawns_detach(struct spawns *spawns)
{
	struct spawn_bpf *bpf = spawns->bpf;
	struct bpf_link **links[] = { &bpf->links.on_new_task,
				      &bpf->links.on_new_task_with_mappings,
				      &bpf->links.on_exit_task, &bpf->links.on_exec,
				      &bpf->links.on_rename };

	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		bpf_link__destroy(*links[i]);
		*links[i] = NULL;
	}
}

void spawns_close(struct spawns *spawns)
{
	if (!spawns)
		return;
	ring_buffer__free(spawns->records);
	ring_buffer__free(spawns->events);
	spawn_bpf__destroy(spawns->uprobes);
	spawn_bpf__destroy(spawns->bpf);
	if (spawns->types_fd >= 0)
		close(spawns->types_fd);
	free(spawns->batch);
	free(spawns);
}

int spawns_records_fd(const struct spawns *spawns)
{
	return bpf_map__fd(spawns->bpf->maps.records);
}

int spawns_events_fd(const struct spawns *spawns)
{
	return bpf_map__fd(spawns->bpf->maps.events);
}

static bool drain(struct spawns *spawns, struct ring_buffer *ring)
{
	spawns->drained = 0;
	ring_buffer__consume(ring);
	return spawns->drained;
}

bool spawns_drain_records(struct spawns *spawns)
{
	return drain(spawns, spawns->records);
}

bool spawns_drain_events(struct spawns *spawns)
{
	return drain(spawns, spawns->events);
}

void spawns_promise_return(struct spawns *spawns, bool soon)
{
	__atomic_store_n(&spawns->bpf->bss->reader_polls, soon, __ATOMIC_SEQ_CST);
}

void spawns_want_events(struct spawns *spawns, bool on)
{
	spawns->bpf->bss->want_events = on;
}

void spawns_want_forks(struct spawns *spawns, bool on)
{
	spawns->bpf->bss->want_forks = on;
}

uint64_t spawns_lost(const struct spawns *spawns)
{
	return __atomic_load_n(&spawns->bpf->bss->lost, __ATOMIC_RELAXED);
}

uint64_t spawns_lives_lost(const struct spawns *spawns)
{
	return __atomic_load_n(&spawns->bpf->bss->lives_lost, __ATOMIC_RELAXED);
}

uint64_t spawns_forked(const struct spawns *spawns)
{
	return __atomic_load_n(&spawns->bpf->bss->forked, __ATOMIC_RELAXED);
}

uint32_t spawns_events_lost(const struct spawns *spawns)
{
	return __atomic_load_n(&spawns->bpf->bss->events_lost, __ATOMIC_RELAXED);
}

bool spawns_invite(struct spawns *spawns, pid_t pid, bool on)
{
	int members = bpf_map__fd(spawns->bpf->maps.members);
	struct abi_process_key key = { .pid = pid };
	uint32_t yes = 1;

	return !(on ? bpf_map_update_elem(members, &key, &yes, BPF_ANY)
		    : bpf_map_delete_elem(members, &key));
}

struct listing {
	process_fn *visit;
	void *context;
};

static size_t take_facts(void *context, const void *data, size_t size)
{
	struct listing *listing = context;

	if (size < sizeof(struct abi_facts))
		return 0;
	listing->visit(listing->context, data);
	return sizeof(struct abi_facts);
}

bool spawns_list_processes(struct spawns *spawns, process_fn *visit, void *context)
{
	return loader_iterate(spawns->bpf->links.list_processes, take_facts,
			      &(struct listing){ visit, context });
}

/* Reads a map a batch at a time. */
struct cursor {
	const struct bpf_map *map;
	uint32_t position;
	bool started, finished;
	const void *keys, *values;
};

static uint32_t next_batch(struct spawns *spawns, struct cursor *cursor)
{
	size_t key_size = bpf_map__key_size(cursor->map);
	uint32_t count = BATCH_BYTES / (key_size + bpf_map__value_size(cursor->map));
	char *values = (char *)spawns->batch + count * key_size;

	if (cursor->finished)
		return 0;
	cursor->keys = spawns->batch;
	cursor->values = values;
	cursor->finished = bpf_map_lookup_batch(
		bpf_map__fd(cursor->map), cursor->started ? &cursor->position : NULL,
		&cursor->position, spawns->batch, values, &count, NULL);
	cursor->started = true;
	return cursor->finished && errno != ENOENT ? 0 : count;
}

void spawns_each_activity(struct spawns *spawns, activity_fn *visit, void *context)
{
	struct cursor cursor = { .map = spawns->bpf->maps.activities };

	for (uint32_t count; (count = next_batch(spawns, &cursor));)
		for (uint32_t i = 0; i < count; i++)
			visit(context, (const struct abi_process_key *)cursor.keys + i,
			      (const struct abi_activity *)cursor.values + i);
}

void spawns_each_route(struct spawns *spawns, route_fn *visit, void *context)
{
	struct cursor cursor = { .map = spawns->bpf->maps.routes };

	for (uint32_t count; (count = next_batch(spawns, &cursor));)
		for (uint32_t i = 0; i < count; i++)
			visit(context, ((const uint64_t *)cursor.keys)[i],
			      (const struct abi_route *)cursor.values + i);
}

void spawns_forget_process(struct spawns *spawns, const struct abi_process_key *key)
{
	bpf_map_delete_elem(bpf_map__fd(spawns->bpf->maps.activities), key);
	bpf_map_delete_elem(bpf_map__fd(spawns->bpf->maps.members), key);
	bpf_map_delete_elem(bpf_map__fd(spawns->bpf->maps.plans), key);
}

void spawns_forget_route(struct spawns *spawns, uint64_t id)
{
	bpf_map_delete_elem(bpf_map__fd(spawns->bpf->maps.routes), &id);
}

bool spawns_birth(struct spawns *spawns, uint32_t kernel_tid, struct abi_birth *birth)
{
	*birth = spawns->bpf->bss->birth_slots[kernel_tid % ABI_BIRTH_SLOTS];
	return birth->kernel_tid == kernel_tid ||
	       !bpf_map_lookup_elem(bpf_map__fd(spawns->bpf->maps.births), &kernel_tid, birth);
}

void spawns_set_plan(struct spawns *spawns, const struct abi_process_key *key,
		     const struct abi_plan *plan)
{
	bpf_map_update_elem(bpf_map__fd(spawns->bpf->maps.plans), key, plan, BPF_ANY);
}

bool spawns_can_probe(const struct spawns *spawns)
{
	return spawns->options.probing;
}

bool spawns_can_probe_returns(const struct spawns *spawns)
{
	return spawns->bpf->rodata->probing_returns;
}

bool spawns_sends_mappings(const struct spawns *spawns)
{
	return spawns->bpf->links.on_new_task_with_mappings;
}

struct spawn_bpf *spawns_skeleton(struct spawns *spawns)
{
	return spawns->bpf;
}

int spawns_types_fd(const struct spawns *spawns)
{
	return spawns->types_fd;
}
