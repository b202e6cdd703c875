/* The sampler that BPF answers. */
#include <bpf/bpf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/features.h"
#include "probe/loader.h"
#include "probe/sampler.h"
#include "probe/still.h"
#include "util/alloc.h"
#include "util/clock.h"

#include <sample.skel.h>
#include <spawn.skel.h>

enum {
	TRIES = 8,
	MOST_LISTED_ALONE = 64,
};

struct bpf_sampler {
	struct sampler sampler;
	struct sample_bpf *bpf;
	bool by_process;
	uint64_t clocks_compared_ns;

	/* The iterator of the process that was last listed alone. */
	struct bpf_link *link;
	pid_t link_pid;

	/* The sample that is lent out. */
	struct abi_thread *thread;
	struct abi_detail detail;
	struct still_stack stack;
};

static struct bpf_link *link_for(struct bpf_sampler *sampler, pid_t pid)
{
	union bpf_iter_link_info filter = { .task.pid = pid };
	struct bpf_iter_attach_opts options;

	if (sampler->link && sampler->link_pid == pid)
		return sampler->link;
	/* libbpf wants the padding zeroed too. */
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.link_info = &filter;
	options.link_info_len = sizeof(filter);
	bpf_link__destroy(sampler->link);
	sampler->link = bpf_program__attach_iter(sampler->bpf->progs.list_threads, &options);
	sampler->link_pid = pid;
	return sampler->link;
}

struct bpf_object *sampler_open_object(void)
{
	size_t size;
	const void *elf = sample_bpf__elf_bytes(&size);

	return bpf_object__open_mem(elf, size, NULL);
}

static bool start(struct bpf_sampler *sampler, struct spawns *spawns, struct error *err)
{
	struct spawn_bpf *counting = spawns_skeleton(spawns);
	struct loading loading;

	loader_begin(&loading, spawns_types_fd(spawns));

	struct sample_bpf *bpf = sampler->bpf = sample_bpf__open_opts(&loading.options);

	if (bpf)
		bpf->rodata->avoid_vmalloc = features_must_avoid_vmalloc();

	bool opened = bpf && !bpf_map__reuse_fd(bpf->maps.plans, bpf_map__fd(counting->maps.plans));

	if (!loader_load(opened ? bpf->skeleton : NULL, err) || !opened)
		return false;
	bpf->bss->machine = counting->bss->machine;
	sampler->by_process = link_for(sampler, getpid());
	return !sample_bpf__attach(bpf) || loader_explain(err);
}

static void close_sampler(struct sampler *any)
{
	struct bpf_sampler *sampler = (struct bpf_sampler *)any;

	bpf_link__destroy(sampler->link);
	sample_bpf__destroy(sampler->bpf);
	free(sampler);
}

bool sampler_lists_by_process(const struct sampler *bpf_sampler)
{
	return ((const struct bpf_sampler *)bpf_sampler)->by_process;
}

/* The scheduler's clock drifts from the monotonic one, so they are compared once a second. */
static void compare_clocks(struct bpf_sampler *sampler)
{
	uint64_t now = clock_now();

	if (now - sampler->clocks_compared_ns < NS_PER_S)
		return;
	sampler->clocks_compared_ns = now;
	/* Asking for a running thread's CPU time makes the kernel update its run queue's clock. */
	clock_read(CLOCK_THREAD_CPUTIME_ID);
	loader_run(sampler->bpf->progs.compare_clocks, NULL, 0, -1);
}

static size_t take_thread(void *context, const void *data, size_t size)
{
	const struct sampler_listing *listing = context;
	const struct abi_thread *thread = data;
	const struct abi_detail *detail = NULL;
	size_t needed = sizeof(*thread);

	if (size >= needed && thread->has_detail) {
		detail = (const struct abi_detail *)(thread + 1);
		needed += offsetof(struct abi_detail, kernel);
		if (size >= needed)
			needed += detail->kernel_depth * sizeof(*detail->kernel);
	}
	if (size < needed)
		return 0;
	listing->visit(listing->context, thread, detail);
	return needed;
}

static bool list_together(struct bpf_sampler *sampler, struct sampler_listing *listing)
{
	struct sample_bpf__bss *shared = sampler->bpf->bss;
	const pid_t *pids = listing->pids;

	for (size_t i = 0; i < listing->count; i++)
		shared->wanted[pids[i] % ABI_WANTED_BITS / 8] |= 1 << pids[i] % 8;
	shared->only_wanted = true;

	bool listed = loader_iterate(sampler->bpf->links.list_threads, take_thread, listing);

	shared->only_wanted = false;
	for (size_t i = 0; i < listing->count; i++)
		shared->wanted[pids[i] % ABI_WANTED_BITS / 8] = 0;
	return listed;
}

static bool list(struct sampler *any, const struct sampler_listing *asked)
{
	struct bpf_sampler *sampler = (struct bpf_sampler *)any;
	struct sampler_listing listing = *asked;
	bool listed = true;

	compare_clocks(sampler);
	sampler->bpf->bss->details = listing.details;
	if (!sampler->by_process || listing.count > MOST_LISTED_ALONE)
		return list_together(sampler, &listing);
	for (size_t i = 0; i < listing.count; i++) {
		struct bpf_link *link = link_for(sampler, listing.pids[i]);

		listed &= link && loader_iterate(link, take_thread, &listing);
	}
	return listed;
}

