/* The live threads, with like ones folded into one row. */
#include <string.h>

#include "ui/grid.h"
#include "ui/screens.h"
#include "ui/thread_tree.h"
#include "ui/words.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/units.h"

enum {
	THREAD_NAME,
	THREAD_TID,
	THREAD_STATE,
	THREAD_WAIT,
	THREAD_CPU,
	THREAD_AGE,
	THREAD_CREATOR,
	THREAD_TOP,
	THREAD_COLUMNS,
};

enum {
	WAIT_ON_ROOM_LEAST = 12,
};

static const struct grid_column columns[THREAD_COLUMNS] = {
	{ N_("THREAD"), N_("its name; like threads fold into one row"), GRID_RISING, 24,
	  .stretch = 2, .left = true },
	{ N_("TID"), N_("thread id"), GRID_RISING, 7, .priority = 6 },
	{ N_("S"), N_("state: R runs, S sleeps, D waits for a device, T is stopped"), GRID_RISING,
	  1, .priority = 3, .left = true },
	{ N_("WAITS IN"), N_("the system call or the runtime's lock"), GRID_RISING, 10,
	  .priority = 2, .stretch = 4, .left = true },
	{ N_("CPU%"), N_("use of one core over the last refresh"), GRID_FALLING, 5, .priority = 1 },
	{ N_("AGE"), N_("time since it was created"), GRID_FALLING, 5, .priority = 4 },
	{ N_("CREATOR"), N_("the function that asked for it, if that was seen"), GRID_RISING, 12,
	  .priority = 5, .stretch = 2, .left = true },
	{ N_("TOP FRAME"), N_("the innermost call of the application"), GRID_RISING, 16,
	  .stretch = 3, .left = true },
};

struct threads_tab {
	struct view view;
	struct outline outline;
	struct grid grid;
	const struct subject *subject;
	thread_node_vec nodes;
	struct thread_queue queue;
};

static int64_t age_of(const struct threads_tab *tab, const struct thread_node *node)
{
	uint64_t now = MAX(tab->subject->table->time_ns, node->start_ns);

	return node->start_ns ? (int64_t)(now - node->start_ns) : -1;
}

static struct grid_value value_of(const struct threads_tab *tab, const struct thread_node *node)
{
	const char *const strings[THREAD_COLUMNS] = {
		[THREAD_NAME] = node->name,
		[THREAD_WAIT] = node->thread->wait.call,
		[THREAD_CREATOR] = node->creator ? node->creator->name : NULL,
		[THREAD_TOP] = node->top ? node->top->name : NULL,
	};

	switch (tab->grid.sort) {
	case THREAD_TID:
		return (struct grid_value){ .number = node->thread->tid };
	case THREAD_STATE:
		return (struct grid_value){ .number = node->thread->state };
	case THREAD_CPU:
		return (struct grid_value){ .number = node->cpu_percent };
	case THREAD_AGE:
		return (struct grid_value){ .number = age_of(tab, node) };
	default:
		return (struct grid_value){ -1, strings[tab->grid.sort] };
	}
}

static int order(const void *left, const void *right, void *context)
{
	const struct thread_node *a = left, *b = right;
	const struct threads_tab *tab = context;
	int first = grid_compare(&tab->grid, value_of(tab, a), value_of(tab, b));

	if (!first && a->count != b->count)
		return a->count > b->count ? -1 : 1;
	return first ? first : a->thread->tid - b->thread->tid;
}

static size_t arrange(struct view *view)
{
	struct threads_tab *tab = (struct threads_tab *)view;
	const struct subject *subject = tab->subject;
	const struct thread_list *threads =
		subject->process->alive ? subject->process->thread_list : NULL;
	struct thread_rows list = { threads ? threads->threads.at : NULL,
				    threads ? threads->threads.count : 0, subject->process->comm,
				    order, tab };
	outline_shape shape = { 0 };

	grid_layout(&tab->grid, view->width);
	thread_tree_build(&list, &tab->nodes, &shape);
	tab->queue = thread_tree_longest_queue(&list);
	outline_set_shape(&tab->outline, &shape);
	return tab->nodes.count;
}

