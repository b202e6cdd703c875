/* The saved profiles. Files are listed and read on the worker's thread. */
#include <string.h>

#include "format/load.h"
#include "format/store.h"
#include "ui/grid.h"
#include "ui/layout.h"
#include "ui/screens.h"
#include "ui/words.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

enum {
	SAVED_TIME,
	SAVED_HOST,
	SAVED_DURATION,
	SAVED_SAMPLES,
	SAVED_COMMAND,
	SAVED_COLUMNS
};

static const struct grid_column columns[SAVED_COLUMNS] = {
	{ N_("COLLECTED"), N_("when the recording began"), GRID_FALLING, 19, .left = true },
	{ N_("HOST"), N_("the machine that it was recorded on"), GRID_RISING, 12, .priority = 3,
	  .stretch = 1, .left = true },
	{ N_("DURATION"), N_("how long it was recorded for"), GRID_FALLING, 9, .priority = 1 },
	{ N_("SAMPLES"), N_("how many samples it holds"), GRID_FALLING, 10, .priority = 2 },
	{ N_("COMMAND"), N_("what was recorded"), GRID_RISING, 16, .stretch = 5, .left = true },
};

struct profiles_screen {
	struct view view;
	struct grid grid;
	store_entry_vec entries;
	bool busy;
	struct error trouble; /* with the directory; or empty */
};

/* Lists the directory, after deleting an entry if one is given; or with a path reads that file. */
struct read_job {
	struct job job;
	const char *directory, *path;
	struct store_entry doomed;
	struct error refusal; /* to delete it; or empty */
	store_entry_vec entries;
	struct profile *profile;
	struct error err;
};

static void run_read(struct job *job)
{
	struct read_job *read = (struct read_job *)job;

	if (read->doomed.path && store_delete(&read->doomed, &read->refusal))
		read->refusal.text[0] = '\0';
	if (read->path)
		read->profile = load_profiles(&read->path, 1, &read->err);
	else if (store_list(read->directory, &read->entries, &read->err))
		read->err.text[0] = '\0';
}

static void take_result(struct profiles_screen *screen, struct read_job *read)
{
	struct app *app = screen->view.app;

	screen->busy = false;
	screen->view.stale = app->dirty = true;
	if (*read->refusal.text)
		app_warn(app, "%s", read->refusal.text);
	else if (read->doomed.path)
		app_say(app, _("Deleted %s"), text_basename(read->doomed.path));
	if (!read->path) {
		vec_free(&screen->entries);
		screen->entries = read->entries;
		screen->trouble = read->err;
		read->entries = (store_entry_vec){ 0 };
	} else if (!read->profile) {
		app_warn(app, "%s", read->err.text);
	} else if (app_top(app) == &screen->view) {
		app_clear_message(app);
		saved_screen_open(app, samples_own(read->profile, read->path),
				  text_basename(read->path));
		read->profile = NULL;
	}
}

static void finish_read(struct job *job)
{
	struct read_job *read = (struct read_job *)job;

	if (job->owner)
		take_result(job->owner, read);
	vec_free(&read->entries);
	profile_free(read->profile);
	free(read);
}

static void start_read(struct profiles_screen *screen, const char *path,
		       const struct store_entry *doomed)
{
	struct app *app = screen->view.app;
	struct read_job *read = xmalloc(sizeof(*read));

	*read = (struct read_job){
		{ .run = run_read, .finish = finish_read, .owner = screen, .expendable = true },
		.directory = app->settings.directory,
		.path = path
	};
	if (doomed)
		read->doomed = *doomed;
	screen->busy = true;
	worker_submit(app->worker, &read->job, false);
}

static struct grid_value value_of(const struct store_entry *entry, int column)
{
	switch (column) {
	case SAVED_HOST:
		return (struct grid_value){ -1, entry->host };
	case SAVED_COMMAND:
		return (struct grid_value){ -1, entry->command };
	case SAVED_DURATION:
		return (struct grid_value){ .number = entry->duration_ns };
	case SAVED_SAMPLES:
		return (struct grid_value){ .number = entry->samples };
	default:
		return (struct grid_value){ .number = entry->collected_ns };
	}
}

static int compare(const void *left, const void *right, void *context)
{
	const struct store_entry *a = left, *b = right;
	const struct grid *grid = context;
	int order = grid_compare(grid, value_of(a, grid->sort), value_of(b, grid->sort));

	return order ? order : strcmp(b->path, a->path);
}

static size_t arrange(struct view *view)
{
	struct profiles_screen *screen = (struct profiles_screen *)view;

	grid_layout(&screen->grid, view->width);
	if (screen->entries.count)
		qsort_r(screen->entries.at, screen->entries.count, sizeof(*screen->entries.at),
			compare, &screen->grid);
	return screen->entries.count;
}

static const struct store_entry *entry_of(struct view *view, size_t item)
{
	return &((struct profiles_screen *)view)->entries.at[item];
}

