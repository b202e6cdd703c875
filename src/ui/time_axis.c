#include "ui/time_axis.h"

#include "util/clock.h"

static const uint64_t steps_ms[] = { 1,	    2,	    5,	    10,	    20,	     50,      100,
				     200,   500,    1000,   2000,   5000,    10000,   30000,
				     60000, 120000, 300000, 600000, 1800000, 3600000, 86400000 };

/* The first round length that is no shorter. */
static uint64_t step_from(uint64_t least_ns)
{
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(steps_ms) && steps_ms[i] * NS_PER_MS < least_ns)
		i++;
	return steps_ms[i] * NS_PER_MS;
}

static uint64_t step_below(uint64_t ns)
{
	size_t i = ARRAY_SIZE(steps_ms) - 1;

	while (i && steps_ms[i] * NS_PER_MS >= ns)
		i--;
	return steps_ms[i] * NS_PER_MS;
}

/* One column is spare, since neither end need fall on the edge of a cell. */
static uint64_t step_to_fit(const struct time_axis *axis, uint64_t span_ns)
{
	return step_from(span_ns / MAX(axis->width - 1, 1));
}

void time_axis_settle(struct time_axis *axis, const struct timeline *timeline,
		      uint64_t least_span_ns)
{
	uint64_t last_ns = MAX(timeline->end_ns, timeline->begin_ns + 1) - 1;
	uint64_t finest = step_from(timeline->interval_ns);
	uint64_t whole =
		MAX(step_to_fit(axis, MAX(last_ns - timeline->begin_ns, least_span_ns)), finest);

	axis->zoomed &= axis->cell_ns < whole;
	axis->cell_ns = axis->zoomed ? MAX(axis->cell_ns, finest) : whole;
	axis->cursor_ns =
		axis->moved ? MIN(MAX(axis->cursor_ns, timeline->begin_ns), last_ns) : last_ns;

	uint64_t width = MAX(axis->width, 1), cursor = axis->cursor_ns / axis->cell_ns;
	uint64_t first = axis->from_ns / axis->cell_ns, after = last_ns / axis->cell_ns + 1;

	first = MIN(MIN(first, cursor), after - MIN(after, width));
	first = MAX(first, timeline->begin_ns / axis->cell_ns);
	if (cursor >= first + width)
		first = cursor - width + 1;
	axis->from_ns = first * axis->cell_ns;
}

void time_axis_zoom(struct time_axis *axis, const struct timeline *timeline, int step)
{
	long column = time_axis_column(axis, axis->cursor_ns);

	axis->cell_ns = step > 0 ? MAX(step_below(axis->cell_ns), step_from(timeline->interval_ns))
				 : step_from(axis->cell_ns + 1);
	axis->from_ns = axis->cursor_ns - MIN(axis->cursor_ns, column * axis->cell_ns);
	axis->zoomed = true;
}

void time_axis_zoom_to(struct time_axis *axis, struct timeline_range range)
{
	uint64_t span_ns = range.to_ns - range.from_ns;

	axis->cell_ns = step_to_fit(axis, span_ns);
	axis->cursor_ns = range.from_ns;
	axis->from_ns = range.from_ns - MIN(range.from_ns, axis->cell_ns);
	axis->zoomed = axis->moved = true;
}

void time_axis_move(struct time_axis *axis, long cells)
{
	uint64_t ns = labs(cells) * axis->cell_ns;

	axis->cursor_ns =
		cells < 0 ? axis->cursor_ns - MIN(axis->cursor_ns, ns) : axis->cursor_ns + ns;
	axis->moved = true;
}

long time_axis_column(const struct time_axis *axis, uint64_t ns)
{
	return (long)(ns / axis->cell_ns) - (long)(axis->from_ns / axis->cell_ns);
}

struct timeline_range time_axis_cell(const struct time_axis *axis, long column)
{
	uint64_t from_ns = axis->from_ns + column * axis->cell_ns;

	return (struct timeline_range){ from_ns, from_ns + axis->cell_ns };
}
