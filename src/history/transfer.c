#include "history/transfer.h"

#include <math.h>
#include <string.h>

#include "util/intern.h"
#include "util/text.h"

/* No true rate or share comes near it, and it keeps what is printed of a damaged one short. */
#define LARGEST_REAL 1e12

/* These take `transfer` and `message` from where they stand. */
#define NUMBER(field, value)                                                                       \
	(transfer->saving ? (void)(message->field = (value)) : (void)((value) = message->field))
#define REAL(field, value)                                                                         \
	(transfer->saving ? (void)(message->field = (value))                                       \
			  : (void)((value) = sane(message->field)))
#define INTERNED(field, value) move_interned(transfer, &message->field, &(value))
#define BORROWED(field, value)                                                                     \
	(transfer->saving ? (void)(message->field = (char *)(value))                               \
			  : (void)((value) = message->field))
#define CHARS(field, array) move_chars(transfer, &message->field, array, sizeof(array))
#define KIND(field, value, name_of, parse)                                                         \
	(transfer->saving ? (void)(message->field = (char *)(name_of(value) ?: ""))                \
			  : (void)((value) = parse(message->field)))
#define TALLY(field, tally)                                                                        \
	move_array(transfer, (void **)&message->field, &message->n_##field, (tally).fields,        \
		   sizeof(uint64_t), TALLY_FIELDS)
#define STACK(field, stack)                                                                        \
	(transfer->saving ? (void)(message->field = transfer->id_of_stack(transfer, stack))        \
			  : (void)((stack) = transfer->stack_of(transfer, message->field)))
#define LOCATION(field, location)                                                                  \
	(transfer->saving ? (void)(message->field = transfer->id_of_location(transfer, location))  \
			  : (void)((location) = transfer->location_of(transfer, message->field)))

static const struct stack no_stack;

void *transfer_new(struct transfer *transfer, const ProtobufCMessageDescriptor *kind)
{
	void *message = arena_alloc(transfer->scratch, kind->sizeof_message);

	protobuf_c_message_init(kind, message);
	return message;
}

static double sane(double value)
{
	return fabs(value) < LARGEST_REAL ? value : -1;
}

static void move_interned(const struct transfer *transfer, char **field, const char **value)
{
	if (transfer->saving)
		*field = (char *)(*value ?: "");
	else
		*value = **field ? intern(*field) : NULL;
}

static void move_chars(const struct transfer *transfer, char **field, char *array, size_t size)
{
	if (transfer->saving)
		*field = array;
	else
		text_copy(array, size, *field);
}

/* Zeros at the end are not stored. */
static void move_array(const struct transfer *transfer, void **field, size_t *count, void *array,
		       size_t size, size_t most)
{
	static const uint64_t zero;

	if (!transfer->saving) {
		memset(array, 0, most * size);
		if (*count)
			memcpy(array, *field, MIN(*count, most) * size);
		return;
	}
	*field = array;
	for (*count = most; *count && !memcmp((char *)array + (*count - 1) * size, &zero, size);)
		--*count;
}

static int index_of(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(name, names[i]))
			return (int)i;
	return 0;
}

static const char *const sights[] = {
	[SIGHT_PROC] = "proc", [SIGHT_COUNTS] = "counts", [SIGHT_LATENCY] = "latency"
};
static const char *const frame_kinds[] = {
	[FRAME_NATIVE] = "",	   [FRAME_KERNEL] = "kernel", [FRAME_JIT] = "jit",
	[FRAME_MARK] = "mark",	   [FRAME_JAVA] = "java",     [FRAME_DOTNET] = "dotnet",
	[FRAME_PYTHON] = "python", [FRAME_RUBY] = "ruby",     [FRAME_JAVASCRIPT] = "javascript",
};

#define SIGHT_NAME(sight) sights[sight]
#define SIGHT_PARSE(name) index_of(name, sights, ARRAY_SIZE(sights))
#define FRAME_KIND_NAME(kind) frame_kinds[kind]
#define FRAME_KIND_PARSE(name) index_of(name, frame_kinds, ARRAY_SIZE(frame_kinds))

static enum limit_kind limit_parse(const char *name)
{
	for (enum limit_kind kind = LIMIT_NONE + 1; kind < LIMIT_KIND_COUNT; kind++)
		if (!strcmp(name, limit_name(kind)))
			return kind;
	return LIMIT_NONE;
}

