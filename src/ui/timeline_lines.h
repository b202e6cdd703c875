/* The lines of the Timeline tab. Each is drawn with a pen whose room is the axis's columns. */
#pragma once

#include "ui/subject.h"
#include "ui/time_axis.h"
#include "ui/words.h"

/* What is marked on every line. A range that is not there is empty. */
struct timeline_marks {
	const struct time_axis *axis;
	struct timeline_range selected, baseline;
	bool color;
};

/* The time of day for a live process, and the time from the start for a saved profile. */
void timeline_lines_ruler(const struct timeline_marks *marks, const struct subject *subject,
			  struct pen pen);
/* The cursor and the ranges. */
void timeline_lines_marks(const struct timeline_marks *marks, struct pen pen);
/* As bars, scaled to the highest. Returns that one's rate. */
double timeline_lines_spawns(const struct timeline_marks *marks, struct subject *subject,
			     bool ascii, struct pen pen);
void timeline_lines_findings(const struct timeline_marks *marks, const struct subject *subject,
			     struct pen pen);
void timeline_lines_lane(const struct timeline_marks *marks, const struct timeline *timeline,
			 const struct timeline_lane *lane, bool has_cursor, struct pen pen);
void timeline_lines_legend(bool color, struct pen pen);
