#include "ui/tree_view.h"

#include "ui/app.h"
#include "ui/flame.h"
#include "ui/tree_rows.h"
#include "util/i18n.h"

/* What `w` goes through. */
enum showing {
	SHOWING_ALL,
	SHOWING_ACTIVE,
	SHOWING_RUNNING,
	SHOWING_WAITING,
	SHOWING_COUNT,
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

	bool opened_idle;   /* that path is idle, for lack of any other */
	struct flame flame; /* drawn while the view is a canvas */
	uint8_t *verdicts;  /* on the text searched for, for each name of `shown` */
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
	bool wanted = tree && build->samples->wanted;

	samples_release(build->samples);
	free(build);
	if (wanted)
		app_update(tree->view.app, APP_NEWS_ALL);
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

static enum showing showing_of(const struct tree_settings *settings)
{
	if (settings->state != TREE_STATE_ALL)
		return settings->state == TREE_STATE_RUNNING ? SHOWING_RUNNING : SHOWING_WAITING;
	return settings->activities == TREE_ACTIVE ? SHOWING_ACTIVE : SHOWING_ALL;
}

static void append(struct words *line, const char *part)
{
	if (*part)
		*line = words_format("%s%s%s", line->text, *line->text ? "  " : "", part);
}

static struct words describe_selection(const struct tree *tree)
{
	static const char *const phrases[SHOWING_COUNT] = {
		[SHOWING_ALL] = N_("all threads, running or waiting"),
		[SHOWING_ACTIVE] = N_("active threads only"),
		[SHOWING_RUNNING] = N_("running threads only"),
		[SHOWING_WAITING] = N_("waiting threads only"),
	};
	struct tree_settings rest = tree->settings;
	enum showing showing = showing_of(&rest);
	struct words words = words_period(&rest);

	if (rest.tid)
		append(&words, words_format(_("thread %d"), rest.tid).text);
	rest.from_ns = rest.to_ns = rest.last_ns = 0;
	if (showing == SHOWING_ACTIVE)
		rest.activities = 0;
	rest.state = TREE_STATE_ALL;

	char *flags = tree_settings_describe(&rest);

