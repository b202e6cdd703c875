#include <string.h>

#include "stack/state.h"
#include "stack/step.h"
#include "stack/wait.h"
#include "util/error.h"
#include "util/i18n.h"

enum {
	PAGE = 4096,
	MOST_EXPLAINED = 256,
};

static bool copy_from(uint64_t start, const uint8_t *bytes, size_t length, uint64_t address,
		      void *out, size_t size)
{
	uint64_t offset = address - start;

	if (offset >= length || size > length - offset)
		return false;
	memcpy(out, bytes + offset, size);
	return true;
}

static void fill_window(struct walk *walk, uint64_t address)
{
	struct target *target = walk->target;

	walk->window_address = address & -(uint64_t)PAGE;
	walk->window_size = memory_read_some(target->memory, walk->window_address,
					     target->walker->window, WINDOW_BYTES);
}

static bool read_stack(struct walk *walk, uint64_t address, void *out, size_t size)
{
	const struct raw_sample *sample = walk->sample;

	if (copy_from(sample->stack_address, sample->stack, sample->stack_size, address, out, size))
		return true;
	if (sample->kind == RAW_CREATOR)
		return false;

	const uint8_t *window = walk->target->walker->window;

	walk->read_live = true;
	if (address - walk->window_address >= walk->window_size)
		fill_window(walk, address);
	return copy_from(walk->window_address, window, walk->window_size, address, out, size) ||
	       (walk->window_size && memory_read_now(walk->target->memory, address, out, size));
}

bool walk_read(struct walk *walk, uint64_t address, void *out, size_t size)
{
	bool read = read_stack(walk, address, out, size);

	walk->unread |= !read;
	return read;
}

void walk_push(struct walk *walk, const struct location *location)
{
	vec_push(&walk->frames, (struct walk_frame){ location, walk->sp, walk->pc });
}

void walk_insert(struct walk *walk, size_t index, const struct location *location)
{
	size_t count = walk->frames.count;

	index = MIN(index, count);
	vec_reserve(&walk->frames, count + 1);

	struct walk_frame *frame = &walk->frames.at[index];
	uint64_t sp = index < count ? frame->sp : walk->sp;

	memmove(frame + 1, frame, (count - index) * sizeof(*frame));
	*frame = (struct walk_frame){ location, sp, 0 };
	walk->frames.count++;
}

void walk_jump(struct walk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
	walk->pc = arch_strip(pc);
	walk->sp = sp;
	walk->r[ABI_FP] = fp;
	walk->known = REGISTER_BIT(ABI_FP);
	walk->interrupted = false;
}

enum arch_call walk_call_before(struct memory *memory, uint64_t address)
{
	uint8_t code[ARCH_CALL_BYTES];

	if (!memory_read(memory, address - sizeof(code), code, sizeof(code)))
		return ARCH_NO_CALL;
	return arch_call_ending(code);
}

static enum step explain(struct walk *walk, enum step step, const char *why)
{
	if (step == STEP_LOST && !walk->why_cut)
		walk->why_cut = why;
	return step;
}

static const char *why_rule_failed(const struct walk *walk, const struct rule *rule)
{
	if (walk->unread && walk->sample->kind == RAW_CREATOR)
		return "the stack goes on beyond the part that was copied";
	if (rule->kind == RULE_NONE)
		return "the code has no unwind rule, and the frame pointer leads nowhere";
	if (walk->unread)
		return "its unwind rule leads to memory that cannot be read";
	return "its unwind rule needs a register that is not known, or leads nowhere";
}

/* A thread on its way out of a function with a return probe. */
static enum step leave_trampoline(struct walk *walk, uint64_t offset)
{
	uint64_t pc = walk->sample->uretprobe_return;
	struct arch_trampoline state;

	if (!arch_trampoline_at(offset, &state))
		return STEP_LOST;
	walk->sp += state.pushed;
	if (state.holds_return && !pc && !walk_read(walk, walk->sp - sizeof(pc), &pc, sizeof(pc)))
		return STEP_LOST;
	walk->pc = pc;
	walk->interrupted = false;
	walk->doubtful = true;
	return STEP_DONE;
}

