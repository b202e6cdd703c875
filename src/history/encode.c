#include "history/encode.h"

#include <string.h>

#include "history/transfer.h"
#include "model/secrets.h"
#include "util/clock.h"

enum part {
	PART_IDENTITY,
	PART_FIGURES,
	PART_SPAWNS,
	PART_FINDINGS,
	PARTS,
};

/* What the frames since the last key frame have said of a process. A digest of 0 is nothing. */
struct stored {
	uint64_t id, frame;
	uint64_t digests[PARTS];
	uint64_t plain_digest;
	const struct thread_list *list; /* held; NULL unless its threads are stored */
	struct hash threads;		/* the digest of each, by id */
};

struct encoder {
	struct transfer transfer; /* first */
	bool masked;
	uint64_t id_base, frames;
	struct hash processes;
	struct hash limits;		     /* the digest of each, by key */
	struct hash location_ids, stack_ids; /* by the lists of frames that they stand for */

	/* Of the frame that is being made. */
	struct arena scratch;
	byte_vec packed;
	VEC(History__Location *) locations;
	VEC(History__Stack *) stacks;
	VEC(History__Limit *) changed_limits;
	VEC(History__Process *) changed;
	VEC(uint64_t) gone;
};

#define NEW(encoder, kind) transfer_new(&(encoder)->transfer, &history__##kind##__descriptor)

static void *new_array(struct encoder *encoder, size_t count, size_t size)
{
	return arena_alloc(&encoder->scratch, MAX(count, 1) * size);
}

/* By its frames and not by itself, since a location may get better names later. */
static uint32_t id_of_location(struct transfer *transfer, const struct location *location)
{
	struct encoder *encoder = (struct encoder *)transfer;
	const struct frame_list *frames = location ? location->frames : NULL;
	uintptr_t id = frames ? (uintptr_t)hash_get(&encoder->location_ids, (uintptr_t)frames) : 0;

	if (id || !frames)
		return id;

	History__Location *message = NEW(encoder, location);

	message->address = location->address;
	message->n_calls = frames->count;
	message->calls = new_array(encoder, frames->count, sizeof(void *));
	for (uint32_t i = 0; i < frames->count; i++) {
		message->calls[i] = NEW(encoder, call);
		transfer_call(transfer, message->calls[i], (struct frame *)&frames->at[i]);
	}
	vec_push(&encoder->locations, message);
	id = encoder->location_ids.count + 1;
	hash_put(&encoder->location_ids, (uintptr_t)frames, (void *)id);
	return id;
}

static uint32_t id_of_stack(struct transfer *transfer, const struct stack *stack)
{
	struct encoder *encoder = (struct encoder *)transfer;
	uint64_t key = 0;

	if (!stack)
		return 0;
	for (uint32_t i = 0; i < stack->depth; i++)
		key = hash_mix(key, (uintptr_t)stack->at[i]->frames);

	uintptr_t id = (uintptr_t)hash_get(&encoder->stack_ids, key);

	if (id)
		return id;

	History__Stack *message = NEW(encoder, stack);

	message->n_location_ids = stack->depth;
	message->location_ids = new_array(encoder, stack->depth, sizeof(uint32_t));
	for (uint32_t i = 0; i < stack->depth; i++)
		message->location_ids[i] = id_of_location(transfer, stack->at[i]);
	vec_push(&encoder->stacks, message);
	id = encoder->stack_ids.count + 1;
	hash_put(&encoder->stack_ids, key, (void *)id);
	return id;
}

struct encoder *encoder_new(bool masked, uint64_t id_base)
{
	struct encoder *encoder = xcalloc(1, sizeof(*encoder));

	encoder->transfer = (struct transfer){ .saving = true,
					       .scratch = &encoder->scratch,
					       .id_of_stack = id_of_stack,
					       .id_of_location = id_of_location };
	encoder->masked = masked;
	encoder->id_base = id_base;
	return encoder;
}

