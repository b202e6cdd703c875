#include "history/decode.h"

#include <string.h>

#include "history/transfer.h"
#include "util/clock.h"

enum {
	/* A few bytes can stand for a struct of a kilobyte, so a damaged file must not ask for
	 * more. */
	MOST_ROWS = 1 << 17,
	MOST_THREADS = 1 << 18,
	MOST_SITES = 1 << 15,
};

struct loaded {
	struct process process;
	uint64_t limit_key, recent_from_ns;
	uint32_t looked_age_s, trend_unknown;

	bool keeps_threads;
	struct hash threads; /* each a struct thread, with its text behind it */
	VEC(struct parked_group) parked;
	uint64_t parked_ns;
	const struct thread_list *list; /* made from those when it is first needed; or NULL */
};

struct decoder {
	struct transfer transfer; /* first */
	struct stack_pool pool;

	/* Since the last key frame. */
	struct table table;
	uint64_t id_base;
	struct hash processes, limits;
	VEC(const struct location *) locations;
	VEC(const struct stack *) stacks;
	size_t threads, sites;

	VEC(struct earlier_threads) earlier; /* of the last frame; held */
};

static const struct stack *stack_of(struct transfer *transfer, uint32_t id)
{
	const struct decoder *decoder = (struct decoder *)transfer;

	return id && id <= decoder->stacks.count ? decoder->stacks.at[id - 1] : NULL;
}

static const struct location *find_location(struct transfer *transfer, uint32_t id)
{
	const struct decoder *decoder = (struct decoder *)transfer;

	return id && id <= decoder->locations.count ? decoder->locations.at[id - 1] : NULL;
}

struct decoder *decoder_new(void)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->transfer = (struct transfer){ .stack_of = stack_of, .location_of = find_location };
	return decoder;
}

static void free_loaded(struct decoder *decoder, struct loaded *loaded)
{
	if (!loaded)
		return;
	decoder->threads -= loaded->threads.count;
	decoder->sites -= loaded->process.sites.count;
	process_release(&loaded->process);
	hash_free(&loaded->threads, free);
	vec_free(&loaded->parked);
	thread_list_release(loaded->list);
	free(loaded);
}

static void drop_earlier(struct decoder *decoder)
{
	vec_each(earlier, &decoder->earlier)
		thread_list_release(earlier->list);
	decoder->earlier.count = 0;
}

static void forget_all(struct decoder *decoder)
{
	struct loaded *loaded;

	hash_each(loaded, &decoder->processes)
		free_loaded(decoder, loaded);
	hash_free(&decoder->processes, NULL);
	hash_free(&decoder->limits, free);
	decoder->locations.count = decoder->stacks.count = 0;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	forget_all(decoder);
	drop_earlier(decoder);
	vec_free(&decoder->earlier);
	vec_free(&decoder->locations);
	vec_free(&decoder->stacks);
	vec_free(&decoder->table.notices);
	vec_free(&decoder->table.processes);
	stack_pool_free(&decoder->pool);
	free(decoder);
}

static void load_location(struct decoder *decoder, const History__Location *message)
{
	struct frame *frames = xcalloc(message->n_calls + 1, sizeof(*frames));

	for (size_t i = 0; i < message->n_calls; i++)
		transfer_call(&decoder->transfer, message->calls[i], &frames[i]);
	vec_push(&decoder->locations,
		 message->n_calls ? location_of(message->address, frames, message->n_calls)
				  : location_cut());
	free(frames);
}

static void load_stack(struct decoder *decoder, const History__Stack *message)
{
	const struct location **at = xcalloc(message->n_location_ids + 1, sizeof(*at));

	for (size_t i = 0; i < message->n_location_ids; i++)
		at[i] = find_location(&decoder->transfer, message->location_ids[i])
				?: location_cut();
	vec_push(&decoder->stacks, stack_pool_add(&decoder->pool, at, message->n_location_ids));
	free(at);
}

static void load_limit(struct decoder *decoder, History__Limit *message)
{
	struct limit *limit = xcalloc(1, sizeof(*limit));

	transfer_limit(&decoder->transfer, message, limit);
	free(hash_put(&decoder->limits, message->key, limit));
}