static enum step step_outside_files(struct walk *walk, uint64_t address)
{
	struct target *target = walk->target;
	const struct mapping *mapping = maps_find(&target->maps, address);

	if (mapping && walk->interrupted && !strcmp(mapping->path, "[uprobes]"))
		return leave_trampoline(walk, address - mapping->start);
	vec_each(runtime, &target->runtimes) {
		enum step step = runtime->ops->step ? runtime->ops->step(runtime->state, walk)
						    : STEP_NOT_MINE;

		if (step != STEP_NOT_MINE)
			return explain(walk, step, "the runtime's frame cannot be followed");
	}
	/* A module may have read the mappings again. */
	mapping = maps_find(&target->maps, address);
	if (!mapping || !mapping->executable)
		return explain(walk, STEP_LOST, "the next address is not in executable memory");
	walk_push(walk, regions_locate_other(target, mapping, address));
	return explain(
		walk, step_by_frame_pointer(walk),
		"the code is in no ELF file that can be read, and the frame pointer leads nowhere");
}

/* /proc does not give it. The function's code tells how far above the stack pointer it lies. */
static void recover_frame_pointer(struct walk *walk, const struct rule *rule, uint64_t address)
{
	if (walk->known & REGISTER_BIT(ABI_FP) || rule->kind != RULE_PLAIN ||
	    rule->cfa_register != ABI_FP)
		return;

	int64_t offset = regions_fp_offset(walk->target, address);

	if (offset < 0)
		return;
	walk->r[ABI_FP] = walk->sp + offset;
	walk->known |= REGISTER_BIT(ABI_FP);
	walk->doubtful = true;
}

static enum step step_once(struct walk *walk)
{
	/* Code that sets up a stack of its own ends the chain with a return address of 0. */
	if (!walk->pc)
		return explain(walk, walk->interrupted || walk->doubtful ? STEP_LOST : STEP_BASE,
			       "the next address is 0");
	if (walk->pc == walk->sample->uretprobe_trampoline) {
		walk->pc = walk->sample->uretprobe_return;
		walk->interrupted = false;
	}

	vec_each(runtime, &walk->target->runtimes) {
		enum step step = runtime->ops->intercept
					 ? runtime->ops->intercept(runtime->state, walk)
					 : STEP_NOT_MINE;

		if (step != STEP_NOT_MINE)
			return explain(walk, step, "the runtime's frame cannot be followed");
	}

	uint64_t address = walk->pc - !walk->interrupted;
	const struct code_point *point = regions_point(walk->target, address);

	if (!point)
		return step_outside_files(walk, address);
	if (walk->doubtful && !walk->interrupted && !point->ends_call &&
	    point->rule.kind != RULE_SIGNAL && point->rule.kind != RULE_BASE &&
	    point->rule.kind != RULE_FIBER)
		return explain(walk, STEP_LOST,
			       "the next address was guessed, and follows no call");
	walk_push(walk, point->location);
	walk->unread = false;
	if (walk->sample->unknown_registers)
		recover_frame_pointer(walk, &point->rule, address);

	enum step step = step_by_rule(walk, &point->rule);

	return explain(walk, step, why_rule_failed(walk, &point->rule));
}

/* The offset in the copy of a frame's CFA, if all that its rule reads is there; else 0. */
static inline uint64_t cfa_in_copy(const struct walk *walk, const struct rule *rule, uint64_t sp)
{
	const struct raw_sample *sample = walk->sample;
	uint64_t cfa = (rule->cfa_register == ABI_SP ? sp : walk->r[ABI_FP]) + rule->cfa_offset;
	uint64_t offset = cfa - sample->stack_address;

	if (rule->cfa_register != ABI_SP && !(walk->known & REGISTER_BIT(ABI_FP)))
		return 0;
	return cfa > sp && offset >= rule->reach && offset <= sample->stack_size ? offset : 0;
}

