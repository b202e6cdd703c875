/* Sorts each creation into its route, and sends a sample of the creators' stacks. */
#pragma once

#include "ring.bpf.h"
#include "scope.bpf.h"

#include "interp.bpf.h"

#define SCAN_CHUNKS 8
#define CHUNK_WORDS 16
#define MOST_ROUTES 512
/* The first so many creations of a route are all sampled; then the chance falls as 1/n. */
#define SAMPLE_ALL 1024
/* A route floods once so many creations are ahead of that pace. Then one in so many is sampled. */
#define FLOOD_AHEAD 128
#define FLOOD_PACE_NS 1000000
#define FLOOD_STRIDE 64
#define SAMPLE_AT_LEAST_NS 50000000
/* For all routes together: 8 MB of stacks a second, with a second's worth in hand. */
#define BUDGET_NS_PER_BYTE 125
#define BUDGET_BURST_NS 1000000000
#define SMALL_STACK 1024
#define WANTED_SLOTS 64

const volatile bool take_stacks;

__u64 budget_spent_until_ns;
/* Kernel ids of threads that are making the first creation of a route, by their low bits. */
__u32 mappings_wanted_by[WANTED_SLOTS];

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct abi_route);
} routes SEC(".maps");

/* A creation, from the first sight of it until its outcome is known. */
struct creation {
	struct abi_process_key process;
	const struct user_registers *registers;
	__u64 sp, pc, stack_used, start_address, stack_size;
	__u64 route, ticket, weight;
	__u64 start_ns;
	struct child {
		__u64 thread_pointer, stack_size;
		__u32 tid, own_tid;
	} child;
};

/*
 * The functions here that loop are global, so that the verifier goes through each only once. Before
 * Linux 5.12 those take no pointers, so they find what they work on in this.
 */
struct scratch {
	__u64 busy; /* uprobe programs can be preempted by one another */
	struct creation creation;
	struct abi_interp_record record;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch *find_scratch(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&scratches, &zero);
}

/* A hash of the words near the top of the stack that point into the program's own code. */
__noinline __u64 scan_stack(__u64 sp, __u64 used, __u64 code, __u64 span)
{
	const __u64 chunk = CHUNK_WORDS * sizeof(__u64);
	struct scratch *scratch = find_scratch();
	__u64 size = (used + chunk - 1) & -chunk, hash = 0;

	if (!scratch)
		return 0;

	volatile __u64 *words = scratch->record.copy.data;

	barrier_var(size);
	size = smaller(size, SCAN_CHUNKS * chunk);
	bpf_probe_read_user((void *)words, size, (void *)sp);
#pragma nounroll
	for (__u64 done = 0; done < SCAN_CHUNKS * chunk && done < used; done += chunk) {
#pragma unroll
		for (int i = 0; i < CHUNK_WORDS; i++) {
			__u64 offset = words[i] - code;
			__u64 inside = (__s64)((offset - span) & ~offset) >> 63;

			barrier_var(inside);
			hash += (offset & inside) * (0x10001 + 2 * i);
			barrier_var(hash);
		}
		hash = mix(hash, 0);
		words += CHUNK_WORDS;
	}
	return hash;
}

__noinline __u64 copy_interp(__u64 start_ns, __u32 pid, __u64 sp)
{
	struct abi_process_key key = { .start_ns = start_ns, .pid = pid };
	struct abi_plan *plan = bpf_map_lookup_elem(&plans, &key);
	struct scratch *scratch = find_scratch();
	struct task_struct *task = task_current();
	struct interp_thread thread = { task_thread_pointer(task, UNTYPED), sp, task_own_id(task) };

	if (!plan || !scratch)
		return 0;
	interp_capture(plan, &thread, &scratch->record.copy);
	return scratch->record.copy.path;
}

static __noinline int add_route(struct creation *creation, struct abi_activity *activity)
{
	struct abi_route blank = { .process = creation->process };

	if (!bpf_map_update_elem(&routes, &creation->route, &blank, BPF_NOEXIST))
		__sync_fetch_and_add(&activity->routes, 1);
	return 0;
}