static const struct thread_node *node_of(struct view *view, size_t item)
{
	return &((struct threads_tab *)view)->nodes.at[item];
}

static bool matches(struct view *view, size_t item, const char *text)
{
	const struct thread_node *node = node_of(view, item);

	if (!item || view_text_matches(node->name, text))
		return item;
	return node->count == 1 &&
	       (view_text_matches(words_format("%d", node->thread->tid).text, text) ||
		view_text_matches(node->thread->wait.call, text) ||
		view_text_matches(node->thread->wait.object, text) ||
		(node->top && view_text_matches(node->top->name, text)) ||
		(node->creator && view_text_matches(node->creator->name, text)));
}

static void draw_name(struct view *view, size_t item, struct pen pen)
{
	const struct thread_node *node = node_of(view, item);
	struct words count = { "" };

	if (node->count > 1)
		count = words_format(" %s%zu", pen_glyph(GLYPH_TIMES), node->count);
	else if (!node->named && !view->grid->places[THREAD_TID].width)
		count = words_format(" %d", node->thread->tid);
	view_draw_branch(view, item, &pen);
	pen_cell(&pen, MIN(pen_measure(node->name), pen_room(&pen) - pen_measure(count.text)),
		 STYLE_PLAIN, node->name);
	pen_text(&pen, node->count > 1 ? STYLE_BOLD : STYLE_DIM, count.text);
}

static void draw_wait(const struct thread_node *node, struct pen pen)
{
	pen_text(&pen, STYLE_PLAIN, node->thread->wait.call ? node->thread->wait.call : "-");
	if (node->wait_on && pen_room(&pen) >= WAIT_ON_ROOM_LEAST)
		pen_format(&pen, STYLE_DIM, " %s", node->wait_on);
}

static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	const struct thread_node *node = node_of(view, item);
	const struct thread *thread = node->thread;
	const struct grid *grid = view->grid;
	bool runs = thread->state == 'R';

	draw_name(view, item, grid_pen(grid, pen, THREAD_NAME));
	if (node->count == 1)
		grid_format(grid, pen, THREAD_TID, STYLE_PLAIN, "%d", thread->tid);
	grid_format(grid, pen, THREAD_STATE,
		    runs ? STYLE_GOOD : (thread->state == 'S' ? STYLE_PLAIN : STYLE_BAD), "%c",
		    thread->state);
	if (!runs)
		draw_wait(node, grid_pen(grid, pen, THREAD_WAIT));
	if (node->cpu_percent < 0)
		grid_text(grid, pen, THREAD_CPU, STYLE_PLAIN, "-");
	else
		grid_format(grid, pen, THREAD_CPU, STYLE_PLAIN, "%.*f", node->cpu_percent < 999,
			    node->cpu_percent);
	grid_text(grid, pen, THREAD_AGE, STYLE_PLAIN,
		  units_duration(age_of((struct threads_tab *)view, node)).text);
	grid_text(grid, pen, THREAD_CREATOR, STYLE_PLAIN,
		  node->creator ? node->creator->name : "-");
	grid_text(grid, pen, THREAD_TOP, STYLE_PLAIN, node->top ? node->top->name : "-");
}

static void describe_state(const struct thread_node *node, struct pen *pen)
{
	const struct thread *thread = node->thread;

	if (node->count == 1) {
		pen_part(pen, STYLE_PLAIN, words_format(_("thread %d"), thread->tid).text);
		pen_part(pen, STYLE_ACCENT, thread->note);
	} else {
		pen_part(pen, STYLE_PLAIN, words_threads(node->count).text);
		if (node->running)
			pen_part(pen, STYLE_PLAIN,
				 words_format(_("%zu running"), node->running).text);
	}
	if (thread->wait.call && node->alike == node->count)
		pen_part(pen, STYLE_PLAIN,
			 words_format(_("waiting in %s"), thread->wait.call).text);
	else if (thread->wait.call)
		pen_part(pen, STYLE_PLAIN,
			 words_format(_("%zu waiting here in %s"), node->alike, thread->wait.call)
				 .text);
	pen_part(pen, STYLE_ACCENT, node->wait_on);
}