static void free_stored(void *item)
{
	struct stored *stored = item;

	thread_list_release(stored->list);
	hash_free(&stored->threads, NULL);
	free(stored);
}

static void forget_all(struct encoder *encoder)
{
	hash_free(&encoder->processes, free_stored);
	hash_free(&encoder->limits, NULL);
	hash_free(&encoder->location_ids, NULL);
	hash_free(&encoder->stack_ids, NULL);
}

void encoder_free(struct encoder *encoder)
{
	if (!encoder)
		return;
	forget_all(encoder);
	vec_free(&encoder->packed);
	vec_free(&encoder->locations);
	vec_free(&encoder->stacks);
	vec_free(&encoder->changed_limits);
	vec_free(&encoder->changed);
	vec_free(&encoder->gone);
	free(encoder);
}

static void pack(const void *message, byte_vec *out)
{
	vec_reserve(out, protobuf_c_message_get_packed_size(message) + 1);
	out->count = protobuf_c_message_pack(message, out->at);
}

/* 0 for a message that says nothing. */
static uint64_t digest_of(struct encoder *encoder, const void *message)
{
	pack(message, &encoder->packed);
	return encoder->packed.count ? hash_bytes(encoder->packed.at, encoder->packed.count) | 1
				     : 0;
}

/* The message, or NULL if it is as the last one was. */
static void *if_changed(struct encoder *encoder, uint64_t *digest, void *message)
{
	uint64_t before = *digest;

	*digest = digest_of(encoder, message);
	return *digest == before ? NULL : message;
}

/* Processes share a limit's entry only if they have the same figures for it. */
static uint64_t store_limit(struct encoder *encoder, const struct process *process)
{
	struct limit limit = process->limit;
	uint64_t holder = limit.kind == LIMIT_NPROC	    ? process->usage.uid
			  : limit.kind == LIMIT_CGROUP_PIDS ? process->usage.cgroup_id
							    : 0;
	bool shared = process->alive && limit_counts_tasks(limit.kind);
	uint64_t key = hash_mix(hash_mix(shared ? holder : process->id, shared), limit.kind);
	uint64_t digest = hash_mix(limit.used, limit.max) | 1;

	if (!limit.kind)
		return 0;
	key = hash_mix(hash_mix(key, limit.max), (uintptr_t)limit.owner) >> 16 | 1;
	if ((uintptr_t)hash_put(&encoder->limits, key, (void *)digest) != digest) {
		History__Limit *message = NEW(encoder, limit);

		message->key = key;
		transfer_limit(&encoder->transfer, message, &limit);
		vec_push(&encoder->changed_limits, message);
	}
	return key;
}

static uint64_t recent_from(const struct table *table, const struct process *process)
{
	uint64_t end_ns = process->alive ? table->counted_ns : process->ended_ns;

	return process->recent_ns == table->window_ns ? 0 : end_ns - process->recent_ns;
}

static uint32_t looked_age(const struct table *table, const struct process *process)
{
	uint64_t age_s = (table->time_ns - MIN(table->time_ns, process->looked_ns)) / NS_PER_S;

	return process->thread_list ? MAX(age_s, 1) : 0;
}

static uint32_t unknown_rates(const struct trend *trend)
{
	uint32_t count = 0;

	while (count < TREND_LENGTH && trend->rate[count] < 0)
		count++;
	return count;
}

static char *keep_text(struct encoder *encoder, const char *text)
{
	size_t size = strlen(text) + 1;

	return memcpy(new_array(encoder, size, 1), text, size);
}

static void store_identity(struct encoder *encoder, const struct table *table,
			   struct process *process, struct stored *stored, History__Process *out)
{
	History__Identity *identity = NEW(encoder, identity);

