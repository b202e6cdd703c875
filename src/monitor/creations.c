#include "monitor/creations.h"

#include <assert.h>
#include <string.h>

#include "monitor/sites.h"
#include "util/clock.h"
#include "util/text.h"

/* A new thread is given this long to name itself. */
#define NAMING_NS (20 * NS_PER_MS)
/* A creation whose outcome has not come by then was lost, or its probe was removed. */
#define OUTCOME_NS (30 * NS_PER_S)

enum {
	MOST_TICKETS = 32768,
	MOST_LOCATIONS = 1 << 22, /* in the stacks of all sites: 32 MB */
	/* Of copied stacks that wait for the reader. Beyond it a creation is kept with no stack. */
	MOST_WAITING_BYTES = 32 << 20,
	NAMES_AT_ONCE = 256,
};

struct ticket {
	uint64_t id, time_ns, weight;
	/* Until its outcome comes, when they pass to an unwinding. */
	struct abi_stack_record *stack;
	struct abi_interp_record *interp;
	bool has_outcome;

	struct share *share; /* once it is unwound */
	uint64_t thread_pointer, lifetime_ns;
	pid_t own_tid;
	bool ended, named, naming;
	char comm[16];
};

struct creations_of {
	struct hash tickets;
	size_t unnamed;
};

struct unwind_job {
	struct job job;
	struct creations *creations;
	const struct reader_ops *reader;
	size_t bytes;
	struct unwinding unwinding;
};

struct spent_ticket {
	uint64_t process_id, id;
};

struct creations {
	const struct parts *parts;
	struct processes *processes;
	struct inspector *inspector;
	struct details *details;

	struct stack_pool
		stacks;	      /* of every site, so that events and snapshots may outlive theirs */
	struct hash unposted; /* an unwind_job for each process that has stacks waiting */
	size_t pending, pending_bytes;
	VEC(struct spent_ticket) spent;
	uint64_t naming_ns;  /* when to name threads next; 0 if none waits */
	struct hash to_name; /* the set of ids of the processes that may have unnamed threads */
};

struct creations *creations_new(const struct parts *parts, struct processes *processes,
				struct inspector *inspector, struct details *details)
{
	return xmemdup(&(struct creations){ .parts = parts,
					    .processes = processes,
					    .inspector = inspector,
					    .details = details },
		       sizeof(struct creations));
}

static void release_unwinding(struct job *job)
{
	struct unwinding *unwinding = &((struct unwind_job *)job)->unwinding;

	vec_each(creator, &unwinding->creators) {
		free(creator->record);
		free(creator->interp);
		free(creator->outcome);
	}
	vec_free(&unwinding->creators);
	stack_pool_free(&unwinding->stacks);
}

void creations_free(struct creations *creations)
{
	struct job *job;

	hash_each(job, &creations->unposted)
		release_unwinding(job);
	hash_free(&creations->unposted, free);
	stack_pool_free(&creations->stacks);
	vec_free(&creations->spent);
	hash_free(&creations->to_name, NULL);
	free(creations);
}

static struct ticket *find_ticket(const struct tracked *tracked, uint64_t id)
{
	return tracked && tracked->creations ? hash_get(&tracked->creations->tickets, id) : NULL;
}

static void free_ticket(void *item)
{
	struct ticket *ticket = item;

	if (!ticket)
		return;
	free(ticket->stack);
	free(ticket->interp);
	free(ticket);
}

void creations_forget(struct tracked *tracked)
{
	if (tracked->creations)
		hash_free(&tracked->creations->tickets, free_ticket);
	free(tracked->creations);
	tracked->creations = NULL;
}

/* With NULL, there was no thread to have one. */
static void name(struct tracked *tracked, struct ticket *ticket, const char *text)
{
	if (ticket->named)
		return;
	if (text)
		site_note_name(ticket->share->site, text);
	ticket->named = true;
	tracked->creations->unnamed--;
}

static void spend(struct creations *creations, const struct tracked *tracked,
		  const struct ticket *ticket)
{
	vec_push(&creations->spent, (struct spent_ticket){ tracked->process.id, ticket->id });
}

static void count_exit(struct creations *creations, struct tracked *tracked, struct ticket *ticket)
{
	struct share *share = ticket->share;

	share->sampled.exited += ticket->weight;
	if (ticket->lifetime_ns < ABI_SHORT_LIFE_NS)
		share->sampled.short_lived += ticket->weight;
	if (ticket->lifetime_ns != UINT64_MAX)
		histogram_add(shared_edit(share->site->lifetime), ticket->lifetime_ns,
			      ticket->weight);
	name(tracked, ticket, ticket->comm);
	spend(creations, tracked, ticket);
}

