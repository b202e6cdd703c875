#include "ui/menu.h"

#include "ui/app.h"
#include "util/i18n.h"

enum {
	MARGIN = 1,
	GAP = 2,
};

void menu_add(struct menu *menu, int choice, const char *label, const char *detail)
{
	vec_push(&menu->items, (struct menu_item){ choice, xstrdup(label), xstrdup(detail) });
}

static void clear_items(struct view *view)
{
	struct menu *menu = (struct menu *)view;

	vec_each(item, &menu->items) {
		free(item->label);
		free(item->detail);
	}
	vec_free(&menu->items);
}

static size_t arrange(struct view *view)
{
	struct menu *menu = (struct menu *)view;
	int detail_width = 0;

	clear_items(view);
	menu->ops->list(menu);
	vec_each(item, &menu->items) {
		menu->label_width = MAX(menu->label_width, pen_measure(item->label));
		detail_width = MAX(detail_width, pen_measure(item->detail));
	}
	/* It never shrinks, so that it holds still while a value changes. */
	view->dialog_width =
		MAX(view->dialog_width, menu->label_width + GAP + detail_width + 2 * MARGIN);
	return menu->items.count;
}

static bool matches(struct view *view, size_t item, const char *text)
{
	return view_text_matches(((struct menu *)view)->items.at[item].label, text);
}

static void draw_row(struct view *view, size_t item, struct pen *pen)
{
	struct menu *menu = (struct menu *)view;

	pen_blank(pen, MARGIN);
	pen_cell(pen, menu->label_width + GAP, STYLE_PLAIN, menu->items.at[item].label);
	pen_text(pen, menu->ops->adjusts ? STYLE_ACCENT : STYLE_DIM, menu->items.at[item].detail);
}

static bool act(struct view *view, struct request request)
{
	struct menu *menu = (struct menu *)view;
	size_t item = view_selected(view);
	bool picks = request.action == ACTION_OPEN || request.action == ACTION_TOGGLE ||
		     request.action == ACTION_CLICK;
	bool steps = request.action == ACTION_EXPAND || request.action == ACTION_COLLAPSE;

	if (request.action == menu->ops->opener) {
		app_close(view);
		return true;
	}
	if (item == VIEW_NO_ITEM || !(picks || (steps && menu->ops->adjusts)))
		return false;
	view->stale = true;
	if (menu->ops->choose(menu, menu->items.at[item].choice,
			      request.action == ACTION_COLLAPSE ? -1 : 1))
		app_close(view);
	return true;
}

static void hints(struct view *view, hint_vec *bar)
{
	const struct menu_ops *ops = ((struct menu *)view)->ops;

	hints_add(bar, ACTION_OPEN, _(ops->verb));
	hints_add(bar, ACTION_BACK, _("close"));
}

void menu_open(struct view *owner, const struct menu_ops *ops, int first_choice)
{
	static const struct view_ops view_ops = { .arrange = arrange,
						  .matches = matches,
						  .act = act,
						  .close = clear_items,
						  .draw_row = draw_row,
						  .hints = hints };
	struct menu *menu = view_new(owner->app, &view_ops, sizeof(*menu));

	menu->ops = ops;
	menu->owner = owner;
	menu->view.title = _(ops->title);
	view_refresh(&menu->view);
	for (size_t i = 0; i < menu->items.count; i++)
		if (menu->items.at[i].choice == first_choice)
			view_select(&menu->view, i);
	app_push(&menu->view);
}
