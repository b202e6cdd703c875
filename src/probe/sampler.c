#include "probe/sampler.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "probe/features.h"
#include "probe/loader.h"
#include "util/alloc.h"
#include "util/clock.h"

#include <sample.skel.h>
#include <spawn.skel.h>

enum {
	TRIES = 8,
	STILL_STACK_BYTES = 8 * 1024, /* the walker reads on from there if it must */
	UNKNOWN_STACK_BYTES = 8 * 1024,
	MOST_LISTED_ALONE = 64,
};

struct sampler {
	struct sample_bpf *bpf;
	bool by_process;
	uint64_t clocks_compared_ns;

	/* The iterator of the process that was last listed alone. */
	struct bpf_link *link;
	pid_t link_pid;

	/* The sample that is lent out. */
	struct abi_thread *thread;
	struct abi_detail detail;
	uint8_t stack[STILL_STACK_BYTES];
};

static struct bpf_link *link_for(struct sampler *sampler, pid_t pid)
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

static bool start(struct sampler *sampler, struct spawns *spawns, struct error *err)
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
	bpf->bss->want_kernel_frames = true;
	sampler->by_process = link_for(sampler, getpid());
	return !sample_bpf__attach(bpf) || loader_explain(err);
}

struct sampler *sampler_open(struct spawns *spawns, struct error *err)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));

	if (start(sampler, spawns, err))
		return sampler;
	sampler_close(sampler);
	return NULL;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	bpf_link__destroy(sampler->link);
	sample_bpf__destroy(sampler->bpf);
	free(sampler);
}

bool sampler_lists_by_process(const struct sampler *sampler)
{
	return sampler->by_process;
}

void sampler_want_details(struct sampler *sampler, enum abi_details which)
{
	sampler->bpf->bss->details = which;
}

void sampler_want_kernel_frames(struct sampler *sampler, bool on)
{
	sampler->bpf->bss->want_kernel_frames = on;
}

/* The scheduler's clock drifts from the monotonic one, so they are compared once a second. */
static void compare_clocks(struct sampler *sampler)
{
	uint64_t now = clock_now();

	if (now - sampler->clocks_compared_ns < NS_PER_S)
		return;
	sampler->clocks_compared_ns = now;
	/* Asking for a running thread's CPU time makes the kernel update its run queue's clock. */
	clock_read(CLOCK_THREAD_CPUTIME_ID);
	loader_run(sampler->bpf->progs.compare_clocks, NULL, 0, -1);
}

struct listing {
	sampler_list_fn *visit;
	void *context;
};

static size_t take_thread(void *context, const void *data, size_t size)
{
	struct listing *listing = context;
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

static bool list_together(struct sampler *sampler, const pid_t *pids, size_t count,
			  struct listing *listing)
{
	struct sample_bpf__bss *shared = sampler->bpf->bss;

	for (size_t i = 0; pids && i < count; i++)
		shared->wanted[pids[i] % ABI_WANTED_BITS / 8] |= 1 << pids[i] % 8;
	shared->only_wanted = pids;

	bool listed = loader_iterate(sampler->bpf->links.list_threads, take_thread, listing);

	shared->only_wanted = false;
	for (size_t i = 0; pids && i < count; i++)
		shared->wanted[pids[i] % ABI_WANTED_BITS / 8] = 0;
	return listed;
}

bool sampler_list(struct sampler *sampler, const pid_t *pids, size_t count, sampler_list_fn *visit,
		  void *context)
{
	struct listing listing = { visit, context };
	bool listed = true;

	compare_clocks(sampler);
	if (!pids || !sampler->by_process || count > MOST_LISTED_ALONE)
		return list_together(sampler, pids, count, &listing);
	for (size_t i = 0; i < count; i++) {
		struct bpf_link *link = link_for(sampler, pids[i]);

		listed &= link && loader_iterate(link, take_thread, &listing);
	}
	return listed;
}

static enum abi_sighting look(struct sampler *sampler, const struct abi_thread *thread,
			      enum abi_look what)
{
	uint64_t arguments[] = { thread->task, thread->kernel_tid, thread->start_ns, what };
	int result = loader_run(sampler->bpf->progs.look, arguments, ARRAY_SIZE(arguments),
				what == ABI_LOOK_STACK ? thread->cpu : -1);

	return result < 0 ? ABI_ELSEWHERE : result;
}

static void take_motion(const struct sampler *sampler, struct abi_thread *thread)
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

bool sampler_find(struct sampler *sampler, struct abi_thread *thread)
{
	compare_clocks(sampler);
	if (look(sampler, thread, ABI_LOOK_SWITCHES) != ABI_SEEN)
		return false;
	take_motion(sampler, thread);
	return true;
}

static bool is_unchanged(const struct raw_sample *sample)
{
	struct sampler *sampler = sample->source;
	const struct abi_thread *seen = &sampler->bpf->bss->thread;

	return look(sampler, sampler->thread, ABI_LOOK_SWITCHES) == ABI_SEEN && seen->cpu < 0 &&
	       seen->switches == sampler->thread->switches;
}

/* Kernel frames come only with a listing. They still hold if it is back in the same system call. */
static void take_detail(struct sampler *sampler)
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

static void describe(struct sampler *sampler, enum raw_kind kind, struct raw_sample *sample)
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

static void lend_running(struct sampler *sampler, struct raw_sample *sample)
{
	const struct sample_bpf__bss *copied = sampler->bpf->bss;

	describe(sampler, RAW_RUNNING, sample);
	sample->stack_address = copied->stack_address;
	sample->stack = copied->stack;
	sample->stack_size = copied->stack_size;
	sample->interp = copied->interp.data;
	sample->interp_size = MIN(copied->interp.size, ABI_INTERP_BYTES);
}

/* A read that meets an unmapped page returns what lay before it. */
static bool copy_stack(struct sampler *sampler, uint64_t below, struct raw_sample *sample)
{
	const struct abi_detail *detail = &sampler->detail;
	uint64_t address = detail->registers.r[ABI_SP] - below;
	size_t size = detail->stack_top ? MIN(detail->stack_top - address, sizeof(sampler->stack))
					: UNKNOWN_STACK_BYTES;
	struct iovec here = { sampler->stack, size }, there = { (void *)address, size };
	ssize_t got = process_vm_readv(sample->tid, &here, 1, &there, 1, 0);

	sample->stack_address = address;
	sample->stack = sampler->stack;
	sample->stack_size = MAX(got, 0);
	return got > 0 || errno == EFAULT;
}

static bool lend_still(struct sampler *sampler, struct raw_sample *sample)
{
	describe(sampler, RAW_STILL, sample);
	return copy_stack(sampler, ABI_RED_ZONE, sample) &&
	       (sample->stack_size || copy_stack(sampler, 0, sample)) && is_unchanged(sample);
}

enum sampler_result sampler_take(struct sampler *sampler, struct abi_thread *thread,
				 const struct abi_detail *detail, struct raw_sample *sample)
{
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
