#include "history/cursor.h"

#include "history/segment.h"
#include "model/when.h"
#include "util/clock.h"
#include "util/i18n.h"

/* A frame this little before the time that is sought will do. */
#define NEAR_NS (2 * NS_PER_S)

/* A frame: its segment's sequence number, and its index among that segment's records. */
struct place {
	uint64_t sequence;
	size_t index;
};

struct cursor {
	struct archive *archive;
	segment_name_vec names;
	struct error *err; /* of the call in progress */
	bool failed;

	/* The one segment that is in memory. */
	struct segment_name loaded;
	byte_vec bytes;
	record_vec records;

	struct place place;
	uint64_t wall_ns;

	struct inflater *inflater;
	struct decoder *decoder;
	byte_vec frame;
	struct place decoded; /* its sequence is 0 while the decoder is nowhere */
};

struct cursor *cursor_new(struct archive *archive)
{
	struct cursor *cursor = xcalloc(1, sizeof(*cursor));

	cursor->archive = archive;
	cursor->inflater = inflater_new();
	cursor->decoder = decoder_new();
	return cursor;
}

void cursor_free(struct cursor *cursor)
{
	vec_free(&cursor->names);
	vec_free(&cursor->bytes);
	vec_free(&cursor->records);
	vec_free(&cursor->frame);
	inflater_free(cursor->inflater);
	decoder_free(cursor->decoder);
	free(cursor);
}

/* Returns how many records the segment has. */
static size_t load(struct cursor *cursor, const struct segment_name *name)
{
	struct archive *archive = cursor->archive;

	if (name->sequence == cursor->loaded.sequence && name->size == cursor->loaded.size)
		return cursor->records.count;
	cursor->loaded = (struct segment_name){ 0 };
	cursor->records.count = 0;
	if (cursor->failed || !archive->ops->load(archive, name, &cursor->bytes, cursor->err)) {
		cursor->failed = true;
	} else if (segment_version(&cursor->bytes) > SEGMENT_VERSION) {
		cursor->failed = !error_set(
			cursor->err,
			_("the history in %s is of format %u, which takes a later threadtop"),
			archive->title, segment_version(&cursor->bytes));
	} else {
		segment_list(&cursor->bytes, &cursor->records);
		cursor->loaded = *name;
	}
	return cursor->records.count;
}

/* NULL if it has been removed. */
static const struct record *record_at(struct cursor *cursor, struct place place)
{
	vec_each(name, &cursor->names)
		if (name->sequence == place.sequence)
			return place.index < load(cursor, name) ? &cursor->records.at[place.index]
								: NULL;
	return NULL;
}

/* Each of these leaves the place as it is, and gives NULL, where there is no such frame. */
static const struct record *step_forward(struct cursor *cursor, struct place *place)
{
	vec_each(name, &cursor->names) {
		size_t index = name->sequence == place->sequence ? place->index + 1 : 0;

		if (name->sequence >= place->sequence && index < load(cursor, name)) {
			*place = (struct place){ name->sequence, index };
			return &cursor->records.at[index];
		}
	}
	return NULL;
}

static const struct record *step_back(struct cursor *cursor, struct place *place)
{
	for (size_t i = cursor->names.count; i--;) {
		const struct segment_name *name = &cursor->names.at[i];
		size_t end = name->sequence > place->sequence ? 0 : load(cursor, name);

		if (name->sequence == place->sequence)
			end = MIN(end, place->index);
		if (end) {
			*place = (struct place){ name->sequence, end - 1 };
			return &cursor->records.at[end - 1];
		}
	}
	return NULL;
}

/* Times rise within a segment, but not always from one to the next. */
static const struct record *find_time(struct cursor *cursor, uint64_t wall_ns, struct place *place)
{
	struct place best = { 0 };
	uint64_t best_ns = 0;

	for (size_t i = cursor->names.count;
	     i-- && (!best.sequence || wall_ns - best_ns > NEAR_NS);) {
		const struct segment_name *name = &cursor->names.at[i];

		if (name->wall_ns > wall_ns ||
		    name->wall_ns + SEGMENT_LONGEST_NS + NS_PER_S < best_ns)
			continue;

		size_t end = load(cursor, name);

		while (end && cursor->records.at[end - 1].wall_ns > wall_ns)
			end--;
		if (end && (!best.sequence || cursor->records.at[end - 1].wall_ns > best_ns)) {
			best = (struct place){ name->sequence, end - 1 };
			best_ns = cursor->records.at[end - 1].wall_ns;
		}
	}
	if (best.sequence)
		*place = best;
	return record_at(cursor, best);
}

static const struct record *find(struct cursor *cursor, enum seek how, uint64_t wall_ns,
				 struct place *place)
{
	const struct record *record;

	switch (how) {
	case SEEK_BACK:
		return step_back(cursor, place);
	case SEEK_FORWARD:
		return step_forward(cursor, place);
	case SEEK_EARLIER_FINDING:
	case SEEK_LATER_FINDING:
		do
			record = (how == SEEK_LATER_FINDING ? step_forward : step_back)(cursor,
											place);
		while (record && !(record->flags & RECORD_FINDING));
		return record;
	case SEEK_TIME:
		return find_time(cursor, wall_ns, place);
	case SEEK_LATEST:
		break;
	}
	*place = (struct place){ UINT64_MAX, 0 };
	return step_back(cursor, place);
}

