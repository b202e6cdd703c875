/*
 * A lane for each group of threads, over time. The selected range is the tree's period, so it is
 * kept in the tree's settings.
 */
#include "model/excerpt.h"
#include "model/origin.h"
#include "ui/input.h"
#include "ui/layout.h"
#include "ui/names.h"
#include "ui/screens.h"
#include "ui/tabs.h"
#include "ui/timeline_lines.h"
#include "ui/tree_view.h"
#include "util/clock.h"
#include "util/i18n.h"

enum {
	NAME_WIDTH_LEAST = 18,
	NAME_WIDTH_MOST = 34,
	LIVE_SPAN_S = 30, /* the least that is shown while samples still come */
	SCAN_CELLS = 4096,
	SCAN_CELL_MS = 500,
};

struct timeline_tab {
	struct view view;
	struct subject *subject;
	const struct timeline *timeline;
	struct time_axis axis;
	int name_width;

	bool selecting; /* from `anchor_ns` to the cursor */
	uint64_t anchor_ns;
	struct timeline_range baseline; /* the first of two ranges to compare; or empty */
};

static void settle(struct timeline_tab *tab)
{
	time_axis_settle(&tab->axis, tab->timeline,
			 tab->subject->process ? LIVE_SPAN_S * NS_PER_S : 0);
}

static size_t arrange(struct view *view)
{
	struct timeline_tab *tab = (struct timeline_tab *)view;

	tab->timeline = subject_timeline(tab->subject);
	tab->name_width =
		MIN(MIN(MAX(view->width / 5, NAME_WIDTH_LEAST), NAME_WIDTH_MOST), view->width / 2);
	tab->axis.width = MAX(view->width - tab->name_width - 1, 0);
	settle(tab);
	return tab->timeline->lanes.count;
}

static const struct timeline_lane *lane_of(struct view *view, size_t item)
{
	return &((struct timeline_tab *)view)->timeline->lanes.at[item];
}

static uint64_t id(struct view *view, size_t item)
{
	return lane_of(view, item)->id;
}

static bool matches(struct view *view, size_t item, const char *text)
{
	return view_text_matches(lane_of(view, item)->name, text);
}

static struct timeline_range cell_at(const struct timeline_tab *tab, uint64_t ns)
{
	return time_axis_cell(&tab->axis, time_axis_column(&tab->axis, ns));
}

/* Empty where there is none. */
static struct timeline_range selection(const struct timeline_tab *tab)
{
	uint64_t cursor_ns = tab->axis.cursor_ns;
	struct timeline_range range;

	if (tab->selecting)
		return (struct timeline_range){
			cell_at(tab, MIN(tab->anchor_ns, cursor_ns)).from_ns,
			cell_at(tab, MAX(tab->anchor_ns, cursor_ns)).to_ns
		};
	return subject_period(tab->subject, &range) ? range : (struct timeline_range){ 0 };
}

static bool is_empty(struct timeline_range range)
{
	return range.from_ns >= range.to_ns;
}

static bool has_cursor_within(const struct timeline_tab *tab, struct timeline_range range)
{
	struct timeline_range cell = cell_at(tab, tab->axis.cursor_ns);

	return cell.from_ns < range.to_ns && range.from_ns < cell.to_ns;
}

static struct timeline_marks marks_of(const struct timeline_tab *tab)
{
	return (struct timeline_marks){ &tab->axis, selection(tab), tab->baseline,
					tab->view.app->settings.color };
}

/* Returns the part of the line that the names have, and leaves the axis's. */
static struct pen split_line(const struct timeline_tab *tab, struct pen *line)
{
	struct pen name = pen_split(line, tab->name_width);

	pen_split(line, 1);
	return name;
}

