#include "ui/tree_view.h"

#include <inttypes.h>
#include <string.h>

#include "model/note.h"
#include "ui/app.h"
#include "ui/built_tree.h"
#include "ui/grid.h"
#include "ui/words.h"
#include "util/i18n.h"
#include "util/units.h"

enum {
	TREE_MARK,
	TREE_TOTAL,
	TREE_SELF,
	TREE_RUN,
	TREE_SAMPLES,
	TREE_NAME,
	TREE_COLUMNS
};
enum {
	DIFF_CHANGE = TREE_TOTAL,
	DIFF_OLD,
	DIFF_NEW
};

/* Without colour, heat needs a column of its own. */
static const struct grid_column tree_columns[TREE_COLUMNS] = {
	{ "", .width = 2 },
	{ N_("TOTAL"), N_("share of the samples that hold this call path"), .width = 6 },
	{ N_("SELF"), N_("share of the samples that end in this very call"), .width = 6,
	  .priority = 2 },
	{ N_("RUN"), N_("of the node's samples, those that were running and not waiting"),
	  .width = 5, .priority = 1 },
	{ N_("SAMPLES"), N_("how many samples hold this call path"), .width = 8, .priority = 3 },
	{ "", .width = 36, .stretch = 1, .left = true },
};

static const struct grid_column diff_columns[TREE_COLUMNS] = {
	{ "", .width = 2 },
	{ N_("CHANGE"), N_("percentage points by which this call path has grown"), .width = 6 },
	{ N_("OLD"), N_("its share of the older profile"), .width = 6, .priority = 2 },
	{ N_("NEW"), N_("its share of the newer profile"), .width = 6, .priority = 1 },
	{ N_("SAMPLES"), N_("how many samples hold this call path"), .width = 8, .priority = 3 },
	{ "", .width = 36, .stretch = 1, .left = true },
};

enum verdict {
	VERDICT_UNTRIED,
	VERDICT_NO,
	VERDICT_YES
};

struct tree_view {
	struct view view;
	struct outline outline;
	struct grid grid;
	struct grid_column columns[TREE_COLUMNS];
	struct samples *samples;
	const char *const *absence;

	struct tree_settings settings;
	struct words selection;	  /* the settings of `shown`, in words */
	struct built_tree shown;  /* its shape has gone to the outline */
	struct built_tree ready;  /* built, and not yet shown */
	uint64_t built_version;	  /* of the samples; 0 when the settings have changed since */
	uint64_t hottest_id;	  /* where the path ends that was opened unasked */
	bool building, resettled; /* the second: the tree to come is the first with new settings */

	uint8_t *verdicts; /* on the text searched for, for each name of `shown` */
};

struct build_job {
	struct job job;
	struct samples *samples;
	struct tree_settings settings;
	struct built_tree result;
};

static void run_build(struct job *job)
{
	struct build_job *build = (struct build_job *)job;

	built_tree_make(&build->result, build->samples, &build->settings);
}

static void finish_build(struct job *job)
{
	struct build_job *build = (struct build_job *)job;
	struct tree_view *tree = job->owner;

	if (tree) {
		tree->ready = build->result;
		tree->building = false;
		tree->view.stale = tree->view.app->dirty = true;
	} else {
		built_tree_free(&build->result);
	}
	samples_release(build->samples);
	free(build);
}

static void start_build(struct tree_view *tree)
{
	struct build_job *build = xmalloc(sizeof(*build));

	*build = (struct build_job){ { .run = run_build, .finish = finish_build, .owner = tree },
				     .samples = samples_hold(tree->samples),
				     .settings = tree->settings };
	tree->building = true;
	tree->built_version = tree->samples->version;
	worker_submit(tree->view.app->worker, &build->job, samples_are_few(tree->samples));
}

static struct words describe_selection(const struct tree *tree)
{
	static const char *const states[TREE_STATE_COUNT] = {
		[TREE_STATE_ALL] = N_("all threads, running or waiting"),
		[TREE_STATE_RUNNING] = N_("running threads only"),
		[TREE_STATE_WAITING] = N_("waiting threads only"),
	};
	struct tree_settings rest = tree->settings;

