#include "history/rewind.h"

#include "history/player.h"
#include "history/recorder.h"
#include "model/excerpt.h"
#include "util/clock.h"

#define KEPT_NS (900 * NS_PER_S)
/* With a short refresh interval, only about one a second is kept. */
#define FRAME_GAP_NS (900 * NS_PER_MS)

enum {
	/* Half of what is promised, since a growing segment may have twice the room that it uses.
	 */
	KEPT_BYTES = 8 << 20,
};

struct rewinder {
	struct source source; /* first */
	struct source *live;
	struct archive *archive;
	struct recorder *recorder;
	struct player *player;
	uint64_t stored_ns;
	bool in_past;

	uint64_t watched;	 /* the process in focus, or 0 */
	struct profile *sampled; /* all that `live` has given of it; or NULL */
	bool has_moved;		 /* since samples were last taken */
};

static struct source *live_of(struct source *source)
{
	return ((struct rewinder *)source)->live;
}

static int get_fd(struct source *source)
{
	return source_fd(live_of(source));
}

static void store(struct rewinder *rewinder)
{
	const struct table *snapshot = source_snapshot(rewinder->live);

	if (snapshot->time_ns - rewinder->stored_ns >= FRAME_GAP_NS) {
		recorder_add(rewinder->recorder, snapshot, rewinder->watched, NULL);
		rewinder->stored_ns = snapshot->time_ns;
	}
	table_release(snapshot);
}

static unsigned int dispatch(struct source *source)
{
	struct rewinder *rewinder = (struct rewinder *)source;
	unsigned int news = source_dispatch(rewinder->live);

	if (news & SOURCE_REFRESHED)
		store(rewinder);
	return news;
}

static const struct table *take_snapshot(struct source *source)
{
	struct rewinder *rewinder = (struct rewinder *)source;

	return source_snapshot(rewinder->in_past ? player_source(rewinder->player)
						 : rewinder->live);
}

static bool seek(struct source *source, enum seek how, uint64_t wall_ns, struct error *err)
{
	struct rewinder *rewinder = (struct rewinder *)source;
	struct source *past = player_source(rewinder->player);
	bool forward = how == SEEK_FORWARD && rewinder->in_past;

	/* From the present, steps count from the latest frame, which is what the screen shows. */
	if (how != SEEK_LATEST && !rewinder->in_past && !past->ops->seek(past, SEEK_LATEST, 0, err))
		return false;

	bool moved = how != SEEK_LATEST && past->ops->seek(past, how, wall_ns, err);

	if (!moved && how != SEEK_LATEST && !forward)
		return false;
	rewinder->has_moved |= moved || rewinder->in_past;
	rewinder->in_past = moved;
	return true;
}

static bool sample(struct source *source, const struct focus *focus, struct error *err)
{
	struct rewinder *rewinder = (struct rewinder *)source;
	struct source *past = player_source(rewinder->player);

	profile_free(rewinder->sampled);
	rewinder->sampled = NULL;
	rewinder->watched = focus ? focus->process_id : 0;
	rewinder->has_moved = rewinder->in_past;
	return past->ops->sample(past, focus, err) &&
	       rewinder->live->ops->sample(rewinder->live, focus, err);
}

/* The live samples up to a moment of the past, where sampling had begun by then; else NULL. */
static struct profile *sampled_until(const struct profile *sampled, uint64_t wall_ns)
{
	if (!sampled ||
	    wall_ns <= sampled->collected_ns + sampled->forgotten * sampled->interval_ns)
		return NULL;

	struct tree_settings period = { .to_ns = wall_ns - sampled->collected_ns };
	struct profile *excerpt = excerpt_of_period(sampled, &period);

	/* It must not pass for more of the sampling that the screen has. */
	excerpt->collected_ns -= 1 + period.to_ns / NS_PER_S;
	return excerpt;
}

static struct profile *take_past_samples(struct rewinder *rewinder)
{
	struct source *past = player_source(rewinder->player);
	const struct table *then = source_snapshot(past);
	struct profile *profile = sampled_until(rewinder->sampled, then->wall_ns);

	table_release(then);
	return profile ?: past->ops->take_samples(past);
}

static struct profile *take_samples(struct source *source)
{
	struct rewinder *rewinder = (struct rewinder *)source;
	struct profile *later = rewinder->live->ops->take_samples(rewinder->live);
	bool has_moved = rewinder->has_moved;

	if (later &&
	    (!rewinder->sampled || rewinder->sampled->collected_ns != later->collected_ns)) {
		profile_free(rewinder->sampled);
		rewinder->sampled = profile_new();
	}
	if (later)
		profile_append(rewinder->sampled, later);
	rewinder->has_moved = false;
	if (!rewinder->in_past && !has_moved)
		return later;
	profile_free(later);
	if (rewinder->in_past)
		return has_moved ? take_past_samples(rewinder) : NULL;
	if (!rewinder->sampled)
		return NULL;

	/* Back in the present, the screen gets all that it had before, and what it missed. */
	struct profile *whole = profile_new();

	profile_append(whole, rewinder->sampled);
	return whole;
}

static void want_details(struct source *source, const uint64_t *ids, size_t count)
{
	live_of(source)->ops->want_details(live_of(source), ids, count);
}

static void set_latency(struct source *source, bool on)
{
	live_of(source)->ops->set_latency(live_of(source), on);
}

static void reset(struct source *source)
{
	live_of(source)->ops->reset(live_of(source));
}

static void want_events(struct source *source, bool on)
{
	live_of(source)->ops->want_events(live_of(source), on);
}

static size_t take_events(struct source *source, struct spawn_event *events, size_t most)
{
	return live_of(source)->ops->take_events(live_of(source), events, most);
}

static bool record(struct source *source, const struct focus *focus, uint64_t duration_ns,
		   struct error *err)
{
	return live_of(source)->ops->record(live_of(source), focus, duration_ns, err);
}

static bool recording(struct source *source, struct recording_progress *progress)
{
	return live_of(source)->ops->recording(live_of(source), progress);
}

static struct profile *finish_recording(struct source *source)
{
	return live_of(source)->ops->finish_recording(live_of(source));
}

struct rewinder *rewinder_new(struct source *live, uint64_t refresh_ns)
{
	static const struct source_ops ops = {
		.fd = get_fd,
		.dispatch = dispatch,
		.snapshot = take_snapshot,
		.want_details = want_details,
		.sample = sample,
		.take_samples = take_samples,
		.seek = seek,
		.set_latency = set_latency,
		.reset = reset,
		.want_events = want_events,
		.take_events = take_events,
		.record = record,
		.recording = recording,
		.finish_recording = finish_recording,
	};
	struct rewinder *rewinder = xcalloc(1, sizeof(*rewinder));

	rewinder->source.ops = &ops;
	rewinder->live = live;
	rewinder->archive = archive_in_memory();
	rewinder->recorder =
		recorder_new(rewinder->archive,
			     &(struct recorder_options){ .keep_ns = KEPT_NS,
							 .max_bytes = KEPT_BYTES,
							 .period_ns = MAX(refresh_ns, NS_PER_S) });
	rewinder->player = player_new(rewinder->archive);
	return rewinder;
}

void rewinder_free(struct rewinder *rewinder)
{
	profile_free(rewinder->sampled);
	player_free(rewinder->player);
	recorder_free(rewinder->recorder);
	rewinder->archive->ops->close(rewinder->archive);
	free(rewinder);
}

struct source *rewinder_source(struct rewinder *rewinder)
{
	return &rewinder->source;
}
