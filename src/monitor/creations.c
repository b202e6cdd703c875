#include "monitor/creations.h"

#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "monitor/details.h"
#include "monitor/inspect.h"
#include "monitor/roster.h"
#include "monitor/sites.h"
#include "util/clock.h"
#include "util/intern.h"
#include "util/text.h"

/* A new thread is given this long to name itself. */
#define NAMING_NS (20 * NS_PER_MS)
/* A creation whose outcome has not come by then was lost, or its probe was removed. */
#define OUTCOME_NS (30 * NS_PER_S)

enum {
	MOST_TICKETS = 32768,
	MOST_LOCATIONS = 1 << 22, /* in the stacks of all sites: 32 MB */
	NAMES_AT_ONCE = 256,
	KERNEL_MINOR_BITS = 20,
	MUSL_STACK_BYTES = 128 << 10,
	UNLIMITED_STACK_BYTES = 2 << 20, /* what glibc gives where RLIMIT_STACK is unlimited */
};

struct ticket {
	struct tracked *tracked;
	uint64_t id, time_ns, weight;

	/* Until it is resolved. */
	struct abi_stack_record *stack;
	struct abi_interp_record *interp;
	struct abi_outcome_record *outcome;

	struct share *share;
	uint64_t thread_pointer, lifetime_ns;
	pid_t own_tid;
	bool ended, named;
	char comm[16];
};

struct creations {
	struct stack_pool stacks; /* of every site, so that events and threads may outlive theirs */
	VEC(struct ticket *) waiting, spent;
	uint64_t naming_ns; /* when to name threads next; 0 if none waits */
};

struct creations *creations_new(void)
{
	return xcalloc(1, sizeof(struct creations));
}

void creations_free(struct creations *creations)
{
	stack_pool_free(&creations->stacks);
	vec_free(&creations->waiting);
	vec_free(&creations->spent);
	free(creations);
}

static void free_records(struct ticket *ticket)
{
	free(ticket->stack);
	free(ticket->interp);
	free(ticket->outcome);
	ticket->stack = NULL;
	ticket->interp = NULL;
	ticket->outcome = NULL;
}

static void free_ticket(void *ticket)
{
	free_records(ticket);
	free(ticket);
}

void creations_forget(struct tracked *tracked)
{
	hash_free(&tracked->tickets, free_ticket);
	tracked->unnamed_tickets = 0;
}

static void take_mapping(struct monitor *monitor, struct tracked *tracked,
			 const struct abi_mapping_record *record)
{
	struct target *target = roster_target(monitor, tracked);
	const struct mapping *known = maps_find(target_maps(target), record->start);
	char path[sizeof(record->path) + 1];
	size_t size = MIN(record->path_size, sizeof(record->path)), end = size;

	if (!size || (known && known->executable && known->inode == record->inode))
		return;
	path[size] = '\0';
	for (size_t at = 0; at < size;) {
		size_t length = strnlen(record->path + at, size - at - 1);

		end -= length + 1;
		path[end] = '/';
		memcpy(path + end + 1, record->path + at, length);
		at += length + 1;
	}
	target_add_mapping(
		target, &(struct mapping){
				.start = record->start,
				.end = record->end,
				.offset = record->offset * sysconf(_SC_PAGESIZE),
				.device = makedev(record->device >> KERNEL_MINOR_BITS,
						  record->device & ((1 << KERNEL_MINOR_BITS) - 1)),
				.inode = record->inode,
				.executable = true,
				.path = intern(path),
			});
	tracked->maps_stale = true;
}

static void add_duration(struct histogram **histogram, uint64_t ns, uint64_t weight)
{
	if (!*histogram)
		*histogram = xcalloc(1, sizeof(**histogram));
	histogram_add(*histogram, ns, weight);
}

static void name(struct ticket *ticket, const char *text)
{
	site_note_name(ticket->share->site, text);
	ticket->named = true;
	ticket->tracked->unnamed_tickets--;
}

/* With the lock held. */
static void count_exit(struct creations *creations, struct ticket *ticket)
{
	struct share *share = ticket->share;

	share->sampled.exited += ticket->weight;
	if (ticket->lifetime_ns < ABI_SHORT_LIFE_NS)
		share->sampled.short_lived += ticket->weight;
	if (ticket->lifetime_ns != UINT64_MAX)
		add_duration(&share->site->lifetime, ticket->lifetime_ns, ticket->weight);
	if (!ticket->named)
		name(ticket, ticket->comm);
	vec_push(&creations->spent, ticket);
}