static void count_outcome(struct creations *creations, struct tracked *tracked,
			  struct ticket *ticket, const struct abi_outcome_record *outcome)
{
	struct site *site = ticket->share->site;
	struct tally tally;

	memcpy(&tally, &outcome->tally, sizeof(tally));
	tally.spawned = !outcome->error;
	tally.failed = !!outcome->error;
	for (int i = 0; i < TALLY_FIELDS; i++)
		tally.fields[i] *= ticket->weight;
	tally_add(&ticket->share->sampled, &tally);

	if (outcome->error) {
		site->error = (int)outcome->error;
		ticket->ended = true;
		name(tracked, ticket, NULL);
		spend(creations, tracked, ticket);
		return;
	}
	if (outcome->latency_ns >= 0)
		histogram_add(shared_edit(site->latency), outcome->latency_ns, ticket->weight);
	if (ticket->ended)
		count_exit(creations, tracked, ticket);
}

static void plan_naming(struct creations *creations, uint64_t process_id)
{
	hash_put(&creations->to_name, process_id, (void *)process_id);
	creations->naming_ns = creations->naming_ns ?: creations->parts->now() + NAMING_NS;
}

/* Unless `unwound`, the reader's answer is missing or cannot be believed. */
static void resolve(struct creations *creations, struct tracked *tracked,
		    const struct creator *creator, bool unwound)
{
	struct ticket *ticket = find_ticket(tracked, creator->ticket);

	if (!ticket)
		return;

	const struct stack *walked = unwound ? creator->stack : NULL;
	bool has_room =
		creations->stacks.locations < MOST_LOCATIONS && !sites_are_full(&tracked->process);
	const struct stack *stack = site_stack(&creations->stacks, walked ? walked->at : NULL,
					       walked ? walked->depth : 0, has_room);

	/* Two CPUs that sample one route at once can make it 0, or wrap it around. */
	ticket->weight = MAX((int64_t)creator->record->weight, 1);
	ticket->own_tid = (pid_t)creator->outcome->own_tid;
	ticket->thread_pointer = creator->outcome->thread_pointer;
	ticket->share =
		sites_share(tracked, creator->record->route, walked ? creator->start : NULL, stack);
	if (walked)
		ticket->share->site->stack_size = creator->stack_size;
	count_outcome(creations, tracked, ticket, creator->outcome);
	if (tracked->creations->unnamed)
		plan_naming(creations, tracked->process.id);
}

static void run_unwinding(struct job *job, void *reader)
{
	struct unwind_job *asked = (struct unwind_job *)job;

	asked->reader->unwind(reader, &asked->unwinding);
}

/* The mappings that BPF sent of a process that has gone are ahead of this in the queue. */
static void post_again(struct unwind_job *asked)
{
	struct unwind_job *again = xmemdup(asked, sizeof(*asked));

	again->job = (struct job){ .ops = asked->job.ops, .subject = asked->job.subject };
	again->unwinding.last_try = true;
	again->unwinding.try_again = false;
	asked->unwinding = (struct unwinding){ 0 };
	jobs_post(asked->creations->parts->reads, &again->job);
}

static void take_unwinding(struct job *job, bool ran)
{
	struct unwind_job *asked = (struct unwind_job *)job;
	const struct unwinding *unwinding = &asked->unwinding;
	struct creations *creations = asked->creations;
	struct tracked *tracked = processes_by_id(creations->processes, job->subject);

	assert(tracked && tracked->holds);
	if (ran && unwinding->try_again) {
		post_again(asked);
		return;
	}

	bool same_image = tracked->execs == unwinding->image.execs, probed = true;

	vec_each(creator, &unwinding->creators) {
		resolve(creations, tracked, creator, ran && (same_image || !unwinding->read_maps));
		probed &= creator->record->start_address != 0;
	}
	if (ran && same_image)
		inspect_after_spawn(creations->inspector, tracked, probed, unwinding->runtime);
	tracked->holds--;
	creations->pending--;
	creations->pending_bytes -= asked->bytes;
}

static struct unwind_job *unposted_job(struct creations *creations, struct tracked *tracked)
{
	static const struct job_ops ops = { run_unwinding, take_unwinding, release_unwinding };
	struct unwind_job *job = hash_get(&creations->unposted, tracked->process.id);