static __always_inline struct abi_route *
find_route(struct creation *creation, struct abi_activity *activity, __u64 image, __u64 detail)
{
	__u64 any = mix(mix(creation->process.start_ns, creation->process.pid), image);
	__u64 coarse = mix(mix(mix(any, creation->start_address), creation->stack_size),
			   creation->pc ^ creation->stack_used << 32);
	struct abi_route *route;

	creation->route = mix(coarse, detail);
	route = bpf_map_lookup_elem(&routes, &creation->route);
	if (route)
		return route;
	if (activity->routes >= ABI_FINE_ROUTES)
		creation->route = coarse;
	if (activity->routes >= MOST_ROUTES && !bpf_map_lookup_elem(&routes, &creation->route))
		creation->route = any;
	add_route(creation, activity);
	return bpf_map_lookup_elem(&routes, &creation->route);
}

static __always_inline bool is_flooding(struct abi_route *route, __u64 now)
{
	if (route->paced_ns > now + FLOOD_AHEAD * FLOOD_PACE_NS) {
		route->paced_ns = now + (FLOOD_AHEAD + 8) * FLOOD_PACE_NS;
		return true;
	}
	route->paced_ns = (route->paced_ns > now ? route->paced_ns : now) + FLOOD_PACE_NS;
	return false;
}

static __always_inline bool wants_sample(struct abi_route *route, __u64 now)
{
	__u64 odds = route->seen;

	if (is_flooding(route, now) && odds < FLOOD_STRIDE * SAMPLE_ALL)
		odds = FLOOD_STRIDE * SAMPLE_ALL;
	if (!route->sample_ns)
		return true;
	if (odds > SAMPLE_ALL && bpf_get_prandom_u32() % odds >= SAMPLE_ALL &&
	    now - route->sample_ns < SAMPLE_AT_LEAST_NS)
		return false;
	/* Half of the ring is left for first samples and for news of processes. */
	return budget_spent_until_ns < now + BUDGET_BURST_NS &&
	       bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) <
		       bpf_ringbuf_query(&records, BPF_RB_RING_SIZE) / 2;
}

static __noinline int describe(struct abi_stack_record *record, const struct creation *creation)
{
	struct task_struct *task = task_current();

	ring_head(&record->head, ABI_STACK, &creation->process, creation->ticket,
		  task_id(task, UNTYPED));
	task_copy_registers(task, creation->registers, &record->registers);
	record->route = creation->route;
	record->weight = creation->weight;
	record->start_address = creation->start_address;
	record->stack_size = creation->stack_size;
	record->stack_rlimit = BPF_CORE_READ(task, signal, rlim[RLIMIT_STACK].rlim_cur);
	record->own_tid = task_own_id(task);
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	return 0;
}

/* A reservation's size must be a constant, hence the three sizes. Returns the bytes spent. */
__noinline __u64 send_stack(__u64 flags)
{
	const struct scratch *scratch = find_scratch();

	if (!scratch)
		return 0;

	const struct creation *creation = &scratch->creation;
	__u64 size = take_stacks ? smaller(creation->stack_used, ABI_CREATOR_STACK_BYTES) : 0;
	struct abi_stack_record *record;

	if (size <= SMALL_STACK) {
		record = bpf_ringbuf_reserve(&records, sizeof(*record) + SMALL_STACK, 0);
		if (!record)
			return 0;
		barrier_var(size);
		size = smaller(size, SMALL_STACK);
		record->size =
			bpf_probe_read_user(record->stack, size, (void *)creation->sp) ? 0 : size;
	} else if (size <= 2 * PAGE) {
		record = bpf_ringbuf_reserve(&records, sizeof(*record) + 3 * PAGE, 0);
		if (!record)
			return 0;
		record->size = task_copy_stack(record->stack, creation->sp, size, 2);
	} else {
		record = bpf_ringbuf_reserve(&records,
					     sizeof(*record) + ABI_CREATOR_STACK_BYTES + PAGE, 0);
		if (!record)
			return 0;
		record->size = task_copy_stack(record->stack, creation->sp, size,
					       ABI_CREATOR_STACK_BYTES / PAGE);
	}
	size = record->size + SMALL_STACK;
	describe(record, creation);
	bpf_ringbuf_submit(record, flags);
	return size;
}

