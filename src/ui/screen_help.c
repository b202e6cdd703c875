/* Help: the notes of the screen beneath in full, the keys, and what the columns mean. */
#include "ui/grid.h"
#include "ui/layout.h"
#include "ui/page.h"
#include "ui/screens.h"
#include "util/i18n.h"

enum {
	TERM_X = 2,
	MEANING_X = 16,
	PANE_WIDTH_LEAST = 62,
};

struct help {
	struct page page;
	struct view *about;
};

/* A strip of the page, and the next line in it. */
struct pane {
	struct page *page;
	int x, end;
	size_t line;
};

static void put_title(struct pane *pane, const char *title)
{
	pane->line += pane->line > 0;
	page_put(pane->page, pane->line++, pane->x, STYLE_BOLD, title);
}

static void put_term(struct pane *pane, unsigned int style, const char *term, const char *meaning)
{
	page_put(pane->page, pane->line, pane->x + TERM_X, style, term);
	pane->line += TERM_X + pen_measure(term) >= MEANING_X;
	pane->line = page_wrap(pane->page, pane->line, pane->x + MEANING_X, pane->end, STYLE_PLAIN,
			       meaning);
}

static void put_notes(struct pane *pane, struct view *about)
{
	note_vec notes = notes_of(about);

	if (notes.count)
		put_title(pane, _("About what is shown"));
	vec_each(note, &notes)
		pane->line = page_wrap(pane->page, pane->line, TERM_X, pane->end, note->style,
				       note->text);
	notes_free(&notes);
}

static void put_section(struct pane *pane, enum action first, bool ascii)
{
	const struct binding *binding;
	bool within = false;

	for (size_t i = 0; (binding = action_binding(i)); i++) {
		within = binding->section ? binding->action == first : within;
		if (within && binding->section)
			put_title(pane, _(binding->section));
		if (within)
			put_term(pane, STYLE_BOLD | STYLE_ACCENT, action_keys(binding, ascii).text,
				 _(binding->help));
	}
}

/* Those of the screen beneath come first: on 24 lines the others are a page away. */
static void put_keys(struct pane *pane, const struct view *about)
{
	bool ascii = about->app->settings.ascii;

	for (const struct legend *entry = about->ops->legend; entry && entry->meaning; entry++) {
		if (entry->term)
			put_term(pane, STYLE_BOLD | STYLE_ACCENT, entry->term, _(entry->meaning));
		else
			put_title(pane, _(entry->meaning));
	}
	put_section(pane, about->outline ? ACTION_EXPAND : ACTION_SORT, ascii);
	put_section(pane, ACTION_UP, ascii);
	put_section(pane, about->outline ? ACTION_SORT : ACTION_EXPAND, ascii);
	put_section(pane, ACTION_EARLIER, ascii);
}

static void put_columns(struct pane *pane, const struct grid *grid)
{
	put_title(pane, _("Columns"));
	for (int i = 0; i < grid->count; i++)
		if (grid->columns[i].help)
			put_term(pane, STYLE_BOLD, grid_label(grid, i).text,
				 _(grid->columns[i].help));
}

static void put_marks(struct pane *pane, const struct settings *settings)
{
	const struct tree_settings *tree = &settings->tree;
	char *red = xasprintf(_("in a tree, over %g%% of the samples"), tree->red_percent);
	char *yellow = xasprintf(_("in a tree, over %g%% of the samples"), tree->yellow_percent);

	put_title(pane, _("Marks"));
	put_term(pane, STYLE_BAD, settings->color ? _("red") : "!!", red);
	put_term(pane, STYLE_WARNING, settings->color ? _("yellow") : "!", yellow);
	put_term(pane, STYLE_BOLD, "!", _("in the table, a process that has a finding"));
	put_term(pane, STYLE_BOLD, "?", _("in the table, a process that cannot be read now"));
	put_term(pane, STYLE_BOLD, ">", _("before a time: at least so long"));
	put_term(pane, STYLE_DIM, _("dim"), _("a process that has ended"));
	put_term(pane, STYLE_BOLD, "-", _("unknown, which is not the same as 0"));
	put_term(pane, STYLE_BOLD, "~", _("before a figure: estimated from samples"));
	put_term(pane, STYLE_BOLD, "[cut]", _("a stack that could not be followed to its base"));
	free(red);
	free(yellow);
}

static size_t arrange(struct view *view)
{
	struct help *help = (struct help *)view;
	const struct grid *grid = view_active(help->about)->grid;
	struct pane keys = { &help->page, 0, view->width, 0 };

	page_clear(view);
	put_notes(&keys, help->about);

	bool two_panes = view->width >= 2 * PANE_WIDTH_LEAST;
	struct pane rest = keys;

	if (two_panes)
		keys.end = (rest.x = PANE_WIDTH_LEAST + 2) - 2;
	put_keys(&keys, view_active(help->about));
	if (!two_panes)
		rest.line = keys.line;
	if (grid)
		put_columns(&rest, grid);
	put_marks(&rest, &view->app->settings);
	return help->page.lines.count;
}

static void draw_header(struct view *view UNUSED, struct layout *layout)
{
	struct pen pen = layout_line(layout);

	pen_text(&pen, STYLE_BOLD, PACKAGE_STRING);
	pen_part(&pen, STYLE_PLAIN, _("Help. The manual has more: man threadtop"));
	layout_line(layout);
}

static bool act(struct view *view, struct request request)
{
	if (request.action != ACTION_HELP && request.action != ACTION_OPEN)
		return false;
	app_close(view);
	return true;
}

static void hints(struct view *view, hint_vec *bar)
{
	page_hints(view, bar);
	hints_add(bar, ACTION_SEARCH, _("search"));
	hints_add(bar, ACTION_BACK, _("back"));
}

void help_open(struct app *app)
{
	static const struct view_ops ops = { PAGE_OPS, .arrange = arrange, .act = act,
					     .draw_header = draw_header, .hints = hints };

	if (app_return_to(app, &ops))
		return;

	struct help *help = view_new(app, &ops, sizeof(*help));

	help->about = app_top(app);
	app_push(&help->page.view);
}
