/*
 * Makes a tick. The listing of threads touches no target, and says which have run. Those are then
 * read: all of them at once for a profile, or the most urgent that the budget allows for a look.
 */
#include <string.h>

#include "reader/local.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"

/* How old the wait of a thread may get, in a profile, while it keeps coming back to one place. */
#define WAIT_KEPT_NS (900 * NS_PER_MS)
#define LONGEST_REST_NS (30 * NS_PER_S)
/* A thread that has slept this long is likely to sleep on. */
#define SETTLED_NS NS_PER_S

enum {
	WALK_TRIES = 4,
	RENAME_TICKS = 64,  /* a sleeper's name is read again once in so many */
	PARKED_SHARE = 100, /* a look spends at most this part of the time on one process's */
};

/* In the order in which a look reads threads. */
enum urgency {
	URGENT_SUSPECT,
	URGENT_BLOCKED, /* in state D, or waiting for a lock */
	URGENT_NEW_IN_THREADED,
	URGENT_SETTLED, /* it has run since it was read, and then slept for long */
	URGENT_RUNNING,
	URGENT_NEW,
	URGENT_MOVED,
};

/* One process of the tick. */
struct part {
	struct tick_process *process;
	struct image *image; /* NULL if it has execed since the tick was asked for */
};

struct candidate {
	struct part *part;
	struct known_thread *thread;
	enum urgency urgency;
};

struct pass {
	struct reader *reader;
	struct tick *tick;
	reader_enter_fn *enter;
	void *context;
	struct hash parts; /* by PID */
	struct part *entered;
	uint64_t began_cpu_ns;
};

/* The target, ready to be read; NULL if it must be left alone. */
static struct target *enter_part(struct pass *pass, struct part *part)
{
	struct tick_process *process = part->process;

	if (pass->entered != part && !process->unreadable)
		process->unreadable = !pass->enter(pass->context, process->image.process_id);
	pass->entered = part;
	return process->unreadable ? NULL : image_begin(pass->reader, part->image);
}

static int by_id(const void *left, const void *right)
{
	return *(const pid_t *)left - *(const pid_t *)right;
}

static bool is_suspect(const struct part *part, const struct known_thread *thread)
{
	const struct tick_process *process = part->process;
	pid_t tid = (pid_t)thread->listed.tid;

	return process->suspects.count &&
	       bsearch(&tid, process->suspects.at, process->suspects.count, sizeof(tid), by_id);
}

static bool is_runnable(const struct abi_thread *listed)
{
	return listed->status == ABI_ON_CPU || listed->status == ABI_QUEUED;
}

static bool has_run(const struct known_thread *thread)
{
	return !thread->read_ns || thread->listed.cpu >= 0 ||
	       thread->listed.switches != thread->switches ||
	       thread->runnable != is_runnable(&thread->listed);
}

/* It brings the thread's state up to date. */
static bool is_alive(const struct pass *pass, struct known_thread *thread)
{
	return pass->reader->sampler->ops->find(pass->reader->sampler, &thread->listed);
}

/* Until the next call. */
static const char *name_of(struct target *target, const struct known_thread *thread)
{
	return target_thread_name(target, thread->own_tid, thread->registers.thread_pointer)
		       ?: thread->listed.comm;
}

static struct thread_reading *new_reading(struct pass *pass, struct known_thread *thread,
					  enum sample_news news)
{
	struct thread_reading *reading = arena_alloc(&pass->tick->storage, sizeof(*reading));

	thread->news = news;
	thread->reading = reading;
	return reading;
}

static void report_wait(struct pass *pass, const struct known_thread *thread,
			struct thread_reading *reading)
{
	reading->wait = thread->wait;
	wait_move_text(&reading->wait,
		       arena_alloc(&pass->tick->storage, wait_text_size(&thread->wait)));
	reading->read_ns = thread->wait_ns;
}

static bool is_in_same_place(const struct known_thread *thread, const struct raw_sample *raw,
			     const struct walk_result *result)
{
	return thread->registers.syscall == raw->registers.syscall &&
	       thread->registers.arguments[0] == raw->registers.arguments[0] &&
	       thread->call == result->wait && thread->stack.count == result->depth &&
	       (!result->depth ||
		!memcmp(thread->stack.at, result->at, result->depth * sizeof(*result->at)));
}