	transfer_identity(&encoder->transfer, identity, process);
	identity->command_line = process->command_line ?: identity->command_line;
	identity->limit_key = store_limit(encoder, process);
	identity->recent_from_ns = recent_from(table, process);
	out->identity = if_changed(encoder, &stored->digests[PART_IDENTITY], identity);
	if (!out->identity || !encoder->masked || !process->command_line)
		return;

	char *masked = secrets_mask(process->command_line);

	identity->command_line = keep_text(encoder, masked);
	free(masked);
}

static History__Findings *save_findings(struct encoder *encoder, const struct process *process)
{
	History__Findings *message = NEW(encoder, findings);

	message->findings = new_array(encoder, process->findings.count, sizeof(void *));
	vec_each(finding, &process->findings) {
		History__Finding *one = NEW(encoder, finding);
		struct finding_words words = finding_describe_in_english(finding);

		one->kind = (char *)finding_name(finding->id);
		one->since_ns = finding->since_ns;
		one->tids = finding->tids.at;
		one->n_tids = finding->tids.count;
		one->pids = finding->pids.at;
		one->n_pids = finding->pids.count;
		one->text = keep_text(encoder, words.text);
		one->evidence = keep_text(encoder, words.evidence);
		one->remedy = keep_text(encoder, words.remedy);
		finding_words_free(&words);
		message->findings[message->n_findings++] = one;
	}
	return message;
}

/* With no `stored`, every thread counts as changed. */
static History__Threads *save_threads(struct encoder *encoder, const struct thread_list *list,
				      struct stored *stored)
{
	History__Threads *message = NEW(encoder, threads);

	message->kept = true;
	message->parked_ns = list->parked_ns;
	message->parked = new_array(encoder, list->parked.count, sizeof(void *));
	vec_each(group, &list->parked) {
		message->parked[message->n_parked] = NEW(encoder, parked);
		transfer_parked(&encoder->transfer, message->parked[message->n_parked++], group);
	}
	message->changed = new_array(encoder, list->threads.count, sizeof(void *));
	vec_each(thread, &list->threads) {
		History__Thread *one = NEW(encoder, thread);

		transfer_thread(&encoder->transfer, one, thread);

		uint64_t digest = stored ? digest_of(encoder, one) : 0;

		if (!stored ||
		    (uintptr_t)hash_put(&stored->threads, thread->tid, (void *)digest) != digest)
			message->changed[message->n_changed++] = one;
	}
	return message;
}

static History__Threads *store_threads(struct encoder *encoder, const struct thread_list *list,
				       struct stored *stored)
{
	const struct thread_list *before = stored->list;

	if (list == before)
		return NULL;

	History__Threads *message =
		list ? save_threads(encoder, list, stored) : NEW(encoder, threads);

	message->gone_tids = new_array(encoder, before ? before->threads.count : 0, sizeof(pid_t));
	for (size_t i = 0; before && i < before->threads.count; i++) {
		pid_t tid = before->threads.at[i].tid;

		if (thread_list_find(list, tid))
			continue;
		hash_take(&stored->threads, tid);
		if (list)
			message->gone_tids[message->n_gone_tids++] = tid;
	}
	stored->list = thread_list_hold(list);
	thread_list_release(before);
	return message;
}

static void store_earlier(struct encoder *encoder, const struct frame_contents *contents,
			  History__Process *out)
{
	for (size_t i = 0; i < contents->earlier_count; i++) {
		const struct earlier_threads *earlier = &contents->earlier[i];

		if (earlier->process_id != out->id)
			continue;
		if (!out->earlier)
			out->earlier = new_array(encoder, contents->earlier_count, sizeof(void *));
		out->earlier[out->n_earlier] = save_threads(encoder, earlier->list, NULL);
		out->earlier[out->n_earlier++]->time_ns = earlier->time_ns;
	}
}

/*
 * Of thousands of rows nearly all are idle, and this tells so at a small part of the cost of their
 * messages. 0 for a row that has more than its struct holds.
 */