	if (job)
		return job;
	job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .ops = &ops, .subject = tracked->process.id };
	job->creations = creations;
	job->reader = creations->parts->reader;
	job->unwinding.image = tracked_image(tracked);
	hash_put(&creations->unposted, tracked->process.id, job);
	tracked->holds++;
	creations->pending++;
	/* It may be gone in a moment. */
	details_want(creations->details, tracked);
	return job;
}

static void take_outcome(struct creations *creations, struct tracked *tracked,
			 struct ticket *ticket, const struct abi_record *record, size_t size)
{
	struct unwind_job *job = unposted_job(creations, tracked);

	vec_push(&job->unwinding.creators, (struct creator){ .ticket = ticket->id,
							     .record = ticket->stack,
							     .interp = ticket->interp,
							     .outcome = xmemdup(record, size) });
	job->bytes += ticket->stack->size;
	creations->pending_bytes += ticket->stack->size;
	ticket->stack = NULL;
	ticket->interp = NULL;
	ticket->has_outcome = true;
}

static void take_stack(const struct creations *creations, struct ticket *ticket,
		       const struct abi_stack_record *record, size_t size)
{
	size_t kept = creations->pending_bytes < MOST_WAITING_BYTES
			      ? MIN(size - sizeof(*record), record->size)
			      : 0;

	ticket->stack = xmemdup(record, sizeof(*record) + kept);
	ticket->stack->size = kept;
	text_copy(ticket->comm, sizeof(ticket->comm), record->comm);
}

static void take_thread_record(struct creations *creations, struct tracked *tracked,
			       struct ticket *ticket, const struct abi_thread_record *record)
{
	text_copy(ticket->comm, sizeof(ticket->comm), record->comm);
	if (record->head.kind != ABI_THREAD_EXIT || ticket->ended)
		return;
	ticket->ended = true;
	ticket->lifetime_ns = record->lifetime_ns;
	if (ticket->share)
		count_exit(creations, tracked, ticket);
}

struct mapping_job {
	struct job job;
	const struct reader_ops *reader;
	struct image_key image;
	struct abi_mapping_record record;
};

static void add_mapping(struct job *job, void *reader)
{
	const struct mapping_job *asked = (struct mapping_job *)job;

	asked->reader->add_mapping(reader, &asked->image, &asked->record);
}

static void post_mapping(const struct parts *parts, const struct tracked *tracked,
			 const struct abi_record *record, size_t size)
{
	static const struct job_ops ops = { add_mapping, NULL, NULL };
	struct mapping_job *job = xcalloc(1, sizeof(*job));

	job->job = (struct job){ .ops = &ops, .subject = tracked->process.id };
	job->reader = parts->reader;
	job->image = tracked_image(tracked);
	memcpy(&job->record, record, MIN(size, sizeof(job->record)));
	jobs_post(parts->reads, &job->job);
}

/* NULL where the process has too many. */
static struct ticket *open_ticket(struct tracked *tracked, uint64_t id, uint64_t now_ns)
{
	if (!tracked->creations)
		tracked->creations = xcalloc(1, sizeof(*tracked->creations));
	if (tracked->creations->tickets.count >= MOST_TICKETS)
		return NULL;

	struct ticket *ticket = xcalloc(1, sizeof(*ticket));

	ticket->id = id;
	ticket->time_ns = now_ns;
	hash_put(&tracked->creations->tickets, id, ticket);
	tracked->creations->unnamed++;
	return ticket;
}

void creations_take_record(struct creations *creations, const struct abi_record *record,
			   size_t size)
{
	struct tracked *tracked = processes_get(creations->processes, &record->process);
	struct ticket *ticket = find_ticket(tracked, record->ticket);

	if (!tracked->process.alive || tracked->out_of_scope)
		return;
	if (record->kind == ABI_MAPPING) {
		post_mapping(creations->parts, tracked, record, size);
		return;
	}
	if (!ticket && record->kind <= ABI_STACK)
		ticket = open_ticket(tracked, record->ticket, creations->parts->now());
	if (!ticket || (ticket->has_outcome && record->kind <= ABI_OUTCOME))
		return;

	if (record->kind == ABI_INTERP && !ticket->interp)
		ticket->interp = xmemdup(record, size);
	else if (record->kind == ABI_STACK && !ticket->stack)
		take_stack(creations, ticket, (const void *)record, size);
	else if (record->kind == ABI_OUTCOME && ticket->stack)
		take_outcome(creations, tracked, ticket, record, size);
	else if (record->kind >= ABI_RENAME)
		take_thread_record(creations, tracked, ticket, (const void *)record);
}