static void remember(struct pass *pass, struct known_thread *thread, const struct raw_sample *raw,
		     const struct walk_result *result)
{
	if (raw->runnable || !is_in_same_place(thread, raw, result)) {
		thread->wait = (struct wait){ 0 };
		thread->wait_ns = thread->missing_holder = 0;
		thread->with_peers = false;
	}
	thread->read_ns = pass->tick->time_ns;
	thread->switches = raw->kind == RAW_STILL ? thread->listed.switches : UINT64_MAX;
	thread->runnable = raw->runnable;
	thread->with_kernel = pass->tick->every_thread;
	thread->own_tid = raw->own_tid;
	thread->registers = raw->registers;
	thread->call = result->wait;
	thread->stack.count = 0;
	vec_reserve(&thread->stack, result->depth);
	for (size_t i = 0; i < result->depth; i++)
		thread->stack.at[thread->stack.count++] = result->at[i];
}

static bool may_seek_peers(const struct pass *pass, const struct part *part,
			   const struct known_thread *thread)
{
	return is_suspect(part, thread) &&
	       (pass->tick->budget_ns == UINT64_MAX || allowance_has_room(&pass->reader->peers));
}

static void read_holder(struct pass *pass, struct part *part, struct known_thread *thread)
{
	holder_read_wait(part->image, thread,
			 may_seek_peers(pass, part, thread) ? &pass->reader->peers : NULL);
}

static void note_denial(struct target *target, const struct known_thread *thread)
{
	if (is_runnable(&thread->listed))
		target_add_note(target,
				N_("Running threads are missing, since the kernel refuses perf "
				   "events: run threadtop with sudo."));
	else
		target_add_note(target,
				N_("Waiting threads are missing, since the kernel refuses to "
				   "show their memory: run threadtop with sudo."));
}

static void read_stack(struct pass *pass, struct part *part, struct known_thread *thread,
		       const struct abi_detail *detail)
{
	struct target *target = enter_part(pass, part);
	struct sampler *sampler = pass->reader->sampler;
	bool with_lines = pass->tick->every_thread || is_suspect(part, thread);
	enum walk_outcome outcome = WALK_TORN;
	struct walk_result result;
	struct raw_sample raw;

	if (!target)
		return;
	target_set_brief(target, !with_lines);
	target_spare_libc(target, !pass->tick->every_thread && pass->tick->budget_ns != UINT64_MAX);
	for (int i = 0; i < WALK_TRIES && outcome == WALK_TORN; i++) {
		enum sampler_result taken =
			sampler->ops->take(sampler, &thread->listed, i ? NULL : detail, &raw);

		if (taken == SAMPLER_DENIED)
			note_denial(target, thread);
		if (taken != SAMPLER_TAKEN)
			break;
		outcome = target_walk(target, &raw, &result);
		/* If it has ended since the copy, what was named may be its successor's code. */
		if (result.freeable && raw.kind == RAW_RUNNING && !is_alive(pass, thread))
			outcome = WALK_TORN;
	}
	if (outcome == WALK_TORN) {
		if (!is_alive(pass, thread))
			thread->listing = 0;
		return;
	}
	remember(pass, thread, &raw, &result);
	thread->with_lines = with_lines;

	struct thread_reading *reading = new_reading(pass, thread, THREAD_NEW);
	const char *name = name_of(target, thread);

	reading->stack = stack_pool_add(&pass->tick->stacks, result.at, result.depth);
	reading->note = result.note;
	reading->name = arena_strdup(&pass->tick->storage, name);
	thread->name_hash = hash_bytes(name, strlen(name));
	if (!thread->runnable &&
	    (!pass->tick->every_thread || thread->wait_ns + WAIT_KEPT_NS < pass->tick->time_ns))
		read_holder(pass, part, thread);
	report_wait(pass, thread, reading);
}

