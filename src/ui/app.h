/*
 * One session on the terminal: the stack of open views, which it owns, and the loop that runs them.
 */
#pragma once

#include "model/settings.h"
#include "model/source.h"
#include "ui/prompt.h"
#include "ui/search.h"
#include "ui/ui.h"
#include "ui/worker.h"

/* Beside source_news, for `update`: the display has been frozen or thawed, or counts reset. */
#define APP_NEWS_ALL (SOURCE_REFRESHED | SOURCE_CHANGED)

/* Beside source_news: the source has gone to another time. */
#define APP_NEWS_SOUGHT (1u << 16)

/* A part of the frame on which a click asks for something. */
struct hotspot {
	int y, x, end;
	struct request request;
};

struct app {
	struct settings settings; /* a shallow copy, narrowed to what the terminal can do */
	struct source *source;	  /* NULL where only a saved profile is shown */
	const struct table
		*table;	       /* held: the snapshot that every screen shows; NULL with no source */
	bool frozen;	       /* `table` is kept, whatever the source has since */
	uint64_t refreshed_ns; /* when the source last had a refresh, on this machine's clock */
	size_t rewound_at;     /* how many views were open when the user left the present; or 0 */
	struct ui_live live;
	struct worker *worker;
	/* For what no view takes. Returns whether it did. May be NULL. */
	bool (*act)(struct app *app, struct request request);

	VEC(struct view *) views;  /* the last has the keys */
	VEC(struct view *) closed; /* freed once the present action is over */
	struct prompt prompt;
	struct search search;
	struct note message;	   /* until the next key; its text may be NULL */
	uint64_t message_until_ns; /* or until the first frame after this; 0 for no limit */
	VEC(char *) saved_paths;
	VEC(struct hotspot) hotspots;
	struct {
		int x, y;
		bool hovering; /* it has moved since the last key */
		uint64_t clicked_ns;
	} pointer;

	bool on_screen;
	bool quitting, signalled;
	bool dirty;
	uint64_t wake_ns; /* when a view wants to be drawn again; 0 for no wish */
};

bool app_open(struct app *app, struct source *source, const struct settings *settings,
	      struct error *err);
/* Until the user quits or the last view closes. Then it releases everything. */
void app_run(struct app *app);

void app_push(struct view *view);
/* Closes a view and those above it. They stay valid until the present action is over. */
void app_close(struct view *view);
struct view *app_top(const struct app *app);
/* The topmost view that is no dialog, or NULL. */
struct view *app_screen(const struct app *app);
/* Closes what is above the open view of this kind. Returns whether there is one. */
bool app_return_to(struct app *app, const struct view_ops *ops);
/* Takes a snapshot, unless the display is frozen, and passes the news to every open view. */
void app_update(struct app *app, unsigned int news);
/* How long the source has been silent, once a refresh is clearly late; otherwise 0. */
uint64_t app_overdue_ns(const struct app *app);

/* A message above the keys; on standard error once the screen has closed. */
void app_say(struct app *app, const char *format, ...) PRINTF_LIKE(2, 3);
void app_say_briefly(struct app *app, const char *text);
/* Repeated once the screen has closed, where a long path is in one piece and can be copied. */
void app_say_saved(struct app *app, const char *path);
void app_warn(struct app *app, const char *format, ...) PRINTF_LIKE(2, 3);
void app_clear_message(struct app *app);

/* While drawing. The hotspot covers what is left of the pen's room. */
void app_add_hotspot(struct app *app, const struct pen *pen, struct request request);
void app_wake_in(struct app *app, uint64_t ns);