/* Does what step_once() would, for as long as frames are of the kind that nearly all are. */
static void take_common_steps(struct walk *walk)
{
	const struct raw_sample *sample = walk->sample;
	const struct target *target = walk->target;
	uint64_t pc = walk->pc, sp = walk->sp;
	size_t count = walk->frames.count, room = MIN(walk->frames.room, WALK_MOST_FRAMES);

	for (; count < room; count++) {
		const struct code_point *point = regions_recent_point(target, pc - 1);
		const struct rule *rule = point ? &point->rule : NULL;
		uint64_t offset = rule && rule->reach ? cfa_in_copy(walk, rule, sp) : 0;

		if (!offset)
			break;

		const uint8_t *cfa = sample->stack + offset;

		walk->frames.at[count] = (struct walk_frame){ point->location, sp, pc };
		for (size_t i = 0, saved = rule->saved_count; i < saved; i++)
			memcpy(&walk->r[rule->saved[i].number], cfa + rule->saved[i].offset, 8);
		walk->known = (walk->known & rule->kept) | rule->restored;
		memcpy(&pc, cfa + rule->return_offset, sizeof(pc));
		pc = arch_strip(pc);
		sp = sample->stack_address + offset;
	}
	walk->pc = pc;
	walk->sp = sp;
	walk->frames.count = count;
}

static bool is_intercepted(const struct target *target)
{
	vec_each(runtime, &target->runtimes)
		if (runtime->ops->intercept)
			return true;
	return false;
}

static enum step follow(struct walk *walk)
{
	const struct abi_registers *registers = &walk->sample->registers;
	enum step step = STEP_DONE;

	memcpy(walk->r, registers->r, sizeof(walk->r));
	walk->pc = registers->pc;
	walk->sp = registers->r[ABI_SP];
	walk->known = ~walk->sample->unknown_registers;
	walk->interrupted = true;
	walk->serial++;
	walk->frames.count = walk->window_size = 0;
	walk->doubtful = walk->read_live = walk->freeable = false;
	walk->wait = walk->note = walk->why_cut = NULL;

	for (size_t i = 0; step == STEP_DONE; i++) {
		if (!walk->interrupted && !walk->doubtful && !is_intercepted(walk->target))
			take_common_steps(walk);
		step = MAX(i, walk->frames.count) < WALK_MOST_FRAMES
			       ? step_once(walk)
			       : explain(walk, STEP_LOST, "it has too many frames");
	}
	walk->cut = step != STEP_BASE;
	return step;
}

static uint64_t fingerprint(const struct walk *walk)
{
	return hash_bytes(walk->frames.at, walk->frames.count * sizeof(*walk->frames.at));
}

/* Whether the outermost return address that the copy holds is still on the stack. */
static bool is_seam_intact(struct walk *walk)
{
	const struct raw_sample *sample = walk->sample;

	for (size_t i = walk->frames.count; i-- > 1;) {
		const struct walk_frame *frame = &walk->frames.at[i];
		uint64_t slot = frame->sp - sizeof(slot), then, now;

		if (copy_from(sample->stack_address, sample->stack, sample->stack_size, slot, &then,
			      sizeof(then)) &&
		    then == frame->pc)
			return memory_read_now(walk->target->memory, slot, &now, sizeof(now)) &&
			       now == then;
	}
	return true;
}

/* What lies beyond the copy of a running thread's stack is believed only if it holds still. */
static bool holds_still(struct walk *walk)
{
	uint64_t first = fingerprint(walk);

	return follow(walk) != STEP_TORN && fingerprint(walk) == first && is_seam_intact(walk);
}

static void mark_kernel_worker(struct walk *walk)
{
	static const struct frame mark = { .name = "[io_uring]", .kind = FRAME_MARK };

	walk->frames.count = walk->pc = walk->sp = 0;
	walk->cut = walk->freeable = false;
	walk->wait = walk->note = NULL;
	walk_push(walk, location_of(0, &mark, 1));
}

static bool is_sound(struct walk *walk)
{
	const struct raw_sample *sample = walk->sample;
	struct target *target = walk->target;

	if (walk_is_kernel_worker(&sample->registers)) {
		mark_kernel_worker(walk);
		return true;
	}
	if (follow(walk) == STEP_TORN ||
	    (sample->kind == RAW_RUNNING && walk->read_live && !holds_still(walk)))
		return false;
	vec_each(runtime, &target->runtimes)
		if (runtime->ops->finish && !runtime->ops->finish(runtime->state, walk))
			return false;
	return sample->kind != RAW_STILL || !(walk->read_live || target->runtimes.count) ||
	       !sample->unchanged || sample->unchanged(sample);
}