static void draw_header(struct view *view, struct layout *layout)
{
	struct timeline_tab *tab = (struct timeline_tab *)view;
	struct timeline_marks marks = marks_of(tab);
	struct pen lines[4], names[4];

	if (!view->items)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		lines[i] = layout_line(layout);
		names[i] = split_line(tab, &lines[i]);
	}

	double peak =
		timeline_lines_spawns(&marks, tab->subject, view->app->settings.ascii, lines[1]);

	pen_format(&names[0], STYLE_DIM, _("%s a column"), words_offset(tab->axis.cell_ns).text);
	timeline_lines_ruler(&marks, tab->subject, lines[0]);
	pen_text(&names[1], STYLE_DIM, tab->subject->process ? _("spawns") : _("new threads"));
	if (peak > 0)
		pen_right(&names[1], STYLE_DIM, words_format("%s/s", words_rate(peak).text).text);
	pen_text(&names[2], STYLE_DIM, _("findings"));
	timeline_lines_findings(&marks, tab->subject, lines[2]);
	if (!is_empty(marks.selected))
		pen_text(&names[3], STYLE_BOLD | STYLE_ACCENT, words_range(marks.selected).text);
	timeline_lines_marks(&marks, lines[3]);
}

static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	struct timeline_tab *tab = (struct timeline_tab *)view;
	const struct timeline_lane *lane = lane_of(view, item);
	struct timeline_marks marks = marks_of(tab);
	struct pen name = split_line(tab, pen);
	struct words count = words_times(lane->threads);

	pen_text(&name, STYLE_PLAIN,
		 names_cut_middle(lane->name, pen_room(&name) - pen_measure(count.text)).text);
	pen_text(&name, STYLE_BOLD, count.text);
	timeline_lines_lane(&marks, tab->timeline, lane, item == view_selected(view), *pen);
}

/* What the lane did in the cursor's cell, or in the selection while the cursor is within that. */
static void draw_summary(struct view *view, size_t item, struct pen *lines)
{
	struct timeline_tab *tab = (struct timeline_tab *)view;
	const struct timeline_lane *lane = lane_of(view, item);
	struct timeline_range range = selection(tab);
	uint64_t start_ns = tab->subject->samples->profile->collected_ns;
	uint64_t counts[ACTIVITY_COUNT], total = 0;
	struct pen *pen = &lines[0];

	if (!has_cursor_within(tab, range))
		range = cell_at(tab, tab->axis.cursor_ns);
	timeline_count(tab->timeline, lane, range, counts);
	pen_text(pen, STYLE_BOLD, words_range(range).text);
	if (start_ns)
		pen_part(pen, STYLE_PLAIN, words_time(TIME_OF_DAY, start_ns + range.from_ns).text);
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		total += counts[activity];
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (counts[activity])
			pen_part(pen, words_activity_style(activity),
				 words_format("%s %.0f%%", words_activity(activity),
					      MAX(100.0 * counts[activity] / total, 1))
					 .text);

	const struct sample *sample = timeline_commonest(tab->timeline, lane, range);
	const struct frame *frame = sample ? origin_nearest(sample->stack) : NULL;

	if (frame)
		pen_part(pen, STYLE_PLAIN, names_brief(frame, pen_room(pen) - 2).text);
	timeline_lines_legend(view->app->settings.color, lines[1]);
}

static const char *when_empty(struct view *view)
{
	const struct subject *subject = ((struct timeline_tab *)view)->subject;

	if (subject->unsampled)
		return subject->unsampled;
	if (!subject->process || subject->samples->profile->total)
		return _("This profile has no time: it does not say when each sample was taken. "
			 "Those that this version of threadtop records do.");
	return subject->table->past ? _("No samples were kept for that time.")
				    : _("Waiting for the first samples...");
}

static void select_range(struct timeline_tab *tab, struct timeline_range range)
{
	struct tree_settings settings = tree_view_settings(tab->subject->tree);

	settings.from_ns = range.from_ns;
	settings.to_ns = range.to_ns;
	settings.last_ns = 0;
	tree_view_change(tab->subject->tree, &settings);
	tab->selecting = false;
}

static bool is_busy(struct timeline_cell cell)
{
	return cell.sustained && cell.activity != ACTIVITY_WAIT;
}

/*
 * The first stretch of sustained activity in the selected lane that ends after `ns`, or an empty
 * range. It is found in coarse cells, and its edges then to the sample.
 */