static enum unreadable unreadable_parse(const char *name)
{
	if (!*name)
		return READABLE;
	return strcmp(name, process_unreadable_name(UNREADABLE_MMAP_LOCK)) ? UNREADABLE_FILES
									   : UNREADABLE_MMAP_LOCK;
}

static void move_trend(const struct transfer *transfer, float **field, size_t *count,
		       struct trend *trend)
{
	move_array(transfer, (void **)field, count, trend->rate, sizeof(float), TREND_LENGTH);
	for (int i = 0; !transfer->saving && i < TREND_LENGTH; i++)
		trend->rate[i] = (float)sane(trend->rate[i]);
}

void transfer_table(struct transfer *transfer, History__Table *message, struct table *table)
{
	INTERNED(host, table->host);
	NUMBER(wall_ns, table->wall_ns);
	NUMBER(time_ns, table->time_ns);
	NUMBER(counted_ns, table->counted_ns);
	NUMBER(started_ns, table->started_ns);
	NUMBER(interval_ns, table->interval_ns);
	NUMBER(window_ns, table->window_ns);
	NUMBER(refreshes, table->refreshes);
	KIND(sight, table->sight, SIGHT_NAME, SIGHT_PARSE);
	NUMBER(probes_planted, table->probes_planted);
	NUMBER(probes_shared, table->probes_shared);
	NUMBER(reads_stacks, table->reads_stacks);
	NUMBER(without_bpf, table->without_bpf);
	NUMBER(ended, table->ended);
	REAL(load, table->load);
	NUMBER(cpus, table->cpus);
	TALLY(total, table->total);
	REAL(spawn_rate, table->spawn_rate);
	REAL(exit_rate, table->exit_rate);
	REAL(fail_rate, table->fail_rate);
	NUMBER(forked, table->forked);
	REAL(fork_rate, table->fork_rate);
	move_trend(transfer, &message->trend, &message->n_trend, &table->trend);
	NUMBER(lost, table->lost);
	NUMBER(tasks, table->tasks);
	NUMBER(tasks_max, table->tasks_max);
	REAL(self_percent, table->self_percent);
	REAL(probe_percent, table->probe_percent);
	if (transfer->saving) {
		message->notices = (char **)table->notices.at;
		message->n_notices = table->notices.count;
		return;
	}
	table->host = table->host ?: "-";
	table->notices.count = 0;
	for (size_t i = 0; i < message->n_notices; i++)
		vec_push(&table->notices, intern(message->notices[i]));
}

void transfer_call(struct transfer *transfer, History__Call *message, struct frame *frame)
{
	INTERNED(name, frame->name);
	INTERNED(file, frame->file);
	INTERNED(module, frame->module);
	NUMBER(line, frame->line);
	KIND(kind, frame->kind, FRAME_KIND_NAME, FRAME_KIND_PARSE);
	if (!transfer->saving && !frame->name)
		frame->name = "";
}

void transfer_limit(struct transfer *transfer, History__Limit *message, struct limit *limit)
{
	KIND(kind, limit->kind, limit_name, limit_parse);
	NUMBER(used, limit->used);
	NUMBER(max, limit->max);
	INTERNED(owner, limit->owner);
	if (!transfer->saving && (limit->used < 0 || limit->max < 0))
		limit->kind = LIMIT_NONE;
}

void transfer_identity(struct transfer *transfer, History__Identity *message,
		       struct process *process)
{
	NUMBER(pid, process->pid);
	NUMBER(parent, process->parent);
	NUMBER(start_ns, process->start_ns);
	CHARS(comm, process->comm);
	NUMBER(service, process->service);
	NUMBER(own, process->own);
	NUMBER(alive, process->alive);
	NUMBER(zombie, process->zombie);
	NUMBER(ended_ns, process->ended_ns);
	INTERNED(user, process->user);
	INTERNED(cgroup, process->cgroup);
	INTERNED(unit, process->unit);
	INTERNED(runtime, process->runtime);
	KIND(unreadable, process->unreadable, process_unreadable_name, unreadable_parse);
	NUMBER(unreadable_ns, process->unreadable_ns);
}