static __always_inline void send_interp(const struct creation *creation, struct scratch *scratch)
{
	__u64 size = smaller(scratch->record.copy.size, ABI_INTERP_BYTES);

	ring_head(&scratch->record.head, ABI_INTERP, &creation->process, creation->ticket, 0);
	bpf_ringbuf_output(&records, &scratch->record,
			   offsetof(struct abi_interp_record, copy.data) + size, BPF_RB_NO_WAKEUP);
}

/* Has the route's next creation sampled, whatever the budget. */
static __always_inline void route_lose_stack(struct abi_route *route)
{
	route->sample_ns = 0;
	route->stacks_lost++;
}

/* The last eighth is kept for the small records: outcomes, exits and execs. */
static __always_inline bool has_room_for_stack(void)
{
	return bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) <
	       bpf_ringbuf_query(&records, BPF_RB_RING_SIZE) / 8 * 7;
}

static __noinline int sample(struct creation *creation, struct abi_route *route,
			     struct scratch *scratch, bool with_interp)
{
	__u64 now = creation->start_ns, seen = route->seen;
	__u32 tid = bpf_get_current_pid_tgid();
	bool first = !route->seen_at_sample;

	if (!has_room_for_stack()) {
		route_lose_stack(route);
		return 0;
	}
	creation->ticket = mix(now, tid) | 1;
	creation->weight = seen - route->seen_at_sample;
	if (with_interp)
		send_interp(creation, scratch);
	scratch->creation = *creation;

	__u64 spent = send_stack(ring_flags(&records, now, first));

	if (!spent) {
		creation->ticket = 0;
		route_lose_stack(route);
		return 0;
	}
	if (first)
		mappings_wanted_by[tid % WANTED_SLOTS] = tid;
	route->seen_at_sample = seen;
	route->sample_ns = now;
	if (budget_spent_until_ns < now)
		budget_spent_until_ns = now;
	budget_spent_until_ns += spent * BUDGET_NS_PER_BYTE;
	return 0;
}

static __always_inline struct scratch *claim_scratch(void)
{
	struct scratch *scratch = find_scratch();

	if (!scratch || scratch->busy)
		return NULL;
	scratch->busy = 1;
	return scratch;
}

/* Sets `route`, and `ticket` if it sent the stack. Runs in the creating thread; `task` is any of
 * its process. */
static __always_inline void route_creation(struct creation *creation, struct abi_activity *activity,
					   struct task_struct *task, const enum pointer kind)
{
	__u64 top = task_stack_top(task_here(), HERE, creation->sp);
	struct abi_plan *plan =
		take_stacks ? bpf_map_lookup_elem(&plans, &creation->process) : NULL;
	struct scratch *scratch = claim_scratch();
	struct mm_struct *mm = FIELD(kind, task, mm);
	__u64 code = FIELD(kind, mm, start_code), detail = 0;

	creation->stack_used = top ? top - creation->sp : 2 * PAGE;
	if (plan && scratch)
		detail = copy_interp(creation->process.start_ns, creation->process.pid,
				     creation->sp);
	else if (scratch)
		detail = scan_stack(creation->sp, creation->stack_used, code,
				    FIELD(kind, mm, end_code) - code);

	struct abi_route *route =
		find_route(creation, activity, FIELD(kind, task, self_exec_id), detail);

	if (route) {
		__sync_fetch_and_add(&route->seen, 1);
		if (wants_sample(route, creation->start_ns) && scratch)
			sample(creation, route, scratch, plan);
		route->skipped += !creation->ticket;
	} else {
		__sync_fetch_and_add(&lost, 1);
	}
	if (scratch)
		scratch->busy = 0;
}