static struct timeline_range busy_stretch(struct timeline_tab *tab, uint64_t ns)
{
	const struct timeline *timeline = tab->timeline;
	const struct timeline_lane *lane = lane_of(&tab->view, view_selected(&tab->view));
	uint64_t span_ns = timeline->end_ns - timeline->begin_ns;
	uint64_t cell_ns = MAX(MAX(SCAN_CELL_MS * NS_PER_MS, timeline->interval_ns),
			       span_ns / (SCAN_CELLS - 1));
	size_t count = span_ns / cell_ns + 1;
	struct timeline_cell *cells = xcalloc(count, sizeof(*cells));
	struct timeline_range range = { 0 };

	timeline_cells(timeline, lane, timeline->begin_ns, cell_ns, cells, count);
	for (size_t from = 0, to = 0; from < count && range.to_ns <= ns; from = ++to) {
		while (to < count && is_busy(cells[to]))
			to++;
		if (to > from)
			range = timeline_burst(
				timeline, lane,
				(struct timeline_range){ timeline->begin_ns +
								 (from - (from > 0)) * cell_ns,
							 timeline->begin_ns + (to + 1) * cell_ns });
	}
	free(cells);
	return range.to_ns > ns ? range : (struct timeline_range){ 0 };
}

static void select_next_busy(struct timeline_tab *tab)
{
	struct timeline_range now = selection(tab);
	struct timeline_range next =
		busy_stretch(tab, has_cursor_within(tab, now) ? now.to_ns : tab->axis.cursor_ns);

	if (is_empty(next))
		next = busy_stretch(tab, 0);
	if (is_empty(next)) {
		app_say_briefly(tab->view.app, _("These threads were never busy for long."));
		return;
	}
	select_range(tab, next);
	tab->axis.cursor_ns = next.from_ns;
	tab->axis.moved = true;
}

/* The selection if the cursor is within it; else the busy stretch that it is on; else its cell. */
static struct timeline_range range_at_cursor(struct timeline_tab *tab)
{
	struct timeline_range range = selection(tab), cell = cell_at(tab, tab->axis.cursor_ns);

	if (!has_cursor_within(tab, range))
		range = busy_stretch(tab, cell.from_ns);
	return has_cursor_within(tab, range) ? range : cell;
}

bool timeline_tab_narrow(struct view *view, struct tree_settings *settings)
{
	struct timeline_tab *tab = (struct timeline_tab *)view;
	size_t item = view_selected(view);

	if (item == VIEW_NO_ITEM)
		return false;
	view_select(view, item);
	tab->axis.moved = true;
	select_range(tab, range_at_cursor(tab));
	*settings = tree_view_settings(tab->subject->tree);
	tabs_choose_threads(settings, lane_of(view, item)->tid, lane_of(view, item)->name);
	return true;
}

static void toggle_selecting(struct timeline_tab *tab)
{
	if (tab->selecting) {
		select_range(tab, selection(tab));
		return;
	}
	tab->selecting = tab->axis.moved = true;
	tab->anchor_ns = tab->axis.cursor_ns;
}

static struct profile *excerpt(const struct timeline_tab *tab, struct timeline_range range)
{
	return excerpt_of_period(
		tab->subject->samples->profile,
		&(struct tree_settings){ .from_ns = range.from_ns, .to_ns = range.to_ns });
}

static void compare(struct timeline_tab *tab)
{
	struct timeline_range old = tab->baseline, range = range_at_cursor(tab);
	struct app *app = tab->view.app;

	select_range(tab, (struct timeline_range){ 0 });
	if (is_empty(old)) {
		tab->baseline = range;
		app_say(app, _("%s is the OLD range. Select the NEW one, and press c again."),
			words_range(range).text);
		return;
	}
	tab->baseline = (struct timeline_range){ 0 };
	saved_screen_open(
		app, samples_own_both(excerpt(tab, range), excerpt(tab, old)),
		words_format(_("From %s to %s"), words_range(old).text, words_range(range).text)
			.text);
}

/* One thing at a time, the latest first. Returns whether there was any. */
static bool let_go(struct timeline_tab *tab)
{
	if (tab->selecting)
		tab->selecting = false;
	else if (!is_empty(selection(tab)))
		select_range(tab, (struct timeline_range){ 0 });
	else if (!is_empty(tab->baseline))
		tab->baseline = (struct timeline_range){ 0 };
	else
		return false;
	return true;
}