static bool wait_is_due(const struct pass *pass, const struct part *part,
			const struct known_thread *thread)
{
	bool is_io = wait_activity(thread->wait.kind) == ACTIVITY_IO;

	if (thread->runnable)
		return false;
	if (!thread->with_peers && may_seek_peers(pass, part, thread))
		return true;
	if (pass->tick->every_thread && thread->wait_ns + WAIT_KEPT_NS >= pass->tick->time_ns)
		return false;
	if (!holder_can_change(&thread->wait) && !(is_io && is_suspect(part, thread)))
		return false;
	if (!is_io && (thread->wait.holder_pid || thread->missing_holder))
		return true;

	/* Peers seldom change under a sleeper, and a holder that was not found seldom turns up. */
	uint64_t unchanged_ns = thread->wait_ns - MIN(thread->wait_ns, thread->read_ns);

	return thread->wait_ns + MIN(unchanged_ns / 2, LONGEST_REST_NS) < pass->tick->time_ns &&
	       (!is_io || !is_suspect(part, thread) || may_seek_peers(pass, part, thread));
}

static void read_wait(struct pass *pass, struct part *part, struct known_thread *thread)
{
	if (!enter_part(pass, part))
		return;
	read_holder(pass, part, thread);

	/* If it woke meanwhile, what was read may belong to a later wait. */
	if (!is_alive(pass, thread) || has_run(thread))
		return;
	report_wait(pass, thread, new_reading(pass, thread, THREAD_NEW_WAIT));
}

static bool was_renamed(struct pass *pass, struct part *part, const struct known_thread *thread)
{
	struct target *target = (pass->reader->listings + thread->listed.tid) % RENAME_TICKS
					? NULL
					: enter_part(pass, part);
	const char *name = target ? name_of(target, thread) : NULL;

	return name && hash_bytes(name, strlen(name)) != thread->name_hash;
}

static void take(struct pass *pass, struct part *part, struct known_thread *thread,
		 const struct abi_detail *detail)
{
	thread->listing = pass->reader->listings;
	thread->news = has_run(thread) ? THREAD_UNREAD : THREAD_SAME;
	thread->detail = NULL;
	if (pass->tick->every_thread) {
		if (has_run(thread) || !thread->with_kernel || was_renamed(pass, part, thread))
			read_stack(pass, part, thread, detail);
		else if (wait_is_due(pass, part, thread))
			read_wait(pass, part, thread);
	} else if (detail && thread->listed.status == ABI_UNINTERRUPTIBLE) {
		thread->detail = memcpy(arena_alloc(&pass->tick->storage, sizeof(*detail)), detail,
					offsetof(struct abi_detail, kernel) +
						detail->kernel_depth * sizeof(*detail->kernel));
	}
}

static void take_listed(void *context, const struct abi_thread *listed,
			const struct abi_detail *detail)
{
	struct pass *pass = context;
	struct part *part = hash_get(&pass->parts, listed->pid);

	if (!part)
		return;

	struct known_thread *thread = hash_get(&part->image->threads, listed->tid);

	if (!thread || thread->listed.start_ns != listed->start_ns) {
		thread = xcalloc(1, sizeof(*thread));
		image_free_thread(hash_put(&part->image->threads, listed->tid, thread));
	}
	if (thread->listing == pass->reader->listings)
		return;
	if (strncmp(thread->listed.comm, listed->comm, sizeof(listed->comm)) != 0)
		thread->switches = UINT64_MAX;
	part->image->moved |= thread->listed.switches != listed->switches ||
			      thread->listed.status != listed->status;
	thread->listed = *listed;
	thread->listed.comm[sizeof(listed->comm) - 1] = '\0';
	take(pass, part, thread, detail);
}

/* A thread that exits under the kernel's cursor hides those after it, so ask for each by itself. */
static void take_unlisted(struct pass *pass, struct part *part)
{
	struct known_thread *thread;

	hash_each(thread, &part->image->threads) {
		if (thread->listing == pass->reader->listings)
			continue;
		part->image->moved = true;
		if (is_alive(pass, thread))
			take(pass, part, thread, NULL);
	}
}

static bool drop_if_gone(void *item, void *listing)
{
	if (((struct known_thread *)item)->listing == *(uint64_t *)listing)
		return false;
	image_free_thread(item);
	return true;
}

