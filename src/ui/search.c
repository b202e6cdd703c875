#include "ui/search.h"

#include "ui/app.h"
#include "util/i18n.h"
#include "util/text.h"

static void search_changed(struct view *view, const char *text)
{
	struct search *search = &view->app->search;

	text_copy(search->text, sizeof(search->text), text ? text : "");
	view_refresh(view);
	view_return_to(view, search->origin_id, search->origin_moved);
	search->failed = *search->text && !view_search(view, search->text, 0);
}

static void search_answered(struct view *view, const char *text)
{
	if (view->app->search.failed)
		app_warn(view->app, _("Nothing matches \"%s\"."), text);
}

static void ask_search(struct view *view)
{
	view->app->search =
		(struct search){ .origin_id = view->selected_id, .origin_moved = view->moved };
	prompt_ask(view, &(struct question){ .label = _("Search:"),
					     .changed = search_changed,
					     .answered = search_answered });
}

static void search_again(struct view *view, int step)
{
	struct search *search = &view->app->search;

	if (!*search->text) {
		ask_search(view);
		return;
	}
	search->failed = !view_search(view, search->text, step);
	search_answered(view, search->text);
}

static void filter_changed(struct view *view, const char *text)
{
	view_refresh(view);
	view_set_filter(view, text ? text : "");
}

bool search_act(struct view *view, enum action action)
{
	if (!view->ops->matches)
		return false;
	switch (action) {
	case ACTION_SEARCH:
		ask_search(view);
		return true;
	case ACTION_SEARCH_NEXT:
	case ACTION_SEARCH_PREVIOUS:
		search_again(view, action == ACTION_SEARCH_NEXT ? 1 : -1);
		return true;
	case ACTION_FILTER:
		prompt_ask(view, &(struct question){ .label = _("Filter:"),
						     .text = view->filter,
						     .changed = filter_changed });
		return true;
	default:
		return false;
	}
}

void search_retry(struct view *view)
{
	struct search *search = &view->app->search;

	if (!search->failed || !*search->text || !view_search(view, search->text, 0))
		return;
	search->failed = false;
	app_clear_message(view->app);
}

bool search_is_asking(const struct app *app)
{
	return app->prompt.owner && app->prompt.question.changed == search_changed;
}