void transfer_figures(struct transfer *transfer, History__Figures *message, struct process *process)
{
	NUMBER(threads, process->threads);
	REAL(cpu_percent, process->cpu_percent);
	NUMBER(rss, process->rss);
	NUMBER(forked, process->forked);
	REAL(fork_rate, process->fork_rate);
	move_array(transfer, (void **)&message->activities, &message->n_activities,
		   process->activities, sizeof(int64_t), ACTIVITY_COUNT);
	NUMBER(stuck, process->stuck.count);
	NUMBER(stuck_since_ns, process->stuck.since_ns);
	NUMBER(limit_time_left_ns, process->limit.time_left_ns);
	INTERNED(quota_owner, process->quota.owner);
	NUMBER(quota_ns, process->quota.quota_ns);
	NUMBER(quota_period_ns, process->quota.period_ns);
	/* It is shown to a tenth, and the digits after that would be most of a frame. */
	if (transfer->saving)
		message->cpu_percent = roundf(message->cpu_percent * 10) / 10;
}

/* Both take NULL for their source. */
static History__Histogram *save_histogram(struct transfer *transfer,
					  const struct histogram *histogram)
{
	if (!histogram)
		return NULL;

	History__Histogram *message = transfer_new(transfer, &history__histogram__descriptor);
	uint64_t pairs[2 * ABI_BUCKETS];

	message->sum_ns = histogram->sum_ns;
	message->max_ns = histogram->max_ns;
	for (unsigned int i = 0; i < ABI_BUCKETS; i++) {
		if (!histogram->buckets[i])
			continue;
		pairs[message->n_buckets++] = i;
		pairs[message->n_buckets++] = histogram->buckets[i];
	}

	size_t size = message->n_buckets * sizeof(*pairs);

	message->buckets = memcpy(arena_alloc(transfer->scratch, size + 1), pairs, size);
	return message;
}

static void load_histogram(const History__Histogram *message, struct histogram *histogram)
{
	if (!message)
		return;
	histogram->sum_ns = message->sum_ns;
	histogram->max_ns = message->max_ns;
	for (size_t i = 0; i + 1 < message->n_buckets; i += 2) {
		uint64_t count = MIN(message->buckets[i + 1], UINT64_C(1) << 48);

		if (message->buckets[i] >= ABI_BUCKETS || histogram->buckets[message->buckets[i]])
			continue;
		histogram->buckets[message->buckets[i]] = count;
		histogram->count += count;
	}
}

static void move_site(struct transfer *transfer, History__Site *message, struct site *site)
{
	LOCATION(start_id, site->start);
	STACK(stack_id, site->stack);
	INTERNED(thread_name, site->thread_name);
	NUMBER(stack_size, site->stack_size);
	NUMBER(error, site->error);
	NUMBER(estimated, site->estimated);
	TALLY(total, site->total);
	TALLY(recent, site->recent);
	NUMBER(alive, site->alive);
	REAL(rate, site->rate);
	if (transfer->saving) {
		message->latency = save_histogram(transfer, site->latency);
		message->lifetime = save_histogram(transfer, site->lifetime);
		return;
	}
	site->stack = site->stack ?: &no_stack;
	if (message->latency)
		load_histogram(message->latency, shared_edit(site->latency));
	if (message->lifetime)
		load_histogram(message->lifetime, shared_edit(site->lifetime));
}

static void move_durations(struct transfer *transfer, History__Spawns *message,
			   struct process *process)
{
	if (transfer->saving && process->durations) {
		const struct durations *durations = process->durations;

		message->latency = save_histogram(transfer, &durations->latency);
		message->lifetime = save_histogram(transfer, &durations->lifetime);
		message->total_latency = save_histogram(transfer, &durations->total_latency);
		message->total_lifetime = save_histogram(transfer, &durations->total_lifetime);
	} else if (!transfer->saving && message->latency) {
		struct durations *durations = shared_edit(process->durations);

		load_histogram(message->latency, &durations->latency);
		load_histogram(message->lifetime, &durations->lifetime);
		load_histogram(message->total_latency, &durations->total_latency);
		load_histogram(message->total_lifetime, &durations->total_lifetime);
	}
}