	rest.state = TREE_STATE_ALL;
	rest.tid = 0;

	char *flags = tree_settings_describe(&rest);
	bool plain = tree->settings.state == TREE_STATE_ALL;
	bool implied = plain && (*flags || tree->settings.tid || !tree->states_known);
	struct words thread = words_format(_("thread %d"), tree->settings.tid);
	struct words words = words_format(
		"%s%s%s%s%s", tree->settings.tid ? thread.text : "", tree->settings.tid ? "  " : "",
		implied ? "" : _(states[tree->settings.state]), implied ? "" : "  ", flags);

	free(flags);
	return words;
}

static bool holds(const struct outline *outline, uint64_t id)
{
	vec_each(node, &outline->nodes)
		if (node->id == id)
			return true;
	return false;
}

/*
 * Until the user takes over, the hottest path is opened as it emerges; nothing is closed. After
 * that it is opened again only if it has gone, as when true names replace provisional ones.
 */
static void open_hottest_path(struct tree_view *tree)
{
	const struct outline_node *nodes = tree->outline.nodes.at;

	if (tree->view.moved && !tree->resettled && holds(&tree->outline, tree->hottest_id))
		return;
	for (size_t i = 1; nodes[i - 1].descendants; i++) {
		outline_suggest(&tree->outline, i);
		tree->hottest_id = nodes[i].id;
	}
}

static void show_ready(struct tree_view *tree)
{
	built_tree_free(&tree->shown);
	tree->shown = tree->ready;
	tree->ready = (struct built_tree){ 0 };
	outline_set_shape(&tree->outline, &tree->shown.shape);
	tree->selection = describe_selection(tree->shown.tree);
	open_hottest_path(tree);
	tree->resettled = !tree->built_version;
}

static size_t arrange(struct view *view)
{
	struct tree_view *tree = (struct tree_view *)view;

	if (tree->ready.tree)
		show_ready(tree);
	if (!tree->building && tree->built_version != tree->samples->version)
		start_build(tree);
	if (tree->ready.tree)
		show_ready(tree);
	view->stale = false;
	grid_layout(&tree->grid, view->width);
	return tree->outline.nodes.count;
}

static void begin_matching(struct view *view, const char *text UNUSED)
{
	struct tree_view *tree = (struct tree_view *)view;

	free(tree->verdicts);
	tree->verdicts = xcalloc(tree->shown.names.count + 1, 1);
}

static bool matches(struct view *view, size_t item, const char *text)
{
	struct tree_view *tree = (struct tree_view *)view;
	uint32_t name = tree->shown.name_of[item];

	if (tree->verdicts[name] == VERDICT_UNTRIED)
		tree->verdicts[name] = view_text_matches(tree->shown.names.at[name], text)
					       ? VERDICT_YES
					       : VERDICT_NO;
	return tree->verdicts[name] == VERDICT_YES;
}

static void draw_shares(const struct grid *grid, const struct tree *tree,
			const struct tree_node *node, unsigned int heat, const struct pen *pen)
{
	grid_text(grid, pen, TREE_TOTAL, heat,
		  words_percent(tree_percent(tree, node, node->total)).text);
	grid_text(grid, pen, TREE_SELF, node->self ? STYLE_PLAIN : STYLE_DIM,
		  words_percent(tree_percent(tree, node, node->self)).text);
	if (!tree->states_known || !node->total)
		grid_text(grid, pen, TREE_RUN, STYLE_DIM, "-");
	else if (node->running && node->running * 200 <= node->total)
		grid_text(grid, pen, TREE_RUN, STYLE_PLAIN, "<1%");
	else
		grid_format(grid, pen, TREE_RUN, node->running ? STYLE_PLAIN : STYLE_DIM, "%.0f%%",
			    100.0 * node->running / node->total);
}

static void draw_change(const struct grid *grid, const struct tree *tree,
			const struct tree_node *node, unsigned int heat, const struct pen *pen)
{
	grid_format(grid, pen, DIFF_CHANGE, heat, "%+.1f", tree_change(tree, node));
	grid_text(grid, pen, DIFF_OLD, STYLE_PLAIN,
		  words_percent(tree_old_percent(tree, node)).text);
	grid_text(grid, pen, DIFF_NEW, STYLE_PLAIN,
		  words_percent(tree_percent(tree, node, node->total)).text);
}