static uint64_t plain_digest(struct encoder *encoder, const struct table *table,
			     const struct process *process)
{
	const char *line = process->command_line ?: "";
	struct process flat;

	if (process->durations || process->findings.count)
		return 0;
	memcpy(&flat, process, sizeof(flat));
	flat.command_line = NULL;
	flat.thread_list = NULL;
	flat.usage = usage_unknown;
	flat.limit.used = (int64_t)store_limit(encoder, process);
	flat.recent_ns = recent_from(table, process);
	flat.looked_ns = looked_age(table, process);
	return hash_mix(hash_bytes(&flat, sizeof(flat)), hash_bytes(line, strlen(line))) | 1;
}

static void store_process(struct encoder *encoder, const struct frame_contents *contents,
			  struct process *process, struct stored *stored)
{
	const struct table *table = contents->table;
	const struct thread_list *list =
		hash_get(contents->with_threads, process->id) ? process->thread_list : NULL;
	uint64_t plain = plain_digest(encoder, table, process);

	if (plain && plain == stored->plain_digest && list == stored->list)
		return;
	stored->plain_digest = plain;

	History__Process *out = NEW(encoder, process);
	History__Figures *figures = NEW(encoder, figures);
	History__Spawns *spawns = NEW(encoder, spawns);

	out->id = process->id;
	store_identity(encoder, table, process, stored, out);
	transfer_figures(&encoder->transfer, figures, process);
	figures->looked_age_s = looked_age(table, process);
	figures->trend_unknown = unknown_rates(&process->trend);
	out->figures = if_changed(encoder, &stored->digests[PART_FIGURES], figures);
	transfer_spawns(&encoder->transfer, spawns, process);
	out->spawns = if_changed(encoder, &stored->digests[PART_SPAWNS], spawns);
	out->findings = if_changed(encoder, &stored->digests[PART_FINDINGS],
				   save_findings(encoder, process));
	out->threads = store_threads(encoder, list, stored);
	store_earlier(encoder, contents, out);
	if (out->identity || out->figures || out->spawns || out->findings || out->threads ||
	    out->earlier)
		vec_push(&encoder->changed, out);
}

static bool drop_if_gone(void *item, void *context)
{
	struct encoder *encoder = context;
	struct stored *stored = item;

	if (stored->frame == encoder->frames)
		return false;
	vec_push(&encoder->gone, stored->id);
	free_stored(stored);
	return true;
}

void encoder_write(struct encoder *encoder, const struct frame_contents *contents, byte_vec *out)
{
	History__Frame *frame = NEW(encoder, frame);

	if (contents->key)
		forget_all(encoder);
	encoder->frames++;
	encoder->locations.count = encoder->stacks.count = encoder->changed_limits.count = 0;
	encoder->changed.count = encoder->gone.count = 0;
	vec_each(process, &contents->table->processes) {
		struct stored *stored = hash_get(&encoder->processes, (*process)->id);

		if (!stored) {
			stored = xcalloc(1, sizeof(*stored));
			stored->id = (*process)->id;
			hash_put(&encoder->processes, stored->id, stored);
		}
		stored->frame = encoder->frames;
		store_process(encoder, contents, *process, stored);
	}
	hash_remove_if(&encoder->processes, drop_if_gone, encoder);

	frame->table = NEW(encoder, table);
	transfer_table(&encoder->transfer, frame->table, (struct table *)contents->table);
	frame->id_base = encoder->id_base;
	frame->locations = encoder->locations.at;
	frame->n_locations = encoder->locations.count;
	frame->stacks = encoder->stacks.at;
	frame->n_stacks = encoder->stacks.count;
	frame->limits = encoder->changed_limits.at;
	frame->n_limits = encoder->changed_limits.count;
	frame->processes = encoder->changed.at;
	frame->n_processes = encoder->changed.count;
	frame->gone_ids = encoder->gone.at;
	frame->n_gone_ids = encoder->gone.count;
	pack(frame, out);
	arena_free(&encoder->scratch);
}