static void draw_summary(struct view *view, size_t item, struct pen *lines)
{
	const struct thread_node *node = node_of(view, item);

	pen_text(&lines[0], STYLE_BOLD, node->name);
	describe_state(node, &lines[0]);
	if (node->top)
		pen_format(&lines[1], STYLE_PLAIN, _("in %s"), words_frame(node->top).text);
	if (node->creator)
		pen_part(&lines[1], STYLE_PLAIN,
			 words_format(_("created by %d in %s"), node->thread->creator,
				      words_frame(node->creator).text)
				 .text);
	else if (node->thread->creator)
		pen_part(&lines[1], STYLE_PLAIN,
			 words_format(_("created by %d"), node->thread->creator).text);
}

/* The waiters may be folded away, or spread over several rows, and a column is too narrow. */
static void notes(struct view *view, note_vec *list)
{
	view_refresh(view);

	const struct thread_queue *queue = &((struct threads_tab *)view)->queue;

	if (queue->count > 1)
		notes_add(list, STYLE_BOLD, "%s %s %s", words_threads(queue->count).text,
			  words_format(_("waiting in %s"), queue->waiter->wait.call).text,
			  queue->waiter->wait.object);
}

static const char *when_empty(struct view *view)
{
	const struct subject *subject = ((struct threads_tab *)view)->subject;

	if (!subject->process->alive)
		return _("That process has ended.");
	return subject->unsampled ? subject->unsampled : _("Waiting for the first samples...");
}

/* Nothing but a name can pick several threads out of the samples. */
static bool has_tree(const struct thread_node *node)
{
	return node->count == 1 || node->named;
}

/* Matches the names that fold into this one. */
static const char *pattern_of(const char *name)
{
	char *pattern = xmalloc(strlen(name) * strlen("[0-9#]+") + sizeof("^$"));
	char *end = stpcpy(pattern, "^");

	for (; *name; name++) {
		if (strchr("\\^$.[]|()*+?{}", *name))
			*end++ = '\\';
		end = *name == '#' ? stpcpy(end, "[0-9#]+") : mempcpy(end, name, 1);
	}
	stpcpy(end, "$");

	const char *kept = intern(pattern);

	free(pattern);
	return kept;
}

bool threads_tab_narrow(struct view *view, struct tree_settings *settings)
{
	size_t item = view_selected(view);

	if (item == VIEW_NO_ITEM || !has_tree(node_of(view, item)))
		return false;

	const struct thread_node *node = node_of(view, item);

	view_select(view, item);
	settings->tid = node->count == 1 ? node->thread->tid : 0;
	settings->thread = node->count == 1 ? NULL : pattern_of(node->name);
	return true;
}

static bool selects_tree(struct view *view)
{
	return view_selected(view) != VIEW_NO_ITEM && has_tree(node_of(view, view_selected(view)));
}

/* Enter is the screen's, which shows the tree. A click on a thread waits for a second one. */
static bool leaves(struct view *view, enum action action)
{
	size_t item = view_selected(view);

	if (action == ACTION_CLICK)
		return item != VIEW_NO_ITEM && node_of(view, item)->count == 1;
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
	vec_free(&((struct threads_tab *)view)->nodes);
}

static const struct view_ops ops = {
	.summary_lines = 2,
	.arrange = arrange,
	.matches = matches,
	.leaves = leaves,
	.close = close_tab,
	.draw_row = draw_row,
	.draw_summary = draw_summary,
	.when_empty = when_empty,
	.notes = notes,
	.hints = hints,
};

struct view *threads_tab_new(struct app *app, const struct subject *subject)
{
	struct threads_tab *tab = view_new(app, &ops, sizeof(*tab));

	tab->subject = subject;
	tab->grid = (struct grid){ columns, THREAD_COLUMNS, .sort = THREAD_CPU };
	tab->view.grid = &tab->grid;
	tab->view.outline = &tab->outline;
	return &tab->view;
}
