#include "format/html_threads.h"

#include "model/excerpt.h"
#include "model/frame_text.h"
#include "model/timeline.h"
#include "util/clock.h"

enum {
	MOST_GROUPS = 100,
	MOST_DOINGS = 4, /* of one group */
	MOST_LANES = 40,
	MOST_CELLS = 300,
};

static void put_frame(struct json_writer *json, const char *key, const struct frame *frame)
{
	char *text = frame ? frame_text(frame) : NULL;

	json_put_string(json, key, text);
	free(text);
}

static void put_group(struct json_writer *json, const struct digest_group *group)
{
	json_open(json, NULL, '{');
	json_put_string(json, "name", group->name);
	json_put_count(json, "threads", (int64_t)group->threads);
	json_put_count(json, "total", (int64_t)group->total);
	json_open(json, "counts", '{');
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (group->counts[activity])
			json_put_count(json, activity_name(activity) ?: "unknown",
				       (int64_t)group->counts[activity]);
	json_close(json, '}');
	json_open(json, "doings", '[');
	for (size_t i = 0; i < MIN(group->doings.count, MOST_DOINGS); i++) {
		const struct doing *doing = group->doings.at[i];

		json_open(json, NULL, '{');
		json_put_count(json, "count", (int64_t)doing->count);
		json_put_string(json, "activity", activity_name(doing->activity));
		json_put_string(json, "wait",
				doing->kind == WAIT_OTHER ? NULL : wait_kind_name(doing->kind));
		json_put_string(json, "peer", doing->peer);
		put_frame(json, "place", doing->frame);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

void html_put_threads(struct json_writer *json, const struct digest *digest)
{
	size_t shown = MIN(digest->groups.count, MOST_GROUPS);

	if (shown == 1 && !digest->groups.at[0]->name && !digest->groups.at[0]->threads)
		shown = 0;
	json_open(json, "threads", '[');
	for (size_t i = 0; i < shown; i++)
		put_group(json, digest->groups.at[i]);
	json_close(json, ']');
	json_put_count(json, "moreThreads", shown ? (int64_t)(digest->groups.count - shown) : 0);
}

/* How the time is divided into cells. */
struct scale {
	uint64_t cell_ns;
	size_t cells;
};

/* Neighbouring cells of one activity are written as one: [first, length, activity, place]. */
static void put_lane(struct json_writer *json, const struct timeline *timeline,
		     const struct timeline_lane *lane, struct scale scale)
{
	struct timeline_cell cells[MOST_CELLS];

	timeline_cells(timeline, lane, timeline->begin_ns, scale.cell_ns, cells, scale.cells);
	json_open(json, NULL, '{');
	json_put_string(json, "name", lane->name);
	json_put_count(json, "threads", (int64_t)lane->threads);
	json_open(json, "spans", '[');
	for (size_t first = 0, end; first < scale.cells; first = end) {
		for (end = first; end < scale.cells &&
				  cells[end].activity == cells[first].activity &&
				  cells[end].sustained == cells[first].sustained;)
			end++;
		if (!cells[first].activity)
			continue;

		struct timeline_range range = { timeline->begin_ns + first * scale.cell_ns,
						timeline->begin_ns + end * scale.cell_ns };
		const struct sample *sample = timeline_commonest(timeline, lane, range);

		json_open(json, NULL, '[');
		json_put_count(json, NULL, (int64_t)first);
		json_put_count(json, NULL, (int64_t)(end - first));
		json_put_string(json, NULL, activity_name(cells[first].activity));
		json_put_bool(json, NULL, cells[first].sustained);
		put_frame(json, NULL, sample ? origin_nearest(sample->stack) : NULL);
		json_close(json, ']');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void put_lanes(struct json_writer *json, const struct timeline *timeline, uint64_t offset_ns)
{
	uint64_t intervals = (timeline->end_ns - timeline->begin_ns) / timeline->interval_ns;
	uint64_t per_cell = intervals / MOST_CELLS + 1;
	struct scale scale = { per_cell * timeline->interval_ns, howmany(intervals, per_cell) };
	size_t shown = MIN(timeline->lanes.count, MOST_LANES);

	json_open(json, "timeline", '{');
	json_put_real(json, "start", (double)(offset_ns + timeline->begin_ns) / NS_PER_S, 3);
	json_put_real(json, "cell", (double)scale.cell_ns / NS_PER_S, 6);
	json_put_count(json, "cells", (int64_t)scale.cells);
	json_put_count(json, "moreLanes", (int64_t)(timeline->lanes.count - shown));
	json_open(json, "lanes", '[');
	for (size_t i = 0; i < shown; i++)
		put_lane(json, timeline, &timeline->lanes.at[i], scale);
	json_close(json, ']');
	json_close(json, '}');
}

void html_put_timeline(struct json_writer *json, const struct report *report)
{
	const struct profile *profile = report->profile;
	struct tree_settings settings = report->settings;

	if (report->old || !profile->has_time) {
		json_put_string(json, "timeline", NULL);
		return;
	}
	/* The same samples as in the tree, with their stacks as they were taken. */
	settings.native = settings.kernel = true;
	settings.invert = false;
	settings.group_by = TREE_GROUP_NONE;

	struct profile *selected = excerpt_of(profile, &settings, 0);
	struct idle_rules *rules = idle_rules_new(settings.idle_rules);
	struct timeline *timeline = timeline_new(selected, rules);

	if (timeline->lanes.count && timeline->end_ns > timeline->begin_ns)
		put_lanes(json, timeline,
			  tree_settings_period(&settings, profile).first * profile->interval_ns);
	else
		json_put_string(json, "timeline", NULL);
	timeline_free(timeline);
	idle_rules_free(rules);
	profile_free(selected);
}