static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	static const struct {
		unsigned int style;
		const char *mark;
	} heats[] = {
		[TREE_HEAT_PLAIN] = { STYLE_PLAIN, "" },
		[TREE_HEAT_YELLOW] = { STYLE_WARNING, "!" },
		[TREE_HEAT_RED] = { STYLE_BAD, "!!" },
	};
	const struct tree *tree = ((struct tree_view *)view)->shown.tree;
	const struct tree_node *node = &tree->nodes[item];
	enum tree_heat heat = tree_heat(tree, node);
	bool shrunk = tree->diff && tree_change(tree, node) < -tree->settings.yellow_percent;
	unsigned int style = shrunk ? STYLE_GOOD : heats[heat].style;

	if (pen->base & STYLE_REVERSE) {
		pen->base |= style;
		pen_fill(*pen);
	}
	if (!view->app->settings.color)
		grid_text(view->grid, pen, TREE_MARK, style, heats[heat].mark);
	(tree->diff ? draw_change : draw_shares)(view->grid, tree, node, style, pen);
	grid_format(view->grid, pen, TREE_SAMPLES, STYLE_PLAIN, "%" PRIu64, node->total);

	struct pen name = grid_pen(view->grid, pen, TREE_NAME);

	pen_blank(&name, 1);
	view_draw_branch(view, item, &name);
	pen_text(&name, node->frame ? style : style | STYLE_BOLD, node->name);
}

static void draw_caption(struct view *view, struct pen *headings)
{
	struct pen pen = grid_pen(view->grid, headings, TREE_NAME);

	pen_blank(&pen, 1);
	pen_text(&pen, STYLE_ACCENT, ((struct tree_view *)view)->selection.text);
	if (view->rows.count > (size_t)view->height)
		pen_right(
			&pen, STYLE_DIM,
			words_format(_("row %zu of %zu"), view->cursor + 1, view->rows.count).text);
}

/* A long name gives way to the facts, since its row has it too. */
static void draw_summary(struct view *view, size_t item, struct pen *lines)
{
	const struct tree *tree = ((struct tree_view *)view)->shown.tree;
	const struct tree_node *node = &tree->nodes[item];
	const char *name = node->frame ? node->frame->name : node->name;
	char *facts = tree_summary(tree, node);
	int room = MAX(pen_room(lines) - pen_measure(facts) - 2, pen_room(lines) / 3);

	pen_cell(lines, MIN(pen_measure(name), room), STYLE_BOLD, name);
	pen_part(lines, STYLE_PLAIN, facts);
	free(facts);
}

static const char *when_empty(struct view *view)
{
	struct tree_view *tree = (struct tree_view *)view;

	if (tree->absence && *tree->absence)
		return *tree->absence;
	if (tree->building)
		return _("Building the tree...");
	if (!tree->samples->profile->total)
		return tree->absence ? _("Waiting for the first samples...")
				     : _("This profile has no samples.");
	if (tree->settings.state == TREE_STATE_RUNNING)
		return _(
			"No thread was running when it was sampled. Press w for the waiting ones.");
	return _("No sample fits the settings. Press t to change them.");
}

static void note_sampling(const struct profile *profile, note_vec *list)
{
	if (profile->longest_interval_ns > profile->interval_ns)
		notes_add(
			list, STYLE_ACCENT,
			_("Over budget: sampled as seldom as every %s, not %s; counts are scaled."),
			units_duration(profile->longest_interval_ns).text,
			units_duration(profile->interval_ns).text);
	vec_each(note, &profile->notes)
		notes_add_minor(list, note_translated(*note));
}

static void append(struct words *line, struct words part)
{
	*line = words_format("%s%s%s", line->text, *line->text ? "; " : "", part.text);
}