static uint64_t id(struct view *view, size_t item)
{
	return (uintptr_t)entry_of(view, item)->path;
}

static struct words collected(const struct store_entry *entry)
{
	return words_time(TIME_AND_DATE, entry->collected_ns);
}

static bool matches(struct view *view, size_t item, const char *text)
{
	const struct store_entry *entry = entry_of(view, item);

	return view_text_matches(entry->command, text) || view_text_matches(entry->host, text) ||
	       view_text_matches(collected(entry).text, text) ||
	       view_text_matches(text_basename(entry->path), text);
}

static void draw_header(struct view *view, struct layout *layout)
{
	struct pen pen = layout_line(layout);

	pen_text(&pen, STYLE_BOLD, _("Saved profiles"));
	pen_part(&pen, STYLE_DIM, view->app->settings.directory);
}

/* Without the program's directory, which would fill the column. */
static const char *short_command(const char *command)
{
	const char *slash = command ? memrchr(command, '/', strcspn(command, " ")) : NULL;

	return slash ? slash + 1 : (command ? command : "-");
}

static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	const struct store_entry *entry = entry_of(view, item);
	const struct grid *grid = view->grid;

	grid_text(grid, pen, SAVED_TIME, STYLE_PLAIN, collected(entry).text);
	grid_text(grid, pen, SAVED_HOST, STYLE_PLAIN, entry->host ? entry->host : "-");
	grid_text(grid, pen, SAVED_DURATION, STYLE_PLAIN,
		  entry->duration_ns ? units_duration(entry->duration_ns).text : "-");
	grid_text(grid, pen, SAVED_SAMPLES, STYLE_PLAIN,
		  entry->problem ? "-" : units_grouped(entry->samples).text);
	if (entry->problem)
		grid_text(grid, pen, SAVED_COMMAND, STYLE_BAD, _("(unreadable)"));
	else
		grid_text(grid, pen, SAVED_COMMAND, STYLE_PLAIN, short_command(entry->command));
}

static void draw_summary(struct view *view, size_t item, struct pen *lines)
{
	const struct store_entry *entry = entry_of(view, item);

	pen_text(lines, STYLE_BOLD, text_basename(entry->path));
	pen_part(lines, STYLE_PLAIN, units_bytes(entry->bytes).text);
	pen_part(lines, STYLE_BAD, entry->problem);
}

static const char *when_empty(struct view *view)
{
	struct profiles_screen *screen = (struct profiles_screen *)view;

	if (screen->busy)
		return _("Reading...");
	if (*screen->trouble.text)
		return screen->trouble.text;
	return _("There are none yet. Press r on a process to record one.");
}

static void delete_selected(struct view *view, const char *answer UNUSED)
{
	struct profiles_screen *screen = (struct profiles_screen *)view;

	vec_each(entry, &screen->entries)
		if ((uintptr_t)entry->path == view->app->prompt.question.about)
			start_read(screen, NULL, entry);
}

static void ask_to_delete(struct view *view, size_t item)
{
	struct words label =
		words_format(_("Delete %s?"), text_basename(entry_of(view, item)->path));

	prompt_ask(view, &(struct question){ .label = label.text,
					     .yes_or_no = true,
					     .about = id(view, item),
					     .answered = delete_selected });
}

static bool act(struct view *view, struct request request)
{
	struct profiles_screen *screen = (struct profiles_screen *)view;
	size_t item = view_selected(view);

	if (item == VIEW_NO_ITEM || screen->busy)
		return false;
	if (request.action == ACTION_DELETE) {
		ask_to_delete(view, item);
	} else if (request.action == ACTION_OPEN) {
		app_say(view->app, _("Reading..."));
		start_read(screen, entry_of(view, item)->path, NULL);
	}
	return request.action == ACTION_DELETE || request.action == ACTION_OPEN;
}

static void hints(struct view *view, hint_vec *bar)
{
	hints_add(bar, ACTION_OPEN, _("open"));
	hints_add(bar, ACTION_DELETE, _("delete"));
	hints_add(bar, ACTION_SORT, _("sort"));
	hints_add(bar, ACTION_SEARCH, _("search"));
	hints_finish(bar, view->app);
}

static void close_screen(struct view *view)
{
	vec_free(&((struct profiles_screen *)view)->entries);
}

static const struct view_ops ops = {
	.summary_lines = 1,
	.arrange = arrange,
	.id = id,
	.matches = matches,
	.act = act,
	.close = close_screen,
	.draw_header = draw_header,
	.draw_row = draw_row,
	.draw_summary = draw_summary,
	.when_empty = when_empty,
	.hints = hints,
};

void profiles_screen_open(struct app *app)
{
	if (app_return_to(app, &ops))
		return;

	struct profiles_screen *screen = view_new(app, &ops, sizeof(*screen));

	screen->grid = (struct grid){ columns, SAVED_COLUMNS, .sort = SAVED_TIME };
	screen->view.grid = &screen->grid;
	app_push(&screen->view);
	start_read(screen, NULL, NULL);
}
