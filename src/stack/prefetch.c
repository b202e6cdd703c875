#include "stack/prefetch.h"

#include <string.h>

enum {
	LARGEST_GAP = 512, /* copying so much costs less than another range */
	LARGEST_RANGE = 16 << 10,
	MOST_THREADS = 1 << 14,
};

struct range {
	uint64_t start, end;
	uint64_t used_start, used_end; /* the part that was asked for in this round */
};

struct prefetch_history {
	uint64_t round;
	size_t count;
	struct range ranges[PREFETCH_MOST_RANGES];
};

void prefetch_free(struct prefetch *prefetch)
{
	hash_free(&prefetch->by_thread, free);
	vec_free(&prefetch->bytes);
	prefetch->history = NULL;
}

static struct prefetch_history *history_of(struct prefetch *prefetch, uint64_t thread_pointer)
{
	struct prefetch_history *history = hash_get(&prefetch->by_thread, thread_pointer);

	if (history)
		return history;
	if (prefetch->by_thread.count >= MOST_THREADS)
		prefetch_free(prefetch);
	history = xcalloc(1, sizeof(*history));
	hash_put(&prefetch->by_thread, thread_pointer, history);
	return history;
}

static void keep_used(struct prefetch_history *history)
{
	size_t kept = 0;

	for (size_t i = 0; i < history->count; i++) {
		struct range range = history->ranges[i];

		if (range.used_end)
			history->ranges[kept++] =
				(struct range){ range.used_start, range.used_end, UINT64_MAX, 0 };
	}
	history->count = kept;
}

static void fetch(struct prefetch *prefetch)
{
	const struct prefetch_history *history = prefetch->history;
	size_t total = 0;

	for (size_t i = 0; i < history->count; i++)
		total += history->ranges[i].end - history->ranges[i].start;
	vec_reserve(&prefetch->bytes, total);
	total = 0;
	for (size_t i = 0; i < history->count; i++) {
		const struct range *range = &history->ranges[i];

		prefetch->pieces[i] = (struct memory_piece){ .address = range->start,
							     .out = prefetch->bytes.at + total,
							     .size = range->end - range->start };
		total += prefetch->pieces[i].size;
	}
	prefetch->piece_count = history->count;
	prefetch->latest = 0;
	memory_read_pieces(prefetch->memory, prefetch->pieces, prefetch->piece_count);
}

void prefetch_begin(struct prefetch *prefetch, uint64_t thread_pointer, uint64_t round,
		    const struct raw_sample *sample)
{
	struct prefetch_history *history = history_of(prefetch, thread_pointer);

	prefetch->active = true;
	prefetch->sample = sample;
	if (history == prefetch->history && history->round == round)
		return;
	if (history->round != round)
		keep_used(history);
	history->round = round;
	prefetch->history = history;
	fetch(prefetch);
}

void prefetch_end(struct prefetch *prefetch)
{
	prefetch->active = false;
	prefetch->sample = NULL;
}

static void mark_used(struct range *range, uint64_t start, uint64_t end)
{
	range->used_start = MIN(range->used_start, start);
	range->used_end = MAX(range->used_end, end);
}

static void remember(struct prefetch_history *history, uint64_t start, uint64_t end)
{
	for (size_t i = 0; i < history->count; i++) {
		struct range *range = &history->ranges[i];
		uint64_t low = MIN(range->start, start), high = MAX(range->end, end);

		if (high - low <= LARGEST_RANGE &&
		    high - low <= range->end - range->start + end - start + LARGEST_GAP) {
			range->start = low;
			range->end = high;
			mark_used(range, start, end);
			return;
		}
	}
	if (history->count < PREFETCH_MOST_RANGES)
		history->ranges[history->count++] = (struct range){ start, end, start, end };
}

static bool holds(uint64_t start, size_t length, uint64_t address, size_t size)
{
	return size <= length && address - start <= length - size;
}

static bool read_piece(struct prefetch *prefetch, size_t index, uint64_t address, void *out,
		       size_t size)
{
	const struct memory_piece *piece = &prefetch->pieces[index];

	if (!holds(piece->address, piece->size, address, size) || !piece->read)
		return false;
	memcpy(out, (const uint8_t *)piece->out + (address - piece->address), size);
	mark_used(&prefetch->history->ranges[index], address, address + size);
	prefetch->latest = index;
	return true;
}

bool prefetch_read(struct prefetch *prefetch, uint64_t address, void *out, size_t size)
{
	if (!prefetch || !prefetch->active)
		return false;

	const struct raw_sample *sample = prefetch->sample;

	if (prefetch->piece_count && read_piece(prefetch, prefetch->latest, address, out, size))
		return true;
	if (sample && holds(sample->stack_address, sample->stack_size, address, size)) {
		memcpy(out, sample->stack + (address - sample->stack_address), size);
		return true;
	}
	for (size_t i = 0; i < prefetch->piece_count; i++)
		if (read_piece(prefetch, i, address, out, size))
			return true;
	/* Null pointers and their like would make the whole fetch fail. */
	if (address >= LARGEST_RANGE && address >> 56 == 0 && size <= LARGEST_RANGE)
		remember(prefetch->history, address, address + size);
	return false;
}