static void take_thread_record(struct monitor *monitor, struct ticket *ticket,
			       const struct abi_thread_record *record)
{
	text_copy(ticket->comm, sizeof(ticket->comm), record->comm);
	if (record->head.kind != ABI_THREAD_EXIT || ticket->ended)
		return;
	ticket->ended = true;
	ticket->lifetime_ns = record->lifetime_ns;
	if (!ticket->share)
		return;
	pthread_mutex_lock(&monitor->lock);
	count_exit(monitor->creations, ticket);
	pthread_mutex_unlock(&monitor->lock);
}

static struct ticket *open_ticket(struct tracked *tracked, uint64_t id)
{
	struct ticket *ticket = xcalloc(1, sizeof(*ticket));

	ticket->tracked = tracked;
	ticket->id = id;
	ticket->time_ns = clock_now();
	hash_put(&tracked->tickets, id, ticket);
	tracked->unnamed_tickets++;
	return ticket;
}

void creations_take_record(struct monitor *monitor, const struct abi_record *record, size_t size)
{
	struct tracked *tracked = roster_get(monitor, &record->process);
	struct ticket *ticket = hash_get(&tracked->tickets, record->ticket);
	const struct abi_stack_record *stack = (const void *)record;

	if (!tracked->process.alive)
		return;
	if (record->kind == ABI_MAPPING) {
		take_mapping(monitor, tracked, (const void *)record);
		return;
	}
	if (!ticket && record->kind <= ABI_STACK && tracked->tickets.count < MOST_TICKETS)
		ticket = open_ticket(tracked, record->ticket);
	if (!ticket)
		return;

	if (record->kind == ABI_INTERP && !ticket->interp) {
		ticket->interp = xmemdup(record, size);
	} else if (record->kind == ABI_STACK && !ticket->stack) {
		ticket->stack = xmemdup(record, MIN(size, sizeof(*stack) + stack->size));
		text_copy(ticket->comm, sizeof(ticket->comm), stack->comm);
	} else if (record->kind == ABI_OUTCOME && ticket->stack && !ticket->outcome) {
		ticket->outcome = xmemdup(record, size);
		vec_push(&monitor->creations->waiting, ticket);
	} else if (record->kind >= ABI_RENAME) {
		take_thread_record(monitor, ticket, (const void *)record);
	}
}

bool creations_read_maps(struct monitor *monitor)
{
	bool tried = false;

	vec_each(ticket, &monitor->creations->waiting) {
		struct tracked *tracked = (*ticket)->tracked;
		struct target *target = roster_target(monitor, tracked);

		if (!tracked->maps_stale)
			continue;
		target_refresh(target);
		tracked->maps_stale = false;
		tried = true;
	}
	return tried;
}

/* Returns the depth. */
static size_t unwind(struct target *target, const struct ticket *ticket, struct walk_result *result)
{
	const struct abi_stack_record *record = ticket->stack;
	struct raw_sample sample = {
		.kind = RAW_CREATOR,
		.tid = (pid_t)record->head.tid,
		.own_tid = (pid_t)record->own_tid,
		.runnable = true,
		.registers = record->registers,
		.stack_address = record->registers.r[ABI_SP],
		.stack = record->stack,
		.stack_size = record->size,
		.interp = ticket->interp ? ticket->interp->copy.data : NULL,
		.interp_size =
			ticket->interp ? MIN(ticket->interp->copy.size, ABI_INTERP_BYTES) : 0,
	};

	if (!record->size)
		return 0;
	if (record->start_address)
		sample.registers.syscall = -1;
	target_begin(target);
	if (target_walk(target, &sample, result) != WALK_TORN)
		return result->depth;
	/* The interpreter's frames were freed before they could be named; the native ones hold. */
	sample.interp_size = 0;
	return target_walk(target, &sample, result) == WALK_TORN ? 0 : result->depth;
}

static int64_t stack_size_of(struct monitor *monitor, const struct ticket *ticket)
{
	const struct abi_stack_record *record = ticket->stack;
	uint64_t page = sysconf(_SC_PAGESIZE);

	if (record->stack_size)
		return (int64_t)MIN(record->stack_size, INT64_MAX);
	/* glibc leaves out the thread's own data, which is under a page in most programs. */
	if (ticket->outcome->stack_size)
		return (int64_t)roundup(MIN(ticket->outcome->stack_size, INT64_MAX / 2), page);
	if (!record->start_address)
		return -1;
	if (inspect_is_musl(monitor, ticket->tracked, record->registers.pc))
		return MUSL_STACK_BYTES;
	return record->stack_rlimit > INT64_MAX ? UNLIMITED_STACK_BYTES
						: (int64_t)record->stack_rlimit;
}

