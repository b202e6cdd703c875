/*
 * The threads: as they are at the latest look or, for a period and for a saved profile, as each
 * spent most of its time.
 */
#include <string.h>

#include "model/origin.h"
#include "ui/app.h"
#include "ui/grid.h"
#include "ui/names.h"
#include "ui/sampled_threads.h"
#include "ui/tabs.h"
#include "ui/wait_text.h"
#include "util/clock.h"
#include "util/i18n.h"

enum {
	THREAD_NAME,
	THREAD_TID,
	THREAD_DOING,
	THREAD_FOR,
	THREAD_CPU,
	THREAD_AGE,
	THREAD_ON,
	THREAD_IN,
	THREAD_CREATOR,
	THREAD_COLUMNS,
};

static const struct grid_column columns[THREAD_COLUMNS] = {
	{ N_("THREAD"),
	  N_("its name; like threads fold into one row, and waiters go under a holder"),
	  GRID_RISING, 20, .stretch = 3, .left = true },
	{ N_("TID"), N_("thread id"), GRID_RISING, 7, .priority = 3 },
	{ N_("DOING"), N_("its activity; sorts by interest, from a chain's root to idle threads"),
	  GRID_RISING, 7, .left = true },
	{ N_("FOR"), N_("how long it has been doing that; in a group, the longest"), GRID_FALLING,
	  4, .priority = 1 },
	{ N_("CPU%"), N_("use of one core over the last second"), GRID_FALLING, 5, .priority = 2 },
	{ N_("AGE"), N_("time since it was created"), GRID_FALLING, 4, .priority = 4 },
	{ N_("ON"), N_("what it waits for, with the holder or the peer; ? marks a probable holder"),
	  GRID_RISING, 21, .stretch = 5, .left = true },
	{ N_("IN"), N_("the innermost call of the application, and its line"), GRID_RISING, 20,
	  .stretch = 5, .left = true },
	{ N_("CREATOR"), N_("the function that asked for it, if that was seen"), GRID_RISING, 20,
	  .priority = 5, .stretch = 1, .left = true },
};

enum {
	/* Columns that the rows can do without come only once the others have this much room. */
	NAME_ROOMY = 26,
	ON_ROOMY = 32,
	IN_ROOMY = 30,
	ROOMY_FROM = 100,
};

struct threads_tab {
	struct view view;
	struct outline outline;
	struct grid grid;
	struct grid_column columns[THREAD_COLUMNS];
	struct subject *subject;

	/* The nodes point into one of these two. */
	struct wait_graph *graph;
	struct process *sampled;
	thread_node_vec nodes;
	uint64_t now_ns;
};

static int64_t time_since(const struct threads_tab *tab, uint64_t instant_ns)
{
	return instant_ns ? (int64_t)(MAX(tab->now_ns, instant_ns) - instant_ns) : -1;
}

static struct grid_value value_of(const struct threads_tab *tab, const struct thread_node *node)
{
	const char *const strings[THREAD_COLUMNS] = {
		[THREAD_NAME] = node->name,
		[THREAD_ON] =
			wait_kind_name(node->thread ? node->thread->wait.kind : node->parked->kind),
		[THREAD_IN] = node->frame ? node->frame->name : NULL,
		[THREAD_CREATOR] = node->creator ? node->creator->name : NULL,
	};
	const double numbers[THREAD_COLUMNS] = {
		[THREAD_TID] = node->thread ? node->thread->tid : -1,
		[THREAD_DOING] = thread_tree_rank(node),
		[THREAD_FOR] = time_since(tab, node->since_ns),
		[THREAD_CPU] = node->cpu_percent,
		[THREAD_AGE] = time_since(tab, node->start_ns),
	};
	int column = tab->grid.sort;

	return (struct grid_value){ columns[column].left && column != THREAD_DOING
					    ? -1
					    : numbers[column],
				    strings[column] };
}