static enum abi_sighting look(struct bpf_sampler *sampler, const struct abi_thread *thread,
			      enum abi_look what)
{
	uint64_t arguments[] = { thread->task, thread->kernel_tid, thread->start_ns, what };
	int result = loader_run(sampler->bpf->progs.look, arguments, ARRAY_SIZE(arguments),
				what == ABI_LOOK_STACK ? thread->cpu : -1);

	return result < 0 ? ABI_ELSEWHERE : result;
}

static void take_motion(const struct bpf_sampler *sampler, struct abi_thread *thread)
{
	const struct abi_thread *seen = &sampler->bpf->bss->thread;

	thread->state = seen->state;
	thread->cpu = seen->cpu;
	thread->status = seen->status;
	thread->switches = seen->switches;
	thread->sleeps = seen->sleeps;
	thread->cpu_ns = seen->cpu_ns;
	thread->queued_ns = seen->queued_ns;
	thread->ran_ns = seen->ran_ns;
}

static bool find(struct sampler *any, struct abi_thread *thread)
{
	struct bpf_sampler *sampler = (struct bpf_sampler *)any;

	compare_clocks(sampler);
	if (look(sampler, thread, ABI_LOOK_MOTION) != ABI_SEEN)
		return false;
	take_motion(sampler, thread);
	return true;
}

static bool is_unchanged(const struct raw_sample *sample)
{
	struct bpf_sampler *sampler = sample->source;
	const struct abi_thread *seen = &sampler->bpf->bss->thread;

	return look(sampler, sampler->thread, ABI_LOOK_SWITCHES) == ABI_SEEN && seen->cpu < 0 &&
	       seen->switches == sampler->thread->switches;
}

/* Kernel frames come only with a listing. They still hold if it is back in the same system call. */
static void take_detail(struct bpf_sampler *sampler)
{
	const struct abi_detail *seen = &sampler->bpf->bss->detail;
	struct abi_detail *kept = &sampler->detail;
	uint32_t depth = kept->kernel_depth;

	if (seen->registers.pc != kept->registers.pc ||
	    seen->registers.syscall != kept->registers.syscall || !sampler->thread->state)
		depth = 0;
	memcpy(kept, seen, offsetof(struct abi_detail, kernel));
	kept->kernel_depth = depth;
}

static void describe(struct bpf_sampler *sampler, enum raw_kind kind, struct raw_sample *sample)
{
	const struct abi_detail *detail = &sampler->detail;

	*sample = (struct raw_sample){
		.kind = kind,
		.tid = sampler->thread->tid,
		.own_tid = detail->own_tid,
		.runnable = kind == RAW_RUNNING || !sampler->thread->state,
		.registers = detail->registers,
		.uretprobe_trampoline = detail->uretprobe_trampoline,
		.uretprobe_return = detail->uretprobe_return,
		.kernel = (const uint64_t *)detail->kernel,
		.kernel_depth = kind == RAW_STILL ? detail->kernel_depth : 0,
		.unchanged = is_unchanged,
		.source = sampler,
	};
}

static void lend_running(struct bpf_sampler *sampler, struct raw_sample *sample)
{
	const struct sample_bpf__bss *copied = sampler->bpf->bss;

	describe(sampler, RAW_RUNNING, sample);
	sample->stack_address = copied->stack_address;
	sample->stack = copied->stack;
	sample->stack_size = copied->stack_size;
	sample->interp = copied->interp.data;
	sample->interp_size = MIN(copied->interp.size, ABI_INTERP_BYTES);
}

static bool lend_still(struct bpf_sampler *sampler, struct raw_sample *sample)
{
	describe(sampler, RAW_STILL, sample);
	return still_copy_stack(&sampler->stack, sampler->detail.stack_top, sample) &&
	       is_unchanged(sample);
}

static enum sampler_result take(struct sampler *any, struct abi_thread *thread,
				const struct abi_detail *detail, struct raw_sample *sample)
{
	struct bpf_sampler *sampler = (struct bpf_sampler *)any;

	compare_clocks(sampler);
	sampler->thread = thread;
	sampler->detail.kernel_depth = 0;
	if (detail) {
		memcpy(&sampler->detail, detail,
		       offsetof(struct abi_detail, kernel) +
			       detail->kernel_depth * sizeof(*detail->kernel));
		if (lend_still(sampler, sample))
			return SAMPLER_TAKEN;
	}
	for (int i = 0; i < TRIES; i++) {
		bool on_cpu = thread->cpu >= 0;
		enum abi_sighting sighting =
			look(sampler, thread, on_cpu ? ABI_LOOK_STACK : ABI_LOOK_REGISTERS);

		if (sighting == ABI_GONE)
			return SAMPLER_GONE;
		take_motion(sampler, thread);
		take_detail(sampler);
		if (on_cpu && sighting == ABI_SEEN)
			lend_running(sampler, sample);
		else if (thread->cpu >= 0 || !lend_still(sampler, sample))
			continue;
		sample->late = true;
		return SAMPLER_TAKEN;
	}
	return SAMPLER_MISSED;
}

struct sampler *sampler_open_bpf(struct spawns *spawns, struct error *err)
{
	static const struct sampler_ops ops = { close_sampler, list, find, take };
	struct bpf_sampler *sampler = xcalloc(1, sizeof(*sampler));

	sampler->sampler.ops = &ops;
	if (start(sampler, spawns, err))
		return &sampler->sampler;
	close_sampler(&sampler->sampler);
	return NULL;
}
