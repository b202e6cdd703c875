#include "ui/dispatch.h"

#include "ui/app.h"
#include "ui/screens.h"
#include "ui/terminal.h"
#include "util/clock.h"

enum {
	WHEEL_ROWS = 3,
	DOUBLE_CLICK_MS = 400,
};

static bool act_everywhere(struct app *app, enum action action)
{
	switch (action) {
	case ACTION_QUIT:
		app->quitting = true;
		return true;
	case ACTION_REDRAW:
		terminal_reset();
		return true;
	case ACTION_BACK:
		if (rewind_return(app))
			return true;
		if (app->views.count > 1)
			app_close(app_top(app));
		else
			app->search.text[0] = '\0';
		return true;
	default:
		return false;
	}
}

/* From the most particular to the most general. A dialog keeps other screens from opening. */
static void dispatch(struct app *app, struct request request)
{
	struct view *top = app_top(app), *active = view_active(top);

	if (view_act(active, request) || search_act(active, request.action) ||
	    (top != active && view_act(top, request)) || act_everywhere(app, request.action) ||
	    top->title)
		return;
	if (request.action == ACTION_HELP)
		help_open(app);
	else if (app->act)
		app->act(app, request);
}

static bool click_hotspot(struct app *app, const struct input *input)
{
	vec_each(hotspot, &app->hotspots) {
		if (input->y == hotspot->y && input->x >= hotspot->x && input->x < hotspot->end) {
			dispatch(app, hotspot->request);
			return true;
		}
	}
	return false;
}

static void click_canvas(struct view *view, const struct input *input)
{
	struct app *app = view->app;
	uint64_t now = clock_now();
	bool twice = app->pointer.x == input->x && app->pointer.y == input->y &&
		     now - app->pointer.clicked_ns < DOUBLE_CLICK_MS * NS_PER_MS;

	app->pointer.clicked_ns = twice ? 0 : now;
	app->pointer.x = input->x;
	app->pointer.y = input->y;
	dispatch(app, (struct request){ ACTION_POINT, twice });
}

static void click_row(struct app *app, const struct input *input)
{
	struct view *view = view_active(app_top(app));
	uint64_t now = clock_now();

	view_refresh(view);
	if (view->canvas) {
		click_canvas(view, input);
		return;
	}

	size_t row = view_row_at(view, input->x, input->y);

	if (row == VIEW_NO_ITEM || view->ops->no_cursor)
		return;

	bool twice = row == view->cursor && abs(input->x - app->pointer.x) <= 1 &&
		     now - app->pointer.clicked_ns < DOUBLE_CLICK_MS * NS_PER_MS;

	app->pointer.clicked_ns = twice ? 0 : now;
	app->pointer.x = input->x;
	view_select(view, view->rows.at[row]);
	if (view_act(view, (struct request){ .action = ACTION_CLICK }))
		app->pointer.clicked_ns = 0;
	else if (twice)
		dispatch(app, (struct request){ .action = ACTION_OPEN });
}

static void turn_wheel(struct app *app, long rows)
{
	struct view *view = view_active(app_top(app));

	view_refresh(view);
	if (view->canvas)
		view_act(view, (struct request){ .action = rows < 0 ? ACTION_UP : ACTION_DOWN });
	else
		view_move(view, rows);
}

static void hover(struct app *app, const struct input *input)
{
	app->dirty |= !app->pointer.hovering || app->pointer.y != input->y ||
		      view_active(app_top(app))->canvas;
	app->pointer.hovering = true;
	app->pointer.x = input->x;
	app->pointer.y = input->y;
}

void dispatch_input(struct app *app, const struct input *input)
{
	if (input->key == INPUT_UNKNOWN)
		return;
	if (input->key == INPUT_HOVER) {
		hover(app, input);
		return;
	}
	app->dirty = true;
	app->pointer.hovering = false;
	app_clear_message(app);
	if (app->prompt.owner)
		prompt_key(&app->prompt, input->key);
	else if (input->key == INPUT_WHEEL_UP || input->key == INPUT_WHEEL_DOWN)
		turn_wheel(app, input->key == INPUT_WHEEL_UP ? -WHEEL_ROWS : WHEEL_ROWS);
	else if (input->key != INPUT_CLICK)
		dispatch(app, action_of_key(input->key));
	else if (!click_hotspot(app, input))
		click_row(app, input);
}
