#include "history/recorder.h"

#include <string.h>

#include "history/segment.h"
#include "util/clock.h"

/* The two clocks may drift apart by less than this between frames. */
#define CLOCK_STEP_NS NS_PER_S
#define HELD_UP_NS (5 * NS_PER_S)
/* How far threads reach before a finding, and after it. */
#define BEFORE_NS (30 * NS_PER_S)
#define AFTER_NS (10 * NS_PER_S)

enum {
	/* Whole segments are removed, so each is a small part of what may be kept. */
	SEGMENTS = 16,
	LARGEST_SEGMENT = 4 << 20,
	/* A frame is read by way of all since its key frame, which these bound. */
	KEY_FRAMES_APART = 300,
	KEY_BYTES_APART = 2 << 20,
	MOST_EARLIER_THREADS = 8192, /* 7 MB */
};

/* A process that is at fault, or lately was. */
struct fault {
	uint64_t until_ns;
	uint32_t kinds; /* a bit for each kind of finding that it had in the last frame */
};

struct recorder {
	struct archive *archive;
	struct recorder_options options;
	struct encoder *encoder;
	struct deflater *deflater;
	byte_vec frame, record;

	uint64_t wall_ns, time_ns; /* of the last frame; 0 before the first */
	uint64_t segment_ns, segment_bytes;
	uint64_t key_frames, key_bytes; /* since the last key frame */

	struct hash faults;		     /* by process id */
	VEC(struct earlier_threads) earlier; /* oldest first; held */
	size_t earlier_threads;
};

struct recorder *recorder_new(struct archive *archive, const struct recorder_options *options)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->archive = archive;
	recorder->options = *options;
	recorder->deflater = deflater_new();
	return recorder;
}

void recorder_free(struct recorder *recorder)
{
	vec_each(earlier, &recorder->earlier)
		thread_list_release(earlier->list);
	vec_free(&recorder->earlier);
	hash_free(&recorder->faults, free);
	encoder_free(recorder->encoder);
	deflater_free(recorder->deflater);
	vec_free(&recorder->frame);
	vec_free(&recorder->record);
	free(recorder);
}

static struct fault *blame(struct recorder *recorder, const struct process *process,
			   uint64_t now_ns)
{
	struct fault *fault = hash_get(&recorder->faults, process->id);

	if (!fault) {
		fault = xcalloc(1, sizeof(*fault));
		hash_put(&recorder->faults, process->id, fault);
	}
	fault->until_ns = now_ns + AFTER_NS;
	return fault;
}

static bool drop_if_over(void *item, void *now_ns)
{
	if (((struct fault *)item)->until_ns >= *(uint64_t *)now_ns)
		return false;
	free(item);
	return true;
}

/* Returns whether a finding begins. */
static bool find_faults(struct recorder *recorder, const struct table *table, uint64_t watched)
{
	uint64_t now_ns = table->time_ns;
	bool begins = false;

	vec_each(row, &table->processes) {
		struct fault *fault = hash_get(&recorder->faults, (*row)->id);
		uint32_t kinds = 0;

		vec_each(finding, &(*row)->findings) {
			kinds |= 1U << finding->id;
			vec_each(pid, &finding->pids)
				if (table_find_pid(table, *pid))
					blame(recorder, table_find_pid(table, *pid), now_ns);
		}
		if (kinds || (*row)->id == watched)
			fault = blame(recorder, *row, now_ns);
		if (!fault)
			continue;
		begins |= kinds & ~fault->kinds;
		fault->kinds = kinds;
	}
	hash_remove_if(&recorder->faults, drop_if_over, &now_ns);
	return begins;
}

static bool is_at_work(enum activity activity)
{
	return activity != ACTIVITY_UNKNOWN && activity != ACTIVITY_IDLE;
}

static void remember_threads(struct recorder *recorder, const struct process *process,
			     uint64_t now_ns)
{
	const struct thread_list *all = process->thread_list;

	if (!all || hash_get(&recorder->faults, process->id) ||
	    (size_t)(process->activities[ACTIVITY_UNKNOWN] + process->activities[ACTIVITY_IDLE]) ==
		    all->threads.count)
		return;

	struct thread_list *at_work = NULL;

	/* A list that is all at work is shared, which costs nothing while it does not change. */
	if (process->activities[ACTIVITY_UNKNOWN] || process->activities[ACTIVITY_IDLE]) {
		at_work = thread_list_new();
		vec_each(thread, &all->threads)
			if (is_at_work(thread->activity))
				thread_list_add(at_work, thread);
		thread_list_finish(at_work);
	}

	const struct thread_list *list = at_work ?: thread_list_hold(all);

	vec_push(&recorder->earlier, (struct earlier_threads){ process->id, now_ns, list });
	recorder->earlier_threads += list->threads.count;
}

