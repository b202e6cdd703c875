/* The sites that create threads, and under each the calls that led there. */
#include <inttypes.h>
#include <string.h>

#include "ui/app.h"
#include "ui/grid.h"
#include "ui/site_tree.h"
#include "ui/tabs.h"
#include "ui/words.h"
#include "util/i18n.h"
#include "util/units.h"

enum {
	SITE_NAME,
	SITE_THREAD,
	SITE_RATE,
	SITE_TOTAL,
	SITE_FAIL,
	SITE_P50,
	SITE_P99,
	SITE_LIFE,
	SITE_ALIVE,
	SITE_STACK,
	SITE_COLUMNS,
};

enum {
	CALLERS_SHOWN = 8, /* under the first site, until the user decides */
};

static const struct grid_column columns[SITE_COLUMNS] = {
	{ N_("START FUNCTION, CALLERS"), N_("what the threads run; beneath it, who asked for them"),
	  GRID_RISING, 38, .stretch = 6, .left = true },
	{ N_("THREAD"), N_("the name that the threads take"), GRID_RISING, 15, .priority = 8,
	  .stretch = 1, .left = true },
	{ N_("SPAWN/s"), N_("threads created a second"), GRID_FALLING, 7, .priority = 1 },
	{ N_("TOTAL"), N_("threads created since watching began"), GRID_FALLING, 8, .priority = 2 },
	{ N_("FAIL"), N_("creations that failed"), GRID_FALLING, 5, .priority = 7 },
	{ N_("P50"), N_("median time to create a thread"), GRID_FALLING, 5, .priority = 3 },
	{ N_("P99"),
	  /* xgettext:no-c-format */
	  N_("time that 99% of creations stay within"), GRID_FALLING, 5, .priority = 9 },
	{ N_("LIFE"), N_("median lifetime of the threads that ended"), GRID_FALLING, 5,
	  .priority = 5 },
	{ N_("ALIVE"), N_("threads that still live"), GRID_FALLING, 5, .priority = 4 },
	{ N_("STACK"), N_("size of each thread's stack"), GRID_FALLING, 5, .priority = 6 },
};

struct spawns_tab {
	struct view view;
	struct outline outline;
	struct grid grid;
	const struct subject *subject;
	site_node_vec nodes;
};

static struct grid_value value_of(const struct site_node *node, int column)
{
	const double numbers[] = {
		[SITE_RATE] = node->rate,	  [SITE_TOTAL] = node->total.spawned,
		[SITE_FAIL] = node->total.failed, [SITE_P50] = node->latency_p50,
		[SITE_P99] = node->latency_p99,	  [SITE_LIFE] = node->lifetime_p50,
		[SITE_ALIVE] = node->alive,	  [SITE_STACK] = node->largest->stack_size,
	};

	if (column == SITE_THREAD)
		return (struct grid_value){ -1, node->largest->thread_name };
	if (column == SITE_NAME)
		return (struct grid_value){ -1, node->frame ? node->frame->name : NULL };
	return (struct grid_value){ .number = numbers[column] };
}

static int order(const struct site_node *a, const struct site_node *b, void *context)
{
	const struct grid *grid = context;

	return grid_compare(grid, value_of(a, grid->sort), value_of(b, grid->sort));
}

/* Every site shows the line that asks for its threads, and the first a few calls more. */
static void suggest_folds(struct spawns_tab *tab)
{
	const struct outline_node *nodes = tab->outline.nodes.at;

	for (size_t i = 1; i < tab->nodes.count; i += 1 + nodes[i].descendants)
		outline_suggest(&tab->outline, i);
	for (size_t i = 1; !tab->view.moved && i < CALLERS_SHOWN + 1 && nodes[i - 1].descendants;
	     i++)
		outline_suggest(&tab->outline, i);
}

static size_t arrange(struct view *view)
{
	struct spawns_tab *tab = (struct spawns_tab *)view;
	outline_shape shape = { 0 };

	grid_layout(&tab->grid, view->width);
	site_tree_build(tab->subject->process, order, &tab->grid, &tab->nodes, &shape);
	outline_set_shape(&tab->outline, &shape);
	suggest_folds(tab);
	return tab->nodes.count;
}

static const struct site_node *node_of(struct view *view, size_t item)
{
	return &((struct spawns_tab *)view)->nodes.at[item];
}

static struct words name_of(const struct site_node *node)
{
	return node->frame ? words_frame(node->frame)
			   : words_format("%s", _("(start function unknown)"));
}

static bool matches(struct view *view, size_t item, const char *text)
{
	const struct site_node *node = node_of(view, item);

	return item && (view_text_matches(name_of(node).text, text) ||
			(node->top && view_text_matches(node->largest->thread_name, text)));
}

/* NULL where the threads only keep their process's name. */
static const char *own_name(struct view *view, const struct site_node *node)
{
	const char *name = node->largest->thread_name;

	return name && strcmp(name, ((struct spawns_tab *)view)->subject->process->comm) != 0
		       ? name
		       : NULL;
}