static void zoom_to_selection(struct timeline_tab *tab)
{
	if (tab->axis.zoomed)
		tab->axis.zoomed = false;
	else
		time_axis_zoom_to(&tab->axis, range_at_cursor(tab));
}

/* The arrows move the cursor; + and -, the second keys of the same actions, zoom. */
static bool steer(struct timeline_tab *tab, struct request request)
{
	struct time_axis *axis = &tab->axis;
	int step = request.action == ACTION_EXPAND || request.action == ACTION_SORT_RIGHT ? 1 : -1;
	long column = tab->view.app->pointer.x - tab->view.x - tab->name_width - 1;

	switch (request.action) {
	case ACTION_EXPAND:
	case ACTION_COLLAPSE:
		if (request.argument)
			time_axis_zoom(axis, tab->timeline, step);
		else
			time_axis_move(axis, step);
		return true;
	case ACTION_SORT_LEFT:
	case ACTION_SORT_RIGHT:
		time_axis_move(axis, (long)step * MAX(axis->width / 2, 1));
		return true;
	case ACTION_FIRST:
	case ACTION_LAST:
		axis->cursor_ns = 0;
		axis->moved = request.action == ACTION_FIRST;
		return true;
	case ACTION_ZOOM:
		zoom_to_selection(tab);
		return true;
	case ACTION_CLICK:
		if (column >= 0)
			time_axis_move(axis, column - time_axis_column(axis, axis->cursor_ns));
		return false; /* so that a second click opens it */
	default:
		return false;
	}
}

static bool act(struct view *view, struct request request)
{
	struct timeline_tab *tab = (struct timeline_tab *)view;
	bool taken = true;

	if (view_selected(view) == VIEW_NO_ITEM)
		return false;
	if (request.action == ACTION_TOGGLE)
		toggle_selecting(tab);
	else if (request.action == ACTION_HOTTEST)
		select_next_busy(tab);
	else if (request.action == ACTION_COMPARE)
		compare(tab);
	else if (request.action == ACTION_BACK)
		taken = let_go(tab);
	else
		taken = steer(tab, request);
	settle(tab);
	return taken;
}

static void hints(struct view *view, hint_vec *bar)
{
	const struct timeline_tab *tab = (struct timeline_tab *)view;

	if (!view->rows.count)
		return;
	hints_add(bar, ACTION_OPEN, _("its tree"));
	hints_add(bar, ACTION_TOGGLE, tab->selecting ? _("end here") : _("select"));
	hints_add(bar, ACTION_HOTTEST, _("next busy"));
	hints_add_key(bar, '+', _("zoom"));
	hints_add(bar, ACTION_COMPARE, _("compare"));
	hints_add_key(bar, '-', _("zoom out"));
}

static const struct legend legend[] = {
	{ NULL, N_("Timeline") },
	{ "Left Right", N_("move in time; a click does too") },
	{ "< >", N_("move by half a screen") },
	{ "Home End", N_("go to the start, or follow the end") },
	{ "+ -", N_("zoom in and out; a column shows the worst that happened within it") },
	{ "z", N_("zoom to the selection, or out to the whole") },
	{ "Space", N_("begin or end a range, which the Tree and Threads tabs then show") },
	{ "H", N_("select the next time that these threads were busy") },
	{ "Enter", N_("the tree of these threads, for the range or the busy time at the cursor") },
	{ "Esc", N_("drop the selection") },
	{ 0 },
};

struct view *timeline_tab_new(struct app *app, struct subject *subject)
{
	static const struct view_ops ops = {
		.summary_lines = 2,
		.legend = legend,
		.arrange = arrange,
		.id = id,
		.matches = matches,
		.act = act,
		.draw_header = draw_header,
		.draw_row = draw_row,
		.draw_summary = draw_summary,
		.when_empty = when_empty,
		.hints = hints,
	};
	struct timeline_tab *tab = view_new(app, &ops, sizeof(*tab));

	tab->subject = subject;
	return &tab->view;
}