static void notes(struct view *view, note_vec *list)
{
	struct tree_view *tree = (struct tree_view *)view;
	const struct profile *profile = tree->samples->profile;
	size_t omitted = tree->shown.tree ? tree->shown.tree->omitted : 0;
	struct words line = { "" };

	if (tree->building && tree->resettled)
		notes_add(list, STYLE_ACCENT, "%s", _("Building the tree..."));
	note_sampling(profile, list);
	if (omitted)
		append(&line, words_format(P_("%s node under %g%% omitted",
					      "%s nodes under %g%% omitted", omitted),
					   units_grouped(omitted).text,
					   tree->shown.tree->settings.min_percent));
	if (profile->cut && profile->total)
		append(&line,
		       words_format(_("%s of stacks cut"),
				    words_percent(100.0 * profile->cut / profile->total).text));
	if (profile->dropped)
		append(&line,
		       words_format(P_("%s sample dropped", "%s samples dropped", profile->dropped),
				    units_grouped(profile->dropped).text));
	if (profile->missed_ticks)
		append(&line,
		       words_format(P_("%s tick missed", "%s ticks missed", profile->missed_ticks),
				    units_grouped(profile->missed_ticks).text));
	if (*line.text)
		notes_add(list, STYLE_DIM, "%s", line.text);
}

struct samples *tree_view_samples(struct view *view)
{
	return ((struct tree_view *)view)->samples;
}

struct tree_settings tree_view_settings(struct view *view)
{
	return ((struct tree_view *)view)->settings;
}

void tree_view_change(struct view *view, const struct tree_settings *settings)
{
	struct tree_view *tree = (struct tree_view *)view;

	tree->settings = *settings;
	tree->built_version = 0;
	tree->resettled = view->stale = true;
}

static bool act(struct view *view, struct request request)
{
	struct tree_settings settings = tree_view_settings(view);

	switch (request.action) {
	case ACTION_STATE:
		settings.state = (settings.state + 1) % TREE_STATE_COUNT;
		tree_view_change(view, &settings);
		return true;
	case ACTION_SETTINGS:
		settings_dialog_open(view);
		return true;
	case ACTION_SHARE:
		share_dialog_open(view);
		return true;
	default:
		return false;
	}
}

static void hints(struct view *view, hint_vec *bar)
{
	static const char *const next_state[TREE_STATE_COUNT] = {
		[TREE_STATE_ALL] = N_("running only"),
		[TREE_STATE_RUNNING] = N_("waiting only"),
		[TREE_STATE_WAITING] = N_("all threads"),
	};

	hints_add(bar, ACTION_EXPAND, _("expand"));
	hints_add(bar, ACTION_COLLAPSE, _("collapse"));
	hints_add(bar, ACTION_STATE, _(next_state[tree_view_settings(view).state]));
	hints_add(bar, ACTION_SETTINGS, _("settings"));
	hints_add(bar, ACTION_SEARCH, _("search"));
	hints_add(bar, ACTION_SHARE, _("share"));
	hints_add(bar, ACTION_HOTTEST, _("hottest"));
	hints_add(bar, ACTION_ZOOM, _("zoom"));
}

static void close_view(struct view *view)
{
	struct tree_view *tree = (struct tree_view *)view;

	built_tree_free(&tree->shown);
	built_tree_free(&tree->ready);
	free(tree->verdicts);
}

static const struct view_ops ops = {
	.summary_lines = 1,
	.arrange = arrange,
	.begin_matching = begin_matching,
	.matches = matches,
	.act = act,
	.close = close_view,
	.draw_caption = draw_caption,
	.draw_row = draw_row,
	.draw_summary = draw_summary,
	.when_empty = when_empty,
	.notes = notes,
	.hints = hints,
};

struct view *tree_view_new(struct app *app, struct samples *samples, const char *const *absence)
{
	struct tree_view *tree = view_new(app, &ops, sizeof(*tree));

	memcpy(tree->columns, samples->baseline ? diff_columns : tree_columns,
	       sizeof(tree->columns));
	if (app->settings.color)
		tree->columns[TREE_MARK].width = 0;
	tree->grid = (struct grid){ tree->columns, TREE_COLUMNS, .sort = -1 };
	tree->view.grid = &tree->grid;
	tree->view.outline = &tree->outline;
	tree->samples = samples;
	tree->absence = absence;
	tree->settings = app->settings.tree;
	return &tree->view;
}