/* Those of processes at fault have just been written. */
static void forget_threads(struct recorder *recorder, uint64_t now_ns)
{
	size_t kept = 0;

	vec_each(earlier, &recorder->earlier) {
		if (earlier->time_ns + BEFORE_NS >= now_ns &&
		    recorder->earlier_threads <= MOST_EARLIER_THREADS &&
		    !hash_get(&recorder->faults, earlier->process_id)) {
			recorder->earlier.at[kept++] = *earlier;
			continue;
		}
		recorder->earlier_threads -= earlier->list->threads.count;
		thread_list_release(earlier->list);
	}
	recorder->earlier.count = kept;
}

static uint64_t largest_segment(const struct recorder *recorder)
{
	return MIN(recorder->options.max_bytes / SEGMENTS, LARGEST_SEGMENT);
}

/* Makes room for the new segment first. One is too old once the one after it began too long ago. */
static bool start_segment(struct recorder *recorder, const struct table *table, struct error *err)
{
	struct archive *archive = recorder->archive;
	uint64_t oldest_ns = table->wall_ns - MIN(table->wall_ns, recorder->options.keep_ns);
	uint64_t total = MAX(2 * largest_segment(recorder), recorder->record.count);
	struct segment_name name = { .sequence = 1,
				     .wall_ns = table->wall_ns / NS_PER_S * NS_PER_S };
	segment_name_vec names = { 0 };

	if (!archive->ops->list(archive, &names, err))
		return false;
	vec_each(each, &names)
		total += each->size;
	for (size_t i = 0; i < names.count; i++) {
		uint64_t latest_ns =
			MIN(names.at[i].wall_ns + SEGMENT_LONGEST_NS + NS_PER_S,
			    i + 1 < names.count && names.at[i + 1].wall_ns >= names.at[i].wall_ns
				    ? names.at[i + 1].wall_ns + NS_PER_S
				    : NEVER);

		name.sequence = names.at[i].sequence + 1;
		if (total <= recorder->options.max_bytes && latest_ns >= oldest_ns)
			continue;
		archive->ops->remove(archive, &names.at[i]);
		total -= names.at[i].size;
	}
	vec_free(&names);
	recorder->segment_ns = table->time_ns;
	recorder->segment_bytes = 0;
	return archive->ops->create(archive, &name, err);
}

static bool follows_gap(const struct recorder *recorder, const struct table *table)
{
	uint64_t elapsed = table->time_ns - recorder->time_ns;
	int64_t stepped = (int64_t)(table->wall_ns - recorder->wall_ns - elapsed);

	return !recorder->time_ns || elapsed > recorder->options.period_ns + HELD_UP_NS ||
	       (uint64_t)llabs(stepped) > CLOCK_STEP_NS;
}

static bool is_segment_full(const struct recorder *recorder, const struct table *table)
{
	return recorder->segment_bytes >= largest_segment(recorder) ||
	       table->time_ns - recorder->segment_ns >=
		       MIN(recorder->options.keep_ns / SEGMENTS, SEGMENT_LONGEST_NS);
}

static void encode(struct recorder *recorder, const struct table *table, bool key)
{
	VEC(struct earlier_threads) earlier = { 0 };
	bool shared = recorder->options.shared;

	if (!recorder->encoder)
		recorder->encoder =
			encoder_new(shared, shared ? table->wall_ns / NS_PER_MS << 22 : 0);
	vec_each(each, &recorder->earlier)
		if (hash_get(&recorder->faults, each->process_id))
			vec_push(&earlier, *each);
	encoder_write(recorder->encoder,
		      &(struct frame_contents){ table, key, &recorder->faults, earlier.at,
						earlier.count },
		      &recorder->frame);
	vec_free(&earlier);
	recorder->key_frames = key ? 1 : recorder->key_frames + 1;
	recorder->key_bytes = key ? 0 : recorder->key_bytes + recorder->frame.count;
}

bool recorder_add(struct recorder *recorder, const struct table *table, uint64_t watched,
		  struct error *err)
{
	bool gap = follows_gap(recorder, table), fresh = gap || is_segment_full(recorder, table);
	bool key = fresh || recorder->key_frames >= KEY_FRAMES_APART ||
		   recorder->key_bytes >= KEY_BYTES_APART;
	uint32_t flags = (key ? RECORD_KEY : 0) | (gap ? RECORD_AFTER_GAP : 0) |
			 (find_faults(recorder, table, watched) ? RECORD_FINDING : 0);

	encode(recorder, table, key);
	vec_each(process, &table->processes)
		remember_threads(recorder, *process, table->time_ns);
	forget_threads(recorder, table->time_ns);

	recorder->record.count = 0;
	if (fresh)
		segment_begin(&recorder->record);
	segment_add(recorder->deflater, &recorder->frame, table->wall_ns, flags, &recorder->record);

	bool added = (!fresh || start_segment(recorder, table, err)) &&
		     recorder->archive->ops->append(recorder->archive, &recorder->record, err);

	recorder->segment_bytes += recorder->record.count;
	recorder->wall_ns = table->wall_ns;
	/* After a failure the next frame could not be read by way of this one. */
	recorder->time_ns = added ? table->time_ns : 0;
	return added;
}