static void draw_figures(struct view *view, const struct site_node *node, const struct pen *pen)
{
	const struct table *table = ((struct spawns_tab *)view)->subject->table;
	const struct settings *settings = &view->app->settings;
	const char *about = node->estimated ? "~" : "";
	const struct grid *grid = view->grid;

	grid_format(grid, pen, SITE_RATE, STYLE_PLAIN, "%s%s", node->rate > 0 ? about : "",
		    words_rate(table->refreshes ? node->rate : -1).text);
	grid_format(grid, pen, SITE_TOTAL, STYLE_PLAIN, "%s%" PRIu64, about, node->total.spawned);
	if (node->total.failed || node->total.timed)
		grid_format(grid, pen, SITE_FAIL, node->total.failed ? STYLE_BAD : STYLE_PLAIN,
			    "%s%" PRIu64, node->total.failed ? about : "", node->total.failed);
	else
		grid_text(grid, pen, SITE_FAIL, STYLE_PLAIN, "-");
	grid_text(grid, pen, SITE_P50, column_latency_tone(node->latency_p50, settings),
		  units_duration(node->latency_p50).text);
	grid_text(grid, pen, SITE_P99, column_latency_tone(node->latency_p99, settings),
		  units_duration(node->latency_p99).text);
	grid_text(grid, pen, SITE_LIFE, STYLE_PLAIN, units_duration(node->lifetime_p50).text);
	grid_format(grid, pen, SITE_ALIVE, STYLE_PLAIN, "%s%" PRIu64, node->alive ? about : "",
		    node->alive);
	grid_text(grid, pen, SITE_STACK, STYLE_PLAIN, units_bytes(node->largest->stack_size).text);
	grid_text(grid, pen, SITE_THREAD, STYLE_PLAIN,
		  node->largest->thread_name ? node->largest->thread_name : "-");
}

/* A caller has figures only where they differ from those above it; else its name has the line. */
static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	const struct outline_node *nodes = view->outline->nodes.at;
	const struct site_node *node = node_of(view, item);
	const struct site_node *above = node_of(view, nodes[item].parent);
	struct pen name = grid_pen(view->grid, pen, SITE_NAME);

	view_draw_branch(view, item, &name);
	if (node->top || memcmp(&node->total, &above->total, sizeof(node->total)) != 0)
		draw_figures(view, node, pen);
	else
		name.end = pen->end;
	if (node->top && node->total.failed && !view->grid->places[SITE_FAIL].width)
		pen_right(
			&name, STYLE_BAD,
			words_format(_("%s failed"), units_grouped(node->total.failed).text).text);
	if (node->frame)
		words_draw_frame(&name, node->top ? STYLE_BOLD : STYLE_PLAIN, node->frame);
	else
		pen_text(&name, STYLE_DIM, name_of(node).text);
	if (node->top && own_name(view, node) && !view->grid->places[SITE_THREAD].width)
		pen_part(&name, STYLE_ACCENT, pen_room(&name) > 4 ? own_name(view, node) : NULL);
}

static void draw_summary(struct view *view, size_t item, struct pen *lines)
{
	const struct site_node *node = node_of(view, item);
	const struct process *process = ((struct spawns_tab *)view)->subject->process;
	const struct tally *total = &node->total;

	pen_text(&lines[0], STYLE_BOLD, name_of(node).text);
	if (node->top && node->origin.caller && node->origin.caller != node->frame)
		pen_part(&lines[0], STYLE_PLAIN,
			 words_format(_("from %s"), words_frame(node->origin.caller).text).text);
	if (total->failed)
		pen_part(&lines[1], STYLE_BAD,
			 words_format(_("%s failed: %s"), units_grouped(total->failed).text,
				      strerror(node->error))
				 .text);
	if (own_name(view, node))
		pen_part(&lines[1], STYLE_PLAIN,
			 words_format(_("named %s"), own_name(view, node)).text);
	if (total->spawned && process->total.spawned)
		pen_part(&lines[1], STYLE_PLAIN,
			 words_format(_("%.0f%% of spawns"),
				      100.0 * total->spawned / process->total.spawned)
				 .text);
	if (total->exited)
		pen_part(&lines[1], STYLE_PLAIN,
			 words_format(_("%.0f%% short-lived"),
				      100.0 * total->short_lived / total->exited)
				 .text);
	if (node->latency_p99 >= 0)
		pen_part(&lines[1], STYLE_PLAIN,
			 words_format("%s %s", _("P99"), units_duration(node->latency_p99).text)
				 .text);
	pen_part(&lines[1], STYLE_DIM, node->estimated ? _("~ estimated") : NULL);
}

static const char *when_empty(struct view *view)
{
	const struct subject *subject = ((struct spawns_tab *)view)->subject;

	if (subject->table->without_bpf)
		return _("Seeing where threads are created needs BPF; threadtop check says how to "
			 "get it.");
	if (!subject->process->total.spawned)
		return _("No thread has been created since watching began.");
	return _("Threads were created, but it is not known from where.");
}

static void hints(struct view *view UNUSED, hint_vec *bar)
{
	hints_add(bar, ACTION_EXPAND, _("expand"));
	hints_add(bar, ACTION_COLLAPSE, _("collapse"));
	hints_add(bar, ACTION_SORT, _("sort"));
	hints_add(bar, ACTION_SEARCH, _("search"));
}

static void close_tab(struct view *view)
{
	vec_free(&((struct spawns_tab *)view)->nodes);
}

static const struct view_ops ops = {
	.summary_lines = 2,
	.arrange = arrange,
	.matches = matches,
	.close = close_tab,
	.draw_row = draw_row,
	.draw_summary = draw_summary,
	.when_empty = when_empty,
	.hints = hints,
};

struct view *spawns_tab_new(struct app *app, const struct subject *subject)
{
	struct spawns_tab *tab = view_new(app, &ops, sizeof(*tab));

	tab->subject = subject;
	tab->grid = (struct grid){ columns, SITE_COLUMNS, .sort = SITE_TOTAL };
	tab->view.grid = &tab->grid;
	tab->view.outline = &tab->outline;
	return &tab->view;
}
