/*
 * The tabs of a process or of a saved profile. Each keeps its number where others are missing.
 * They read the subject, which outlives them.
 */
#pragma once

#include "model/tree_settings.h"
#include "ui/subject.h"
#include "ui/view.h"

enum tab {
	TAB_TREE,
	TAB_SPAWNS,
	TAB_THREADS,
	TAB_LATENCY,
	TAB_FINDINGS,
	TAB_TIMELINE,
	TAB_COUNT,
};

/* The first member of a screen that has tabs. */
struct tabs {
	struct view view;
	struct subject subject;
	struct view *tabs[TAB_COUNT]; /* NULL for those that the subject lacks */
	enum tab tab;

	/* The tree shows only the threads that were chosen on this tab; TAB_TREE otherwise. */
	enum tab narrowed_by;
	const char *thread_pattern; /* the setting from before that */
};

/* Makes the tabs, once the subject has its samples. */
void tabs_open(struct tabs *tabs);
void tabs_close(struct view *view);
void tabs_show(struct tabs *tabs, enum tab tab);
void tabs_make_stale(struct tabs *tabs);
bool tabs_act(struct view *view, struct request request);
void tabs_draw(struct tabs *tabs, struct pen line);

struct view *spawns_tab_new(struct app *app, const struct subject *subject);
struct view *threads_tab_new(struct app *app, struct subject *subject);
struct view *latency_tab_new(struct app *app, const struct subject *subject);
struct view *findings_tab_new(struct app *app, const struct subject *subject);
struct view *timeline_tab_new(struct app *app, struct subject *subject);

/* These narrow `settings` to what the tab has selected. False where settings cannot say which. */
bool threads_tab_narrow(struct view *tab, struct tree_settings *settings);
bool timeline_tab_narrow(struct view *tab, struct tree_settings *settings);
/* Narrows them to one thread or, with `tid` 0, to those whose names fold into `label`. */
void tabs_choose_threads(struct tree_settings *settings, pid_t tid, const char *label);