static int order(const void *left, const void *right, void *context)
{
	const struct thread_node *a = left, *b = right;
	const struct threads_tab *tab = context;
	int first = grid_compare(&tab->grid, value_of(tab, a), value_of(tab, b));

	if (first)
		return first;
	if (thread_tree_weight(a) != thread_tree_weight(b))
		return thread_tree_weight(a) > thread_tree_weight(b) ? -1 : 1;
	if (a->thread && b->thread)
		return a->thread->tid - b->thread->tid;
	return (a->key > b->key) - (a->key < b->key);
}

static void place_columns(struct threads_tab *tab)
{
	bool roomy = tab->view.width >= ROOMY_FROM, creators = tab->grid.sort == THREAD_CREATOR;

	vec_each(node, &tab->nodes)
		creators |= node->creator != NULL;
	memcpy(tab->columns, columns, sizeof(columns));
	if (roomy) {
		tab->columns[THREAD_NAME].width = NAME_ROOMY;
		tab->columns[THREAD_ON].width = ON_ROOMY;
		tab->columns[THREAD_IN].width = IN_ROOMY;
	}
	tab->columns[THREAD_CREATOR].hidden = !creators;
	tab->columns[THREAD_AGE].hidden = tab->sampled && tab->grid.sort != THREAD_AGE;
	grid_layout(&tab->grid, tab->view.width);
}

static void release_threads(struct threads_tab *tab)
{
	if (tab->graph)
		wait_graph_free(tab->graph);
	process_free(tab->sampled);
	tab->graph = NULL;
	tab->sampled = NULL;
}

static size_t arrange(struct view *view)
{
	struct threads_tab *tab = (struct threads_tab *)view;
	const struct subject *subject = tab->subject;
	struct thread_rows rows = { &subject->members, NULL, order, tab };
	struct timeline_range range;
	bool ranged = subject_period(subject, &range);
	const struct process *sampled;
	process_vec only = { &sampled, 1, 1 };
	outline_shape shape = { 0 };

	release_threads(tab);
	if (ranged || !subject->process) {
		sampled = tab->sampled = sampled_threads(
			subject->samples->profile, ranged ? &range : NULL, subject->idle_rules);
		rows.processes = &only;
		tab->now_ns = SAMPLED_THREADS_NOW;
	} else {
		rows.graph = tab->graph = wait_graph_new(subject->table);
		tab->now_ns = subject->table->time_ns;
	}
	thread_tree_build(&rows, &tab->nodes, &shape);
	outline_set_shape(&tab->outline, &shape);
	for (size_t i = 1; i < tab->nodes.count; i++)
		if (tab->nodes.at[i].has_waiters)
			outline_suggest(&tab->outline, i);
	place_columns(tab);
	return tab->nodes.count;
}

static const struct thread_node *node_of(struct view *view, size_t item)
{
	return &((struct threads_tab *)view)->nodes.at[item];
}

static bool is_single(const struct thread_node *node)
{
	return node->thread && node->count == 1;
}

static bool matches(struct view *view, size_t item, const char *text)
{
	const struct thread_node *node = node_of(view, item);

	return item && (view_text_matches(node->name, text) ||
			(is_single(node) &&
			 view_text_matches(words_format("%d", node->thread->tid).text, text)) ||
			view_text_matches(words_activity(node->activity), text) ||
			view_text_matches(wait_text(node, VIEW_TEXT_SIZE).text, text) ||
			(node->frame && view_text_matches(node->frame->name, text)) ||
			(node->creator && view_text_matches(node->creator->name, text)));
}

static void draw_name(struct view *view, size_t item, struct pen pen)
{
	const struct thread_node *node = node_of(view, item);
	struct words tail = words_times(node->count);
	struct words name = words_format("%s", node->name);

	if (node->foreign && node->named)
		name = words_format("%s/%s", node->process->comm, node->name);
	if (is_single(node) && !node->named && !view->grid->places[THREAD_TID].width)
		tail = words_format(" %d", node->thread->tid);
	view_draw_branch(view, item, &pen);
	pen_text(&pen, node->has_waiters ? STYLE_BOLD : STYLE_PLAIN,
		 names_cut_middle(name.text, pen_room(&pen) - pen_measure(tail.text)).text);
	pen_text(&pen, node->count > 1 ? STYLE_BOLD : STYLE_DIM, tail.text);
}