static enum urgency urgency_of(const struct pass *pass, const struct part *part,
			       const struct known_thread *thread)
{
	const struct abi_thread *listed = &thread->listed;

	if (is_suspect(part, thread))
		return URGENT_SUSPECT;
	if (listed->status == ABI_UNINTERRUPTIBLE || holder_can_change(&thread->wait))
		return URGENT_BLOCKED;
	if (is_runnable(listed))
		return URGENT_RUNNING;
	if (!thread->read_ns)
		return part->image->threads.count > 1 ? URGENT_NEW_IN_THREADED : URGENT_NEW;
	return listed->ran_ns + SETTLED_NS < pass->tick->time_ns ? URGENT_SETTLED : URGENT_MOVED;
}

/* Those that were read longest ago go first, and the threads of one process stay together. */
static int by_urgency(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->urgency != b->urgency)
		return (int)a->urgency - (int)b->urgency;
	if (a->thread->read_ns != b->thread->read_ns)
		return a->thread->read_ns < b->thread->read_ns ? -1 : 1;
	return (a->part > b->part) - (a->part < b->part);
}

static bool needs_stack(const struct part *part, const struct known_thread *thread)
{
	return has_run(thread) || (!thread->with_lines && is_suspect(part, thread));
}

static bool is_over_budget(const struct pass *pass)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID) - pass->began_cpu_ns > pass->tick->budget_ns;
}

static void read_most_urgent(struct pass *pass, struct part *parts, size_t count)
{
	VEC(struct candidate) candidates = { 0 };
	struct known_thread *thread;
	bool over = false;

	for (struct part *part = parts; part < parts + count; part++) {
		if (!part->image || part->process->unreadable)
			continue;
		hash_each(thread, &part->image->threads)
			if (needs_stack(part, thread) || wait_is_due(pass, part, thread))
				vec_push(&candidates,
					 (struct candidate){ part, thread,
							     urgency_of(pass, part, thread) });
	}
	if (candidates.count)
		qsort(candidates.at, candidates.count, sizeof(*candidates.at), by_urgency);
	vec_each(each, &candidates) {
		over = over || is_over_budget(pass);
		if (over)
			pass->tick->never_read += !each->thread->read_ns;
		else if (needs_stack(each->part, each->thread))
			read_stack(pass, each->part, each->thread, each->thread->detail);
		else
			read_wait(pass, each->part, each->thread);
	}
	vec_free(&candidates);
}

/* There may be hundreds of thousands, so a look rests after reading them. */
static bool read_parked(struct pass *pass, struct part *part)
{
	struct image *image = part->image;
	bool unhurried = pass->tick->every_thread || pass->tick->budget_ns == UINT64_MAX;

	if (!image->target || !target_runtime(image->target) ||
	    (!unhurried && (!image->parked_stale || pass->tick->time_ns < image->next_parked_ns)))
		return false;

	uint64_t before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
	struct target *target = enter_part(pass, part);

	if (!target)
		return false;
	target_set_brief(target, false);
	parked_read(target, pass->tick, part->process);
	image->parked_stale = false;
	image->next_parked_ns = pass->tick->time_ns +
				PARKED_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - before_ns);
	return true;
}

static void report_threads(struct tick *tick, const struct part *part)
{
	struct tick_process *process = part->process;
	struct known_thread *thread;

	process->unchanged = !part->image->moved;
	hash_each(thread, &part->image->threads)
		process->unchanged &= thread->news == THREAD_SAME && thread->reported;
	process->first = tick->samples.count;
	if (process->unchanged)
		return;
	hash_each(thread, &part->image->threads) {
		thread->reported = true;
		vec_push(&tick->samples,
			 (struct thread_sample){ thread->listed, thread->news, thread->reading });
	}
	process->count = tick->samples.count - process->first;
}

/* Of a plain process that has slept for long, the one reading is likely to be the last. */
static bool is_dormant(const struct tick *tick, const struct image *image)
{
	struct known_thread *thread;

	hash_each(thread, &image->threads)
		if (thread->news == THREAD_UNREAD || is_runnable(&thread->listed) ||
		    thread->listed.ran_ns + SETTLED_NS > tick->time_ns ||
		    holder_can_change(&thread->wait))
			return false;
	return !target_runtime(image->target);
}