/* The location does not keep the address: a shared profile would give away the kernel's layout. */
static const struct location *locate_in_kernel(struct walker *walker, uint64_t address)
{
	static const struct frame unnamed = { .name = "[kernel]",
					      .module = "[kernel]",
					      .kind = FRAME_KERNEL };
	struct location *location = hash_get(&walker->kernel_locations, address);

	if (!location) {
		location = location_new_pending(0, &unnamed);
		hash_put(&walker->kernel_locations, address, location);
		namer_ask(walker->namer, walker->kernel, NULL,
			  (struct name_request){ .address = address, .location = location });
	}
	return location;
}

/*
 * Its DWARF takes 13 MB, and a quarter of a short profile's CPU time. No site lies in it, and under
 * a runtime's frames its own are hidden by default.
 */
static bool is_libc_incidental(const struct target *target, const struct raw_sample *sample)
{
	vec_each(runtime, &target->runtimes)
		if (runtime->ops->step || runtime->ops->finish)
			return true;
	return sample->kind == RAW_CREATOR || target->spare_libc;
}

static void note_interpreter_limits(struct target *target, const struct raw_sample *sample)
{
	vec_each(runtime, &target->runtimes) {
		if (!runtime->ops->plan)
			continue;
		if (!sample->registers.thread_pointer)
			target_add_note(target,
					N_("Without BPF, an interpreter's frames can be read "
					   "only with glibc on x86-64."));
		else if (sample->kind == RAW_RUNNING)
			target_add_note(target,
					N_("Without BPF, an interpreter's frames are read while "
					   "they run, so brief calls get too few samples."));
	}
}

/* Once for each place and cause. */
static void tell_why_cut(struct walker *walker, const struct walk *walk)
{
	const char *why = walk->why_cut ?: "the runtime's frames cannot all be read";
	const struct location *last = walk->frames.count
					      ? walk->frames.at[walk->frames.count - 1].location
					      : location_cut();

	if (walker->explained.count >= MOST_EXPLAINED ||
	    hash_put(&walker->explained, hash_mix((uintptr_t)last, (uintptr_t)why), walker))
		return;
	error_debug("the stack of thread %d was cut after %zu frames, at %s: %s", walk->sample->tid,
		    walk->frames.count, atomic_load(&last->frames)->at[0].name, why);
}

enum walk_outcome target_walk(struct target *target, const struct raw_sample *sample,
			      struct walk_result *result)
{
	struct walker *walker = target->walker;
	struct walk *walk = &walker->walk;

	walk->target = target;
	walk->sample = sample;
	target->brief_libc = is_libc_incidental(target, sample);
	*result = (struct walk_result){ 0 };
	if (sample->late)
		memory_forget(target->memory);
	if (sample->without_bpf)
		note_interpreter_limits(target, sample);
	if (!is_sound(walk))
		return WALK_TORN;

	vec_reserve(&walker->result, sample->kernel_depth + walk->frames.count + 1);

	const struct location **at = walker->result.at;

	for (size_t i = 0; i < sample->kernel_depth; i++)
		*at++ = locate_in_kernel(walker, sample->kernel[i] - 1);
	for (size_t i = 0; i < walk->frames.count; i++)
		*at++ = walk->frames.at[i].location;
	if (walk->cut && error_is_verbose())
		tell_why_cut(walker, walk);
	if (walk->cut)
		*at++ = location_cut();
	result->at = walker->result.at;
	result->depth = at - walker->result.at;
	result->wait = walk->wait;
	result->note = walk->note;
	result->freeable = walk->freeable;
	if (!result->wait && !sample->runnable && !walk_is_kernel_worker(&sample->registers))
		result->wait = wait_call_name(sample->registers.syscall);
	return walk->cut ? WALK_CUT : WALK_WHOLE;
}