	if (showing != SHOWING_ALL || (!*flags && !*words.text && tree->states_known))
		append(&words, _(phrases[showing]));
	append(&words, flags);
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

/* Returns the first frame of the application on that path, or 0. */
static size_t open_hot_path_from(struct tree_view *tree, size_t item)
{
	const struct built_tree *built = &tree->shown;
	size_t own = 0;

	for (size_t next; (next = built_tree_hotter(built, &tree->outline, item)); item = next) {
		if (item)
			outline_suggest(&tree->outline, item);
		tree->hottest_id = tree->outline.nodes.at[next].id;
		if (!own && built_tree_is_application(built, built_tree_row(built, next).node))
			own = next;
	}
	return own;
}

/*
 * Until the user takes over, the hottest path is opened as it emerges, and only an idle one is
 * closed again. After that it is opened only if it has gone, as when true names replace provisional
 * ones. Where it never reaches the application, the way to the application's work is opened too.
 */
static void open_hottest_path(struct tree_view *tree)
{
	const struct built_tree *built = &tree->shown;
	struct outline *outline = &tree->outline;
	bool idle = tree_is_idle(built->tree, built->tree->nodes);

	tree->view.home = 0;
	if (tree->view.moved && !tree->resettled && holds(outline, tree->hottest_id))
		return;
	if (tree->opened_idle && !idle && !tree->view.moved)
		outline_forget_folds(outline);
	tree->opened_idle = idle;
	tree->view.home = open_hot_path_from(tree, 0);
	if (!tree->view.home && built->busiest_own) {
		tree->view.home = built_tree_item(built, built->busiest_own);
		for (size_t up = tree->view.home; (up = outline->nodes.at[up].parent);)
			outline_suggest(outline, up);
		open_hot_path_from(tree, tree->view.home);
	}

	/* In a flame graph, a small share is too thin a box to be worth scrolling to. */
	const struct tree_node *own =
		&built->tree->nodes[built_tree_row(built, tree->view.home).node];

	if (built->is_plain && tree_heat(built->tree, own) == TREE_HEAT_PLAIN)
		tree->view.home = 0;
}

static void show_ready(struct tree_view *tree)
{
	built_tree_free(&tree->shown);
	tree->shown = tree->ready;
	tree->ready = (struct built_tree){ 0 };
	built_tree_show(&tree->shown, &tree->outline, tree->view.canvas);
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
	for (int i = TREE_TOTAL; i < TREE_NAME; i++)
		tree->columns[i].hidden = view->canvas;
	tree->columns[TREE_MARK].hidden = view->canvas || view->app->settings.color;
	grid_layout(&tree->grid, view->width);
	return tree->outline.nodes.count;
}

static void begin_matching(struct view *view, const char *text UNUSED)
{
	struct tree_view *tree = (struct tree_view *)view;

	free(tree->verdicts);
	tree->verdicts = xcalloc(tree->shown.names.count + 1, 1);
}

static bool node_matches(struct tree_view *tree, size_t node, const char *text)
{
	uint32_t name = tree->shown.name_of[node];

	if (tree->verdicts[name] == VERDICT_UNTRIED)
		tree->verdicts[name] = view_text_matches(tree->shown.names.at[name], text)
					       ? VERDICT_YES
					       : VERDICT_NO;
	return tree->verdicts[name] == VERDICT_YES;
}

/* A filter keeps what a matching frame calls, and the frames of a run call the row after it. */
static bool row_matches(struct view *view, size_t item, const char *text)
{
	struct tree_view *tree = (struct tree_view *)view;
	struct tree_row row = built_tree_row(&tree->shown, item);

	if (row.kind == TREE_ROW_RUN)
		return false;
	for (uint32_t up = text == view->filter ? row.length : 0; up; up--) {
		if (node_matches(tree, row.node, text))
			return true;
		row.node = tree->shown.tree->nodes[row.node].parent;
	}
	return node_matches(tree, row.node, text);
}

/* Each key of a filter comes here for a million items, so the usual case makes no further call. */
static bool matches(struct view *view, size_t item, const char *text)
{
	const struct tree_view *tree = (struct tree_view *)view;
	const struct built_tree *built = &tree->shown;
	uint8_t verdict =
		tree->verdicts[(built->is_plain ? built->name_of : built->row_names)[item]];

	return verdict == VERDICT_UNTRIED ? row_matches(view, item, text) : verdict == VERDICT_YES;
}

static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	tree_rows_draw(view, &((struct tree_view *)view)->shown, item, pen);
}

static void draw_flame(struct view *view)
{
	struct tree_view *tree = (struct tree_view *)view;

	flame_draw(&tree->flame, view, &tree->shown);
}

static void draw_caption(struct view *view, struct pen *headings)
{
	struct pen pen = grid_pen(view->grid, headings, TREE_NAME);

	pen_blank(&pen, !view->canvas);
	pen_text(&pen, STYLE_ACCENT, ((struct tree_view *)view)->selection.text);
	if (!view->canvas && view->rows.count > (size_t)view->height)
		pen_right(
			&pen, STYLE_DIM,
			words_format(_("row %zu of %zu"), view->cursor + 1, view->rows.count).text);
}

/* A flame graph has no columns, so the figure comes here. */
static void draw_summary(struct view *view, size_t item, struct pen *lines)
{
	struct tree_view *tree = (struct tree_view *)view;
	const struct tree *model = tree->shown.tree;

	if (view->canvas) {
		item = tree->flame.hovered ?: item;

		const struct tree_node *node = &model->nodes[item];
		struct words share =
			model->diff ? words_format("%+.1f", tree_change(model, node))
				    : words_percent(tree_percent(model, node, node->total));

		pen_format(lines, tree_rows_heat_style(model, node), "%s ", share.text);
	}
	tree_rows_describe(&tree->shown, item, lines);
}

static const char *when_empty(struct view *view)
{
	struct tree_view *tree = (struct tree_view *)view;

	if (tree->absence && *tree->absence)
		return *tree->absence;
	if (tree->building)
		return _("Building the tree...");
	if (!tree->samples->profile->total && tree->absence && view->app->table->past)
		return _("No samples were kept for that time. The Threads tab may have stacks.");
	if (!tree->samples->profile->total)
		return tree->absence ? _("Waiting for the first samples...")
				     : _("This profile has no samples.");
	if (showing_of(&tree->settings) == SHOWING_ACTIVE)
		return _("No thread was at work when it was sampled. Press w for other threads.");
	if (tree->settings.state == TREE_STATE_RUNNING)
		return _(
			"No thread was running when it was sampled. Press w for the waiting ones.");
	return _("No sample fits the settings. Press t to change them.");
}

static void notes(struct view *view, note_vec *list)
{
	struct tree_view *tree = (struct tree_view *)view;

	if (tree->building && tree->resettled)
		notes_add(list, STYLE_ACCENT, "%s", _("Building the tree..."));
	if (tree_settings_have_period(&tree->settings) && !tree->samples->profile->has_time &&
	    tree->samples->profile->total)
		notes_add(list, STYLE_BOLD, "%s",
			  _("This profile has no time, so all of it is shown and not the period."));
	tree_rows_note(&tree->shown, tree->samples->profile, list);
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

static void show_next_threads(struct view *view)
{
	struct tree_settings settings = tree_view_settings(view);
	enum showing next = (showing_of(&settings) + 1) % SHOWING_COUNT;

	settings.activities = next == SHOWING_ACTIVE ? TREE_ACTIVE : 0;
	settings.state = next == SHOWING_RUNNING   ? TREE_STATE_RUNNING
			 : next == SHOWING_WAITING ? TREE_STATE_WAITING
						   : TREE_STATE_ALL;
	tree_view_change(view, &settings);
}

/* The two shapes number their items differently, so the cursor goes across by its node. */
static void toggle_flame(struct tree_view *tree)
{
	struct view *view = &tree->view;
	struct built_tree *built = &tree->shown;
	size_t item = view_selected(view);
	bool moved = view->moved;

	view->canvas = !view->canvas;
	view->stale = true;
	if (!built->tree)
		return;

	uint32_t node = item == VIEW_NO_ITEM ? 0 : built_tree_row(built, item).node;

	built_tree_show(built, &tree->outline, view->canvas);
	view->home = 0;
	if (!moved)
		open_hottest_path(tree);
	item = built_tree_item(built, node);
	if (moved && node && !outline_allows(&tree->outline, item))
		outline_zoom(&tree->outline, 0);
	view->moved = false;
	view_refresh(view);
	if (moved && node)
		view_select(view, item);
}

static void go_to_hottest(struct tree_view *tree)
{
	size_t item = view_selected(&tree->view), next;

	if (item == VIEW_NO_ITEM)
		return;
	while ((next = built_tree_hotter(&tree->shown, &tree->outline, item)))
		item = next;
	view_select(&tree->view, item);
}

/* What a run calls is not beneath its row, so a zoom goes to that. */
static void leave_run(struct tree_view *tree)
{
	size_t item = view_selected(&tree->view);

	if (item == VIEW_NO_ITEM || item == tree->outline.top)
		return;
	if (built_tree_row(&tree->shown, item).kind == TREE_ROW_IN_RUN)
		item = tree->outline.nodes.at[item].parent;
	if (built_tree_row(&tree->shown, item).kind == TREE_ROW_RUN)
		view_select(&tree->view,
			    built_tree_hotter(&tree->shown, &tree->outline, item) ?: item);
}

static bool act(struct view *view, struct request request)
{
	struct tree_view *tree = (struct tree_view *)view;

	if (view->canvas && flame_act(&tree->flame, view, &tree->shown, request))
		return true;
	switch (request.action) {
	case ACTION_STATE:
		show_next_threads(view);
		return true;
	case ACTION_FLAME:
		toggle_flame(tree);
		return true;
	case ACTION_HOTTEST:
		go_to_hottest(tree);
		return true;
	case ACTION_ZOOM:
		leave_run(tree);
		return false;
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
	static const char *const next[SHOWING_COUNT] = {
		[SHOWING_ALL] = N_("active only"),
		[SHOWING_ACTIVE] = N_("running only"),
		[SHOWING_RUNNING] = N_("waiting only"),
		[SHOWING_WAITING] = N_("all threads"),
	};

	if (view->canvas) {
		hints_add(bar, ACTION_OPEN, _("zoom"));
	} else {
		hints_add(bar, ACTION_EXPAND, _("expand"));
		hints_add(bar, ACTION_COLLAPSE, _("collapse"));
	}
	hints_add(bar, ACTION_STATE, _(next[showing_of(&((struct tree_view *)view)->settings)]));
	hints_add(bar, ACTION_FLAME, view->canvas ? _("tree") : _("flame"));
	hints_add(bar, ACTION_SETTINGS, _("settings"));
	hints_add(bar, ACTION_SEARCH, _("search"));
	hints_add(bar, ACTION_SHARE, _("share"));
	hints_add(bar, ACTION_HOTTEST, _("hottest"));
	if (!view->canvas)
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
	.draw_canvas = draw_flame,
	.draw_row = draw_row,
	.draw_summary = draw_summary,
	.when_empty = when_empty,
	.notes = notes,
	.hints = hints,
};

struct view *tree_view_new(struct app *app, struct samples *samples, const char *const *absence)
{
	struct tree_view *tree = view_new(app, &ops, sizeof(*tree));

	tree_rows_columns(tree->columns, samples->baseline);
	tree->grid = (struct grid){ tree->columns, TREE_COLUMNS, .sort = -1 };
	tree->view.grid = &tree->grid;
	tree->view.outline = &tree->outline;
	tree->samples = samples;
	tree->absence = absence;
	tree->settings = app->settings.tree;
	return &tree->view;
}