static void move_sites(struct transfer *transfer, History__Spawns *message, struct process *process)
{
	if (transfer->saving && process->sites.count) {
		message->n_sites = process->sites.count;
		message->sites = arena_alloc(transfer->scratch, message->n_sites * sizeof(void *));
	}
	for (size_t i = 0; i < MIN(message->n_sites, HISTORY_MOST_SITES); i++) {
		if (transfer->saving)
			message->sites[i] = transfer_new(transfer, &history__site__descriptor);
		else
			vec_push(&process->sites, site_new(NULL, NULL));
		move_site(transfer, message->sites[i], process->sites.at[i]);
	}
	if (transfer->saving)
		message->n_sites = MIN(message->n_sites, HISTORY_MOST_SITES);
}

void transfer_spawns(struct transfer *transfer, History__Spawns *message, struct process *process)
{
	if (!transfer->saving) {
		finding_vec findings = process->findings;

		process->findings = (finding_vec){ 0 };
		process_clear_counts(process);
		process->findings = findings;
	}
	TALLY(total, process->total);
	TALLY(recent, process->recent);
	REAL(spawn_rate, process->spawn_rate);
	REAL(exit_rate, process->exit_rate);
	REAL(fail_rate, process->fail_rate);
	NUMBER(failure_error, process->failure.error);
	NUMBER(failure_ns, process->failure.time_ns);
	NUMBER(failure_stack_size, process->failure.stack_size);
	if (process->durations || !transfer->saving)
		move_trend(transfer, &message->trend, &message->n_trend, &process->trend);
	move_durations(transfer, message, process);
	move_sites(transfer, message, process);
}

static void move_wait(struct transfer *transfer, History__Wait *message, struct wait *wait)
{
	KIND(kind, wait->kind, wait_kind_name, wait_kind_parse);
	INTERNED(call, wait->call);
	NUMBER(id, wait->id);
	NUMBER(shared, wait->shared);
	NUMBER(endless, wait->endless);
	BORROWED(object, wait->object);
	NUMBER(holder_pid, wait->holder_pid);
	NUMBER(holder_tid, wait->holder_tid);
	NUMBER(probable, wait->probable);
	NUMBER(holder_gone, wait->holder_gone);
	BORROWED(holder_name, wait->holder_name);
	NUMBER(forked_from, wait->forked_from);
	BORROWED(peer, wait->peer);
	BORROWED(local, wait->local);
	move_array(transfer, (void **)&message->peer_pids, &message->n_peer_pids, wait->peer_pids,
		   sizeof(pid_t), transfer->saving ? wait->peer_count : WAIT_MOST_PEERS);
	if (!transfer->saving)
		wait->peer_count = MIN(message->n_peer_pids, WAIT_MOST_PEERS);
	NUMBER(all_peers, wait->all_peers);
}

void transfer_thread(struct transfer *transfer, History__Thread *message, struct thread *thread)
{
	NUMBER(tid, thread->tid);
	KIND(activity, thread->activity, activity_name, activity_parse);
	INTERNED(note, thread->note);
	STACK(stack_id, thread->stack);
	NUMBER(since_ns, thread->since_ns);
	NUMBER(awake_ns, thread->awake_ns);
	NUMBER(dated, thread->dated);
	REAL(cpu_percent, thread->cpu_percent);
	NUMBER(start_ns, thread->start_ns);
	NUMBER(creator, thread->creator);
	STACK(creator_stack_id, thread->creator_stack);
	if (transfer->saving) {
		message->name = (char *)thread->name;
		message->state = (unsigned char)thread->state;
		message->cpu_percent = roundf(message->cpu_percent * 10) / 10;
		message->wait = transfer_new(transfer, &history__wait__descriptor);
	} else {
		thread->name = message->name;
		thread->state = (char)(message->state - 'A' <= 'z' - 'A' ? message->state : '?');
	}
	if (message->wait)
		move_wait(transfer, message->wait, &thread->wait);
}

void transfer_parked(struct transfer *transfer, History__Parked *message,
		     struct parked_group *group)
{
	NUMBER(count, group->count);
	INTERNED(name, group->name);
	INTERNED(reason, group->reason);
	KIND(activity, group->activity, activity_name, activity_parse);
	KIND(kind, group->kind, wait_kind_name, wait_kind_parse);
	NUMBER(wait_id, group->wait_id);
	NUMBER(since_ns, group->since_ns);
	STACK(stack_id, group->stack);
	LOCATION(created_by_id, group->created_by);
	if (transfer->saving)
		return;
	group->name = group->name ?: "";
	group->stack = group->stack ?: &no_stack;
}