static void explain_no_such(struct cursor *cursor, enum seek how)
{
	const struct record *first = step_forward(cursor, &(struct place){ 0 });

	if (!first)
		error_set(cursor->err, _("there is no history in %s yet"), cursor->archive->title);
	else if (how == SEEK_EARLIER_FINDING)
		error_set(cursor->err, _("no finding began earlier"));
	else if (how == SEEK_LATER_FINDING)
		error_set(cursor->err, _("no finding began later"));
	else if (how == SEEK_FORWARD)
		error_set(cursor->err, _("history ends at %s"),
			  when_spell(find(cursor, SEEK_LATEST, 0, &(struct place){ 0 })->wall_ns)
				  .text);
	else
		error_set(cursor->err, _("history begins at %s"), when_spell(first->wall_ns).text);
}

static enum cursor_result arrive(struct cursor *cursor, enum seek how, const struct record *record,
				 struct place place)
{
	if (!record && !cursor->failed)
		explain_no_such(cursor, how);
	if (cursor->failed)
		return CURSOR_FAILED;
	if (!record)
		return CURSOR_NO_SUCH;
	cursor->place = place;
	cursor->wall_ns = record->wall_ns;
	return CURSOR_MOVED;
}

static void begin(struct cursor *cursor, bool list, struct error *err)
{
	struct archive *archive = cursor->archive;

	cursor->err = err;
	cursor->failed = list && !archive->ops->list(archive, &cursor->names, err);
}

enum cursor_result cursor_move(struct cursor *cursor, enum seek how, uint64_t wall_ns,
			       struct error *err)
{
	struct place place = cursor->place;
	bool is_next_at_hand = how == SEEK_FORWARD && place.sequence == cursor->loaded.sequence &&
			       place.index + 1 < cursor->records.count;

	begin(cursor, !is_next_at_hand, err);

	const struct record *record = find(cursor, how, wall_ns, &place);

	return arrive(cursor, how, record, place);
}

enum cursor_result cursor_move_from(struct cursor *cursor, uint64_t wall_ns, struct error *err)
{
	struct place place = { 0 };

	begin(cursor, true, err);
	if (wall_ns)
		find_time(cursor, wall_ns - 1, &place);

	const struct record *record = step_forward(cursor, &place);

	return arrive(cursor, SEEK_FORWARD, record, place);
}

uint64_t cursor_wall_time(const struct cursor *cursor)
{
	return cursor->wall_ns;
}

/* From its key frame, or from where the decoder is if that lies on the way. */
static bool decode(struct cursor *cursor, struct place place)
{
	if (!record_at(cursor, place))
		return false;

	const struct record *records = cursor->records.at;
	bool same =
		cursor->decoded.sequence == place.sequence && cursor->decoded.index <= place.index;
	size_t next = place.index + 1;

	while (!(same && next == cursor->decoded.index + 1) &&
	       !(records[--next].flags & RECORD_KEY))
		continue;
	for (; next <= place.index; next++) {
		if (!segment_inflate(cursor->inflater, &records[next], &cursor->frame) ||
		    !decoder_read(cursor->decoder, cursor->frame.at, cursor->frame.count,
				  records[next].flags & RECORD_KEY)) {
			cursor->decoded.sequence = 0;
			return false;
		}
	}
	cursor->decoded = place;
	return true;
}

static uint64_t gap_before(struct cursor *cursor)
{
	struct place place = cursor->place;
	const struct record *record = record_at(cursor, place);
	const struct record *before =
		record && record->flags & RECORD_AFTER_GAP ? step_back(cursor, &place) : NULL;

	return before ? MAX((uint64_t)llabs((int64_t)(cursor->wall_ns - before->wall_ns)), 1) : 0;
}

const struct table *cursor_snapshot(struct cursor *cursor, struct error *err)
{
	begin(cursor, false, err);
	if (!decode(cursor, cursor->place)) {
		if (!cursor->failed)
			error_set(err, _("the history of %s is damaged, or has been removed"),
				  when_spell(cursor->wall_ns).text);
		return NULL;
	}

	struct table *snapshot = decoder_snapshot(cursor->decoder);

	snapshot->gap_ns = gap_before(cursor);
	return snapshot;
}

void cursor_each_threads(struct cursor *cursor, uint64_t span_ns, stored_threads_fn *visit,
			 void *context)
{
	struct place place = cursor->place;
	size_t frames = 1;

	begin(cursor, false, NULL);
	for (const struct record *record = record_at(cursor, place);
	     record && !(record->flags & RECORD_AFTER_GAP) &&
	     record->wall_ns + span_ns > cursor->wall_ns && (record = step_back(cursor, &place));)
		frames++;
	for (; frames--; step_forward(cursor, &place))
		if (decode(cursor, place))
			decoder_each_threads(cursor->decoder, visit, context);
}