static struct words age_text(int64_t ns)
{
	return words_format("%s", ns < 0 ? "-" : column_age_text(ns).text);
}

/* Unless the kernel dates a wait, it is known only from our first look at it. */
static struct words time_text(const struct threads_tab *tab, const struct thread_node *node)
{
	int64_t ns = time_since(tab, node->since_ns);
	bool dated = node->thread && node->thread->dated;

	if (tab->sampled && ns >= 0 && ns < (int64_t)NS_PER_S)
		return words_format("%.1fs", (double)ns / NS_PER_S);
	if (!tab->sampled && activity_is_runnable(node->activity))
		return (struct words){ "" };
	if (ns < (int64_t)NS_PER_S)
		return words_format("%s", ns >= 0 && dated ? "<1s" : "-");
	return words_format("%s%s", dated ? "" : ">", age_text(ns).text);
}

static void draw_frame(const struct frame *frame, bool stress, struct pen pen)
{
	if (frame)
		pen_text(&pen, stress && origin_is_application(frame) ? STYLE_BOLD : STYLE_PLAIN,
			 names_brief(frame, pen_room(&pen)).text);
	else
		pen_text(&pen, STYLE_DIM, "-");
}

static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	const struct threads_tab *tab = (struct threads_tab *)view;
	const struct thread_node *node = node_of(view, item);
	const struct grid *grid = view->grid;
	bool idle = node->activity == ACTIVITY_IDLE;
	struct words cpu = node->cpu_percent < 0 ? words_format("-")
						 : words_format("%.*f", node->cpu_percent < 999,
								node->cpu_percent);

	if (idle)
		pen->base |= STYLE_DIM;
	draw_name(view, item, grid_pen(grid, pen, THREAD_NAME));
	if (is_single(node))
		grid_format(grid, pen, THREAD_TID, STYLE_PLAIN, "%d", node->thread->tid);
	grid_text(grid, pen, THREAD_DOING, words_activity_style(node->activity),
		  words_activity(node->activity));
	grid_text(grid, pen, THREAD_FOR, STYLE_PLAIN, time_text(tab, node).text);
	grid_text(grid, pen, THREAD_CPU, STYLE_PLAIN, cpu.text);
	grid_text(grid, pen, THREAD_AGE, STYLE_PLAIN,
		  age_text(time_since(tab, node->start_ns)).text);
	if (!activity_is_runnable(node->activity))
		grid_text(grid, pen, THREAD_ON, STYLE_PLAIN,
			  wait_text(node, grid->places[THREAD_ON].width).text);
	else if (!grid->places[THREAD_CPU].width && node->cpu_percent >= 0)
		grid_format(grid, pen, THREAD_ON, STYLE_PLAIN, _("%.0f%% of a core"),
			    node->cpu_percent);
	if (!idle || (node->frame && origin_is_application(node->frame)))
		draw_frame(node->frame, !idle, grid_pen(grid, pen, THREAD_IN));
	draw_frame(node->creator, false, grid_pen(grid, pen, THREAD_CREATOR));
}

static void draw_caption(struct view *view, struct pen *headings)
{
	struct threads_tab *tab = (struct threads_tab *)view;
	struct timeline_range range;

	if (subject_period(tab->subject, &range))
		pen_right(headings, STYLE_ACCENT, words_range(range).text);
}

static void describe_state(const struct thread_node *node, struct pen *pen)
{
	size_t behind = node->link ? node->link->behind : 0;

	pen_text(pen, STYLE_BOLD, node->name);
	if (is_single(node))
		pen_part(pen, STYLE_PLAIN, words_format(_("thread %d"), node->thread->tid).text);
	else if (node->thread)
		pen_part(pen, STYLE_PLAIN, words_threads(node->count).text);
	else
		pen_part(pen, STYLE_PLAIN, _("parked, on no thread"));
	if (is_single(node) && behind)
		pen_part(pen, STYLE_BOLD,
			 words_format(P_("%zu waits behind it", "%zu wait behind it", behind),
				      behind)
				 .text);
	if (is_single(node) && node->thread->state == 'D')
		pen_part(pen, STYLE_BAD, _("state D"));
	pen_part(pen, STYLE_ACCENT, is_single(node) ? node->thread->note : NULL);
	pen_part(pen, STYLE_ACCENT, wait_text(node, pen_room(pen) - 2).text);
}