/* A kind that a later release has added is left out. */
static void load_findings(const History__Findings *message, finding_vec *findings)
{
	findings_clear(findings);
	for (size_t i = 0; i < MIN(message->n_findings, 2 * FINDING_COUNT); i++) {
		const History__Finding *one = message->findings[i];
		enum finding_id id = finding_parse(one->kind);

		if (id == FINDING_COUNT)
			continue;

		struct finding finding = finding_from_words(
			id, &(struct finding_words){ one->text, one->evidence, one->remedy });

		finding.since_ns = one->since_ns;
		for (size_t j = 0; j < one->n_tids; j++)
			vec_push(&finding.tids, one->tids[j]);
		for (size_t j = 0; j < one->n_pids; j++)
			vec_push(&finding.pids, one->pids[j]);
		vec_push(findings, finding);
	}
}

static void load_thread(struct decoder *decoder, History__Thread *message, struct hash *threads)
{
	struct thread borrowing = { 0 };

	transfer_thread(&decoder->transfer, message, &borrowing);

	size_t name_size = strlen(borrowing.name) + 1;
	struct thread *thread =
		xmalloc(sizeof(*thread) + name_size + wait_text_size(&borrowing.wait));
	char *text = (char *)(thread + 1);

	*thread = borrowing;
	thread->name = memcpy(text, borrowing.name, name_size);
	wait_move_text(&thread->wait, text + name_size);
	free(hash_put(threads, (uint32_t)thread->tid, thread));
}

static void load_threads(struct decoder *decoder, History__Threads *message, struct loaded *loaded)
{
	decoder->threads -= loaded->threads.count;
	thread_list_release(loaded->list);
	loaded->list = NULL;
	loaded->keeps_threads = message->kept;
	if (!message->kept)
		hash_free(&loaded->threads, free);
	for (size_t i = 0; i < message->n_gone_tids; i++)
		free(hash_take(&loaded->threads, (uint32_t)message->gone_tids[i]));
	for (size_t i = 0;
	     i < message->n_changed && decoder->threads + loaded->threads.count < MOST_THREADS; i++)
		load_thread(decoder, message->changed[i], &loaded->threads);
	decoder->threads += loaded->threads.count;

	loaded->parked.count = 0;
	loaded->parked_ns = message->parked_ns;
	for (size_t i = 0; i < message->n_parked; i++) {
		vec_push(&loaded->parked, (struct parked_group){ 0 });
		transfer_parked(&decoder->transfer, message->parked[i], &loaded->parked.at[i]);
	}
}

static const struct thread_list *list_of(struct loaded *loaded)
{
	const struct thread *thread;

	if (loaded->list)
		return loaded->list;

	struct thread_list *list = thread_list_new();

	hash_each(thread, &loaded->threads)
		thread_list_add(list, thread);
	vec_each(group, &loaded->parked)
		thread_list_add_parked(list, group);
	list->parked_ns = loaded->parked_ns;
	list->not_kept = !loaded->keeps_threads;
	thread_list_finish(list);
	return loaded->list = list;
}

static void load_earlier(struct decoder *decoder, History__Threads *message, uint64_t process_id)
{
	struct loaded *then = xcalloc(1, sizeof(*then));

	load_threads(decoder, message, then);
	vec_push(&decoder->earlier, (struct earlier_threads){ process_id, message->time_ns,
							      thread_list_hold(list_of(then)) });
	free_loaded(decoder, then);
}

static void load_identity(struct decoder *decoder, History__Identity *message,
			  struct loaded *loaded)
{
	struct process *process = &loaded->process;

	transfer_identity(&decoder->transfer, message, process);
	process->service += decoder->id_base;
	free(process->command_line);
	process->command_line = *message->command_line ? xstrdup(message->command_line) : NULL;
	loaded->limit_key = message->limit_key;
	loaded->recent_from_ns = message->recent_from_ns;
}