/* With the lock held. */
static void count_outcome(struct creations *creations, struct ticket *ticket)
{
	const struct abi_outcome_record *outcome = ticket->outcome;
	struct site *site = ticket->share->site;
	struct tally tally;

	memcpy(&tally, &outcome->tally, sizeof(tally));
	tally.spawned = !outcome->error;
	tally.failed = !!outcome->error;
	for (int i = 0; i < TALLY_FIELDS; i++)
		tally.fields[i] *= ticket->weight;
	tally_add(&ticket->share->sampled, &tally);
	ticket->tracked->sites_stale = true;

	if (outcome->error) {
		site->error = (int)outcome->error;
		ticket->named = ticket->ended = true;
		ticket->tracked->unnamed_tickets--;
		vec_push(&creations->spent, ticket);
		return;
	}
	if (outcome->latency_ns >= 0)
		add_duration(&site->latency, outcome->latency_ns, ticket->weight);
	if (ticket->ended)
		count_exit(creations, ticket);
}

static void resolve(struct monitor *monitor, struct ticket *ticket)
{
	struct creations *creations = monitor->creations;
	struct tracked *tracked = ticket->tracked;
	const struct abi_stack_record *record = ticket->stack;
	struct target *target = roster_target(monitor, tracked);
	struct walk_result result = { 0 };
	size_t depth = unwind(target, ticket, &result);
	bool has_room =
		creations->stacks.locations < MOST_LOCATIONS && !sites_are_full(&tracked->process);
	const struct stack *stack = site_stack(&creations->stacks, result.at, depth, has_room);
	const struct location *start =
		record->start_address ? target_locate(target, record->start_address) : NULL;
	int64_t stack_size = stack_size_of(monitor, ticket);

	/* Two CPUs that sample one route at once can make it 0, or wrap it around. */
	ticket->weight = MAX((int64_t)record->weight, 1);
	ticket->own_tid = (pid_t)ticket->outcome->own_tid;
	ticket->thread_pointer = ticket->outcome->thread_pointer;

	pthread_mutex_lock(&monitor->lock);
	ticket->share = sites_share(tracked, record->route, start, stack);
	ticket->share->site->stack_size = stack_size;
	count_outcome(creations, ticket);
	pthread_mutex_unlock(&monitor->lock);

	if (!ticket->named && !creations->naming_ns)
		creations->naming_ns = clock_now() + NAMING_NS;
	details_read_one(monitor, tracked);
	inspect_after_spawn(monitor, tracked, record->start_address);
	free_records(ticket);
}

void creations_resolve(struct monitor *monitor)
{
	vec_each(ticket, &monitor->creations->waiting)
		resolve(monitor, *ticket);
	monitor->creations->waiting.count = 0;
}

void creations_sweep(struct monitor *monitor)
{
	vec_each(ticket, &monitor->creations->spent)
		free_ticket(hash_take(&(*ticket)->tracked->tickets, (*ticket)->id));
	monitor->creations->spent.count = 0;
}

static bool drop_if_abandoned(void *item, void *now)
{
	struct ticket *ticket = item;

	if (ticket->share || *(uint64_t *)now - ticket->time_ns < OUTCOME_NS)
		return false;
	ticket->tracked->unnamed_tickets--;
	free_ticket(ticket);
	return true;
}

static void name_threads_of(struct monitor *monitor, struct tracked *tracked, uint64_t now)
{
	struct target *target = roster_target(monitor, tracked);
	struct ticket *ticket;
	size_t asked = 0;

	target_begin(target);
	hash_each(ticket, &tracked->tickets) {
		if (ticket->named || !ticket->share || now - ticket->time_ns < NAMING_NS)
			continue;

		const char *full =
			target_thread_name(target, ticket->own_tid, ticket->thread_pointer);

		pthread_mutex_lock(&monitor->lock);
		name(ticket, full ? full : ticket->comm);
		pthread_mutex_unlock(&monitor->lock);
		if (++asked == NAMES_AT_ONCE)
			break;
	}
	hash_remove_if(&tracked->tickets, drop_if_abandoned, &now);
}

uint64_t creations_name_threads(struct monitor *monitor)
{
	struct creations *creations = monitor->creations;
	uint64_t now = clock_now();
	struct tracked *tracked;

	if (!creations->naming_ns || now < creations->naming_ns)
		return creations->naming_ns ? creations->naming_ns : NEVER;
	creations->naming_ns = 0;
	hash_each(tracked, &monitor->tracked) {
		if (!tracked->unnamed_tickets || tracked->exit_seen)
			continue;
		name_threads_of(monitor, tracked, now);
		if (tracked->unnamed_tickets)
			creations->naming_ns = now + 5 * NAMING_NS;
	}
	return creations->naming_ns ? creations->naming_ns : NEVER;
}

const struct site *creations_site(const struct tracked *tracked, uint64_t route, uint64_t id)
{
	const struct ticket *ticket = hash_get(&tracked->tickets, id);

	return ticket && ticket->share ? ticket->share->site : sites_of_route(tracked, route);
}
