#include "ui/timeline_lines.h"

#include "util/clock.h"
#include "util/i18n.h"

enum {
	TICK_CELLS = 10,
};

/* Letters, so that they need neither colour nor Unicode: brief, then sustained. */
static const char *const letters[ACTIVITY_COUNT][2] = {
	[ACTIVITY_UNKNOWN] = { " ", " " }, [ACTIVITY_CPU] = { "c", "C" },
	[ACTIVITY_QUEUED] = { "q", "Q" },  [ACTIVITY_LOCK] = { "l", "L" },
	[ACTIVITY_IO] = { "i", "I" },	   [ACTIVITY_WAIT] = { "w", "W" },
	[ACTIVITY_STOPPED] = { "s", "S" },
};

static bool meets(struct timeline_range a, struct timeline_range b)
{
	return a.from_ns < b.to_ns && b.from_ns < a.to_ns;
}

void timeline_lines_ruler(const struct timeline_marks *marks, const struct subject *subject,
			  struct pen pen)
{
	const struct time_axis *axis = marks->axis;
	bool by_clock = subject->process && TICK_CELLS * axis->cell_ns >= NS_PER_S;
	uint64_t start_ns = by_clock ? subject->samples->profile->collected_ns : 0;

	for (int column = 0, x = pen.x, free_from = 0; column < axis->width; column++) {
		uint64_t ns = time_axis_cell(axis, column).from_ns;
		struct words label =
			start_ns ? words_time(TIME_OF_DAY, start_ns + ns) : words_offset(ns);
		int end = column + 1 + pen_measure(label.text);

		if (ns / axis->cell_ns % TICK_CELLS || column < free_from || end > axis->width)
			continue;
		pen.x = x + column;
		pen_format(&pen, STYLE_DIM, "%s%s", pen_glyph(GLYPH_SLIVER), label.text);
		free_from = end + 1;
	}
}

void timeline_lines_marks(const struct timeline_marks *marks, struct pen pen)
{
	const struct time_axis *axis = marks->axis;

	for (int column = 0; column < axis->width; column++) {
		struct timeline_range cell = time_axis_cell(axis, column);

		if (column == time_axis_column(axis, axis->cursor_ns))
			pen_text(&pen, STYLE_BOLD | STYLE_ACCENT, pen_glyph(GLYPH_DESCENDING));
		else if (meets(cell, marks->selected))
			pen_text(&pen, STYLE_BOLD | STYLE_ACCENT, "=");
		else if (meets(cell, marks->baseline))
			pen_text(&pen, STYLE_BOLD, "o");
		else
			pen_text(&pen, STYLE_DIM, pen_glyph(GLYPH_HORIZONTAL));
	}
}

/* A moment's time, from the start of the samples. */
static struct timeline_range range_of(const struct moment *moment, const struct profile *profile)
{
	uint64_t start_ns = profile->collected_ns;

	return (struct timeline_range){ moment->from_ns - MIN(moment->from_ns, start_ns),
					moment->to_ns - MIN(moment->to_ns, start_ns) };
}

/* The columns from `*first` up to the result are those that a range meets. */
static long columns_of(const struct time_axis *axis, struct timeline_range range, long *first)
{
	*first = MAX(time_axis_column(axis, range.from_ns), 0);
	if (range.from_ns >= range.to_ns)
		return 0;
	return MIN(time_axis_column(axis, range.to_ns - 1) + 1, axis->width);
}

/* A file has no counts of spawns, only the threads that lived long enough to be sampled. */
static void find_rates(const struct time_axis *axis, struct subject *subject, double *rates)
{
	long column;

	vec_each(moment, &subject->moments) {
		long end = columns_of(axis, range_of(moment, subject->samples->profile), &column);

		for (; column < end; column++)
			rates[column] = MAX(rates[column], moment->spawn_rate);
	}
	if (subject->process)
		return;
	vec_each(birth, &subject_timeline(subject)->births_ns) {
		if (columns_of(axis, (struct timeline_range){ *birth, *birth + 1 }, &column) >
		    column)
			rates[column] += (double)NS_PER_S / axis->cell_ns;
	}
}