static void load_process(struct decoder *decoder, History__Process *message)
{
	uint64_t id = message->id + decoder->id_base;
	struct loaded *loaded = hash_get(&decoder->processes, id);

	if (!loaded && (!id || decoder->processes.count == MOST_ROWS))
		return;
	if (!loaded) {
		loaded = xcalloc(1, sizeof(*loaded));
		process_init(&loaded->process);
		memset(&loaded->process.trend, 0, sizeof(loaded->process.trend));
		loaded->process.id = id;
		hash_put(&decoder->processes, id, loaded);
	}
	if (message->identity)
		load_identity(decoder, message->identity, loaded);
	if (message->figures) {
		transfer_figures(&decoder->transfer, message->figures, &loaded->process);
		loaded->looked_age_s = message->figures->looked_age_s;
		loaded->trend_unknown = MIN(message->figures->trend_unknown, TREND_LENGTH);
	}
	if (message->spawns && decoder->sites < MOST_SITES) {
		decoder->sites -= loaded->process.sites.count;
		transfer_spawns(&decoder->transfer, message->spawns, &loaded->process);
		decoder->sites += loaded->process.sites.count;
	}
	if (message->findings)
		load_findings(message->findings, &loaded->process.findings);
	if (message->threads)
		load_threads(decoder, message->threads, loaded);
	for (size_t i = 0; i < message->n_earlier; i++)
		load_earlier(decoder, message->earlier[i], id);
}

bool decoder_read(struct decoder *decoder, const uint8_t *bytes, size_t size, bool key)
{
	History__Frame *frame = history__frame__unpack(NULL, size, bytes);
	bool readable = frame && frame->table;

	drop_earlier(decoder);
	if (key)
		forget_all(decoder);
	if (readable) {
		decoder->id_base = frame->id_base;
		transfer_table(&decoder->transfer, frame->table, &decoder->table);
		for (size_t i = 0; i < frame->n_locations; i++)
			load_location(decoder, frame->locations[i]);
		for (size_t i = 0; i < frame->n_stacks; i++)
			load_stack(decoder, frame->stacks[i]);
		for (size_t i = 0; i < frame->n_limits; i++)
			load_limit(decoder, frame->limits[i]);
		for (size_t i = 0; i < frame->n_gone_ids; i++)
			free_loaded(decoder, hash_take(&decoder->processes,
						       frame->gone_ids[i] + frame->id_base));
		for (size_t i = 0; i < frame->n_processes; i++)
			load_process(decoder, frame->processes[i]);
	}
	if (frame)
		history__frame__free_unpacked(frame, NULL);
	return readable;
}

/* Fills in what is stored apart from the process, or relative to the frame's time. */
static void complete(const struct decoder *decoder, struct loaded *loaded, struct process *copy)
{
	const struct table *table = &decoder->table;
	const struct limit *limit = hash_get(&decoder->limits, loaded->limit_key);
	uint64_t end_ns = copy->alive ? table->counted_ns : copy->ended_ns;

	copy->limit = limit ? *limit : (struct limit){ 0 };
	copy->limit.time_left_ns = loaded->process.limit.time_left_ns;
	copy->recent_ns =
		loaded->recent_from_ns ? end_ns - loaded->recent_from_ns : table->window_ns;
	for (uint32_t i = 0; i < loaded->trend_unknown; i++)
		copy->trend.rate[i] = -1;
	if (!loaded->looked_age_s)
		return;
	copy->looked_ns =
		table->time_ns - (loaded->looked_age_s > 1 ? loaded->looked_age_s * NS_PER_S : 0);
	copy->thread_list = thread_list_hold(list_of(loaded));
}

static int by_id(const void *left, const void *right)
{
	uint64_t a = (*(struct process *const *)left)->id,
		 b = (*(struct process *const *)right)->id;

	return (a > b) - (a < b);
}

struct table *decoder_snapshot(struct decoder *decoder)
{
	struct table *snapshot = table_snapshot(&decoder->table);
	struct loaded *loaded;

	hash_each(loaded, &decoder->processes) {
		struct process *copy = process_copy(&loaded->process);

		complete(decoder, loaded, copy);
		vec_push(&snapshot->processes, copy);
	}
	if (snapshot->processes.count)
		qsort(snapshot->processes.at, snapshot->processes.count, sizeof(void *), by_id);
	snapshot->past = true;
	return snapshot;
}

void decoder_each_threads(struct decoder *decoder, stored_threads_fn *visit, void *context)
{
	const struct table *table = &decoder->table;
	struct loaded *loaded;

	vec_each(earlier, &decoder->earlier) {
		loaded = hash_get(&decoder->processes, earlier->process_id);
		if (loaded)
			visit(context,
			      &(struct stored_threads){ &loaded->process,
							table_wall_time(table, earlier->time_ns),
							earlier->list });
	}
	hash_each(loaded, &decoder->processes)
		if (loaded->keeps_threads)
			visit(context, &(struct stored_threads){ &loaded->process, table->wall_ns,
								 list_of(loaded) });
}
