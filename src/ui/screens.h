/*
 * Each screen, tab and dialog. Those that are opened belong to the app; the others to the caller.
 */
#pragma once

#include "ui/app.h"
#include "ui/samples.h"
#include "ui/subject.h"

void table_screen_open(struct app *app);
/* In place of any other screen above the table. */
void process_screen_open(struct app *app, uint64_t process_id);
void process_screen_open_pid(struct app *app, pid_t pid);
/* Of one process, or with 0 of all. */
void events_screen_open(struct app *app, pid_t pid);
void profiles_screen_open(struct app *app);
/* Takes over the caller's hold on the samples. */
void saved_screen_open(struct app *app, struct samples *samples, const char *title);
void help_open(struct app *app);

/* Asks for how long, records the process, saves the profile and opens it. */
void recording_ask(struct view *owner, uint64_t process_id);
/* The progress of a recording that the caller finishes. Sets `*over` unless the user quits. */
void recording_watch(struct app *app, bool *over);

/* The actions that any screen of a live session leaves to the app. */
bool live_act(struct app *app, struct request request);
/* Tells the user that the source lacks the operation that was asked for. */
void live_refuse(struct app *app);
/* Fails where the settings have turned stack sampling off. */
bool live_may_sample(const struct app *app, struct error *err);

/* The tabs of a process, in order. They read the subject, which outlives them. */
enum tab {
	TAB_TREE,
	TAB_SPAWNS,
	TAB_THREADS,
	TAB_LATENCY,
	TAB_FINDINGS,
	TAB_COUNT,
};

struct view *spawns_tab_new(struct app *app, const struct subject *subject);
struct view *threads_tab_new(struct app *app, const struct subject *subject);
struct view *latency_tab_new(struct app *app, const struct subject *subject);
struct view *findings_tab_new(struct app *app, const struct subject *subject);

/* Narrows `settings` to the selected thread or group. False where settings cannot say which. */
bool threads_tab_narrow(struct view *tab, struct tree_settings *settings);