double timeline_lines_spawns(const struct timeline_marks *marks, struct subject *subject,
			     bool ascii, struct pen pen)
{
	const struct time_axis *axis = marks->axis;
	double *rates = xcalloc(axis->width + 1, sizeof(*rates)), highest = 0;

	find_rates(axis, subject, rates);
	for (int column = 0; column < axis->width; column++)
		highest = MAX(highest, rates[column]);
	for (int column = 0; column < axis->width; column++)
		pen_text(&pen, STYLE_ACCENT,
			 rates[column] > 0 ? column_bar(rates[column], highest, ascii) : " ");
	free(rates);
	return highest;
}

static void mark_finding(const struct time_axis *axis, struct timeline_range range,
			 enum finding_id id, enum finding_id *gravest)
{
	long column;

	for (long end = columns_of(axis, range, &column); column < end; column++)
		gravest[column] = MIN(gravest[column], id);
}

/* Each stretch of one finding is a bar of marks, followed by its name where there is room. */
void timeline_lines_findings(const struct timeline_marks *marks, const struct subject *subject,
			     struct pen pen)
{
	const struct time_axis *axis = marks->axis;
	const struct profile *profile = subject->samples->profile;
	enum finding_id *gravest = xcalloc(axis->width + 1, sizeof(*gravest));
	int x = pen.x;

	for (int column = 0; column < axis->width; column++)
		gravest[column] = FINDING_COUNT;
	vec_each(moment, &subject->moments)
		mark_finding(axis, range_of(moment, profile), moment->finding, gravest);
	/* A profile knows only when a finding was first and last seen, so live moments are better.
	 */
	vec_each(entry, &profile->findings)
		if (!subject->process || subject->table->past)
			mark_finding(
				axis,
				(struct timeline_range){ entry->first_ns - (entry->first_ns > 0),
							 MAX(entry->last_ns, 1) },
				entry->finding.id, gravest);
	for (int from = 0, to = 0; from < axis->width; from = to) {
		while (to < axis->width && gravest[to] == gravest[from])
			to++;
		if (gravest[from] == FINDING_COUNT)
			continue;

		struct finding finding = { .id = gravest[from] };
		unsigned int style = words_finding_mark_style(&finding);
		const char *name = finding_name(finding.id);

		pen.x = x + from;
		pen_repeat(&pen, style, "!", to - from);
		if (to - from > pen_measure(name) + 1) {
			pen.x = x + from + 1;
			pen_text(&pen, style, name);
		} else if (pen_room(&pen) > pen_measure(name)) {
			pen_text(&pen, words_finding_style(&finding), name);
		}
	}
	free(gravest);
}

/* With colour, what is sustained is a solid bar. A long wait is common, so it stays quiet. */
static void draw_cell(struct timeline_cell cell, bool color, unsigned int flags, struct pen *pen)
{
	unsigned int style = words_activity_style(cell.activity);

	if (cell.sustained && cell.activity != ACTIVITY_WAIT)
		style |= color ? STYLE_REVERSE : STYLE_BOLD;
	pen_text(pen, style ^ flags,
		 cell.activity == ACTIVITY_IDLE ? pen_glyph(GLYPH_DOT)
						: letters[cell.activity][cell.sustained]);
}

void timeline_lines_lane(const struct timeline_marks *marks, const struct timeline *timeline,
			 const struct timeline_lane *lane, bool has_cursor, struct pen pen)
{
	const struct time_axis *axis = marks->axis;
	struct timeline_cell *cells = xcalloc(axis->width + 1, sizeof(*cells));

	timeline_cells(timeline, lane, axis->from_ns, axis->cell_ns, cells, axis->width);
	pen.base = STYLE_PLAIN;
	pen_fill(pen);
	for (int column = 0; column < axis->width; column++) {
		bool at_cursor = has_cursor && column == time_axis_column(axis, axis->cursor_ns);
		bool selected = meets(time_axis_cell(axis, column), marks->selected);

		draw_cell(cells[column], marks->color,
			  (at_cursor ? STYLE_REVERSE : 0) | (selected ? STYLE_UNDERLINE : 0), &pen);
	}
	free(cells);
}

void timeline_lines_legend(bool color, struct pen pen)
{
	for (enum activity activity = ACTIVITY_CPU; activity < ACTIVITY_COUNT; activity++) {
		draw_cell((struct timeline_cell){ activity, activity != ACTIVITY_IDLE }, color, 0,
			  &pen);
		pen_format(&pen, STYLE_DIM, " %s  ", words_activity(activity));
	}
	pen_right(&pen, STYLE_DIM, _("lower case: briefly"));
}