static void draw_summary(struct view *view, size_t item, struct pen *lines)
{
	const struct thread_node *node = node_of(view, item);
	const struct frame *callee = origin_callee(node->stack);
	struct pen *pen = &lines[1];

	describe_state(node, &lines[0]);
	if (node->frame)
		words_draw_frame(pen, STYLE_PLAIN, node->frame);
	if (callee && pen_room(pen) > 8) {
		pen_format(pen, STYLE_DIM, " %s ", pen_glyph(GLYPH_TO));
		pen_text(pen, STYLE_PLAIN, names_shorten(callee->name, pen_room(pen)).text);
	}
	if (node->creator)
		pen_part(pen, STYLE_DIM,
			 words_format(_("created in %s"), words_frame(node->creator).text).text);
}

static const char *when_empty(struct view *view)
{
	const struct threads_tab *tab = (struct threads_tab *)view;
	const struct subject *subject = tab->subject;

	if (!subject->process)
		return _("This profile does not tell its threads apart.");
	if (tab->sampled)
		return _("No thread was sampled in that period.");
	if (subject->table->past)
		return _("Its threads were not kept for that time.");
	if (!subject->process->alive)
		return _("That process has ended.");
	return subject->unsampled ? subject->unsampled : _("Waiting for the first samples...");
}

static bool selects_tree(struct view *view)
{
	size_t item = view_selected(view);
	const struct thread_node *node = item == VIEW_NO_ITEM ? NULL : node_of(view, item);

	/* Nothing but a name can pick several threads out of the samples. */
	return node && node->thread && !node->foreign && (node->count == 1 || node->named);
}

bool threads_tab_narrow(struct view *view, struct tree_settings *settings)
{
	if (!selects_tree(view))
		return false;

	const struct thread_node *node = node_of(view, view_selected(view));

	view_select(view, view_selected(view));
	tabs_choose_threads(settings, is_single(node) ? node->thread->tid : 0, node->name);
	return true;
}

/* Enter is the screen's, which shows the tree. A click on a thread waits for a second one. */
static bool leaves(struct view *view, enum action action)
{
	size_t item = view_selected(view);

	if (action == ACTION_CLICK)
		return item != VIEW_NO_ITEM && is_single(node_of(view, item));
	return action == ACTION_OPEN && selects_tree(view);
}

static void hints(struct view *view, hint_vec *bar)
{
	if (selects_tree(view))
		hints_add(bar, ACTION_OPEN, _("its tree"));
	hints_add(bar, ACTION_EXPAND, _("expand"));
	hints_add(bar, ACTION_SORT, _("sort"));
	hints_add(bar, ACTION_SEARCH, _("search"));
}

static void close_tab(struct view *view)
{
	release_threads((struct threads_tab *)view);
	vec_free(&((struct threads_tab *)view)->nodes);
}

static const struct view_ops ops = {
	.summary_lines = 2,
	.regroups = true,
	.arrange = arrange,
	.matches = matches,
	.leaves = leaves,
	.close = close_tab,
	.draw_caption = draw_caption,
	.draw_row = draw_row,
	.draw_summary = draw_summary,
	.when_empty = when_empty,
	.hints = hints,
};

struct view *threads_tab_new(struct app *app, struct subject *subject)
{
	struct threads_tab *tab = view_new(app, &ops, sizeof(*tab));

	tab->subject = subject;
	memcpy(tab->columns, columns, sizeof(columns));
	tab->grid = (struct grid){ tab->columns, THREAD_COLUMNS, .sort = THREAD_DOING };
	tab->view.grid = &tab->grid;
	tab->view.outline = &tab->outline;
	return &tab->view;
}