void creations_seal(struct creations *creations, struct tracked *tracked)
{
	struct unwind_job *job = hash_take(&creations->unposted, tracked->process.id);

	if (!job)
		return;
	job->unwinding.sealed = true;
	jobs_post(creations->parts->reads, &job->job);
}

bool creations_are_pending(const struct creations *creations)
{
	return creations->pending;
}

void creations_sweep(struct creations *creations, uint64_t kept_ns)
{
	size_t kept = 0;

	vec_each(spent, &creations->spent) {
		struct tracked *tracked = processes_by_id(creations->processes, spent->process_id);
		const struct ticket *ticket = find_ticket(tracked, spent->id);

		if (ticket && ticket->time_ns >= kept_ns)
			creations->spent.at[kept++] = *spent;
		else if (ticket)
			free_ticket(hash_take(&tracked->creations->tickets, spent->id));
	}
	creations->spent.count = kept;
}

struct naming_job {
	struct job job;
	struct creations *creations;
	const struct reader_ops *reader;
	struct image_key image;
	size_t count;
	struct naming namings[];
};

static void read_names(struct job *job, void *reader)
{
	struct naming_job *asked = (struct naming_job *)job;

	asked->reader->name_threads(reader, &asked->image, asked->namings, asked->count);
}

static void take_names(struct job *job, bool ran)
{
	const struct naming_job *asked = (struct naming_job *)job;
	struct tracked *tracked = processes_by_id(asked->creations->processes, job->subject);

	for (const struct naming *each = asked->namings; each < asked->namings + asked->count;
	     each++) {
		struct ticket *ticket = find_ticket(tracked, each->ticket);

		if (ticket && ticket->share)
			name(tracked, ticket, ran && each->name[0] ? each->name : ticket->comm);
	}
}

struct ageing {
	struct creations_of *own;
	uint64_t now_ns;
};

static bool drop_if_abandoned(void *item, void *context)
{
	const struct ageing *ageing = context;
	struct ticket *ticket = item;

	if (ticket->has_outcome || ageing->now_ns - ticket->time_ns < OUTCOME_NS)
		return false;
	ageing->own->unnamed--;
	free_ticket(ticket);
	return true;
}

static void name_threads(struct creations *creations, struct tracked *tracked, uint64_t now_ns)
{
	static const struct job_ops ops = { read_names, take_names, NULL };
	struct creations_of *own = tracked->creations;
	size_t most = MIN(own->unnamed, NAMES_AT_ONCE);
	struct naming_job *job = xcalloc(1, sizeof(*job) + most * sizeof(*job->namings));
	struct ticket *ticket;

	hash_each(ticket, &own->tickets) {
		if (ticket->named || ticket->naming || !ticket->share ||
		    now_ns - ticket->time_ns < NAMING_NS || job->count == most)
			continue;
		ticket->naming = true;
		job->namings[job->count++] =
			(struct naming){ .ticket = ticket->id,
					 .thread_pointer = ticket->thread_pointer,
					 .own_tid = ticket->own_tid };
	}
	hash_remove_if(&own->tickets, drop_if_abandoned, &(struct ageing){ own, now_ns });
	if (!job->count) {
		free(job);
		return;
	}
	job->job = (struct job){ .ops = &ops, .subject = tracked->process.id };
	job->creations = creations;
	job->reader = creations->parts->reader;
	job->image = tracked_image(tracked);
	jobs_post(creations->parts->reads, &job->job);
}

/* Returns true where there is nothing left to name. */
static bool name_or_drop(void *process_id, void *context)
{
	struct creations *creations = context;
	struct tracked *tracked = processes_by_id(creations->processes, (uintptr_t)process_id);

	if (!tracked || !tracked->creations || !tracked->creations->unnamed || tracked->exit_seen)
		return true;
	name_threads(creations, tracked, creations->parts->now());
	return false;
}

uint64_t creations_run(struct creations *creations)
{
	uint64_t now = creations->parts->now();
	struct job *job;

	hash_each(job, &creations->unposted)
		jobs_post(creations->parts->reads, job);
	hash_free(&creations->unposted, NULL);
	if (creations->naming_ns && now >= creations->naming_ns) {
		hash_remove_if(&creations->to_name, name_or_drop, creations);
		creations->naming_ns = creations->to_name.count ? now + 5 * NAMING_NS : 0;
	}
	return creations->naming_ns ?: NEVER;
}

const struct site *creations_site(const struct tracked *tracked, uint64_t route, uint64_t id)
{
	const struct ticket *ticket = find_ticket(tracked, id);

	return ticket && ticket->share ? ticket->share->site : sites_of_route(tracked, route);
}
