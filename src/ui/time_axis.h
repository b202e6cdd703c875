/* Which time each column of the timeline stands for. A zeroed axis shows all that there is. */
#pragma once

#include "model/timeline.h"

struct time_axis {
	uint64_t from_ns, cell_ns; /* the first is a multiple of the second */
	int width;
	uint64_t cursor_ns;
	bool zoomed; /* `cell_ns` is the user's choice, and no longer fits the whole */
	bool moved;  /* so is the cursor, which otherwise stays at the end */
};

/* After the timeline or the width has changed, and after each of the calls below. */
void time_axis_settle(struct time_axis *axis, const struct timeline *timeline,
		      uint64_t least_span_ns);

/* `step` is 1 to go closer and -1 to go further. The cursor keeps its column, where it can. */
void time_axis_zoom(struct time_axis *axis, const struct timeline *timeline, int step);
void time_axis_zoom_to(struct time_axis *axis, struct timeline_range range);
void time_axis_move(struct time_axis *axis, long cells);

/* It may lie beyond either edge. */
long time_axis_column(const struct time_axis *axis, uint64_t ns);
struct timeline_range time_axis_cell(const struct time_axis *axis, long column);
