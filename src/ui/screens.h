/*
 * Each screen, tab and dialog. Those that are opened belong to the app; the others to the caller.
 */
#pragma once

#include "ui/app.h"
#include "ui/samples.h"

void table_screen_open(struct app *app);
/* In place of any other screen above the table. */
void process_screen_open(struct app *app, struct focus focus);
void process_screen_open_pid(struct app *app, pid_t pid);
/* Of one process, or with 0 of all. */
void events_screen_open(struct app *app, pid_t pid);
void profiles_screen_open(struct app *app);
/* Takes over the caller's hold on the samples. */
void saved_screen_open(struct app *app, struct samples *samples, const char *title);
void help_open(struct app *app);

/* Asks for how long, records the process, saves the profile and opens it. */
void recording_ask(struct view *owner, struct focus focus);
/* The progress of a recording that the caller finishes. Sets `*over` unless the user quits. */
void recording_watch(struct app *app, bool *over);

/* The actions that any screen of a live session leaves to the app. */
bool live_act(struct app *app, struct request request);
/* Tells the user that the source lacks the operation that was asked for. */
void live_refuse(struct app *app);
/* Fails where the settings have turned stack sampling off. */
bool live_may_sample(const struct app *app, struct error *err);

/* The keys that move a source through time. Returns whether the request was one. */
bool rewind_act(struct app *app, struct request request);
/* Goes back to the present, if the user left it on this screen or one above. */
bool rewind_return(struct app *app);
/* A line that says that the past is shown, if it is. */
void rewind_draw_banner(struct app *app, struct layout *layout);
void rewind_hints(const struct app *app, hint_vec *hints);