static void finish_part(struct pass *pass, struct part *part)
{
	struct tick_process *process = part->process;
	struct image *image = part->image;
	size_t before = image->threads.count;

	hash_remove_if(&image->threads, drop_if_gone, &pass->reader->listings);
	image->moved |= image->threads.count != before;
	image->parked_stale |= image->moved;
	process->with_parked = process->with_parked && read_parked(pass, part);
	report_threads(pass->tick, part);
	process->listed = true;
	image->moved = false;
	image->listed_ns = pass->tick->time_ns;
	if (!image->target || process->unreadable)
		return;
	process->runtime = target_runtime(image->target);
	if (!pass->tick->every_thread && image->begun == pass->reader->listings &&
	    is_dormant(pass->tick, image))
		image_close_target(image);
}

static bool load_sampler(struct reader *reader, struct tick *tick)
{
	struct error err;

	if (!reader->sampler)
		reader->sampler = reader->setup->spawns
					  ? sampler_open_bpf(reader->setup->spawns, &err)
					  : sampler_open_proc();
	if (!reader->sampler)
		tick->failure = intern(err.text);
	return reader->sampler;
}

/* Whether a profile meets threads whose kernel frames it has never had. */
static bool lacks_kernel_frames(const struct image *image)
{
	const struct known_thread *thread;

	hash_each(thread, &image->threads)
		if (thread->with_kernel)
			return false;
	return true;
}

static bool list_threads(struct pass *pass, struct part *parts)
{
	struct tick *tick = pass->tick;
	enum abi_details details = tick->every_thread ? ABI_DETAILS_CHANGED : ABI_DETAILS_NONE;
	VEC(pid_t) pids = { 0 };

	for (size_t i = 0; i < tick->processes.count; i++) {
		struct tick_process *process = &tick->processes.at[i];

		parts[i] = (struct part){ process, image_get(pass->reader, &process->image) };
		if (!parts[i].image)
			continue;
		vec_push(&pids, process->image.pid);
		hash_put(&pass->parts, process->image.pid, &parts[i]);
		if (tick->every_thread && lacks_kernel_frames(parts[i].image))
			details = ABI_DETAILS_ALL;
	}

	struct sampler *sampler = pass->reader->sampler;
	struct sampler_listing listing = { pids.at, pids.count, details, take_listed, pass };
	bool listed = !pids.count || sampler->ops->list(sampler, &listing);

	vec_free(&pids);
	return listed;
}

void reader_sample(struct reader *reader, struct tick *tick, reader_enter_fn *enter, void *context)
{
	if (!load_sampler(reader, tick))
		return;

	size_t count = tick->processes.count;
	struct part *parts = xcalloc(count, sizeof(*parts));
	struct pass pass = { .reader = reader, .tick = tick, .enter = enter, .context = context };
	uint64_t began_cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);

	reader->listings++;
	tick->time_ns = clock_now();

	bool listed = list_threads(&pass, parts);

	for (struct part *part = parts; part < parts + count; part++) {
		if (!part->image)
			continue;
		take_unlisted(&pass, part);
		hash_remove_if(&part->image->threads, drop_if_gone, &reader->listings);
	}
	pass.began_cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
	if (!tick->every_thread)
		read_most_urgent(&pass, parts, count);
	for (struct part *part = parts; part < parts + count; part++)
		if (part->image && (listed || part->image->threads.count))
			finish_part(&pass, part);
	if (tick->with_notes)
		reader_annotate(reader, tick);
	tick->cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns;
	hash_free(&pass.parts, NULL);
	free(parts);
}

void reader_annotate(struct reader *reader, struct tick *tick)
{
	vec_each(process, &tick->processes) {
		struct image *image = hash_get(&reader->images, process->image.process_id);
		const char *text;

		if (!image || !image->target || process->unreadable)
			continue;
		for (size_t i = 0; (text = target_note(image->target, i)); i++)
			vec_push(&process->notes, text);
		for (size_t i = 0; (text = target_stripped(image->target, i)); i++)
			vec_push(&process->stripped, text);
	}
}
