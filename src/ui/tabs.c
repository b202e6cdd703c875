#include "ui/tabs.h"

#include "model/thread_name.h"
#include "ui/app.h"
#include "ui/tree_view.h"
#include "ui/words.h"
#include "util/i18n.h"
#include "util/intern.h"

void tabs_open(struct tabs *tabs)
{
	struct app *app = tabs->view.app;
	struct subject *subject = &tabs->subject;

	subject->idle_rules = idle_rules_new(app->settings.tree.idle_rules);
	subject->tree =
		tree_view_new(app, subject->samples, subject->process ? &subject->unsampled : NULL);
	tabs->tabs[TAB_TREE] = tabs->view.inner = subject->tree;
	if (subject->samples->baseline)
		return;
	tabs->tabs[TAB_THREADS] = threads_tab_new(app, subject);
	tabs->tabs[TAB_FINDINGS] = findings_tab_new(app, subject);
	tabs->tabs[TAB_TIMELINE] = timeline_tab_new(app, subject);
	if (!subject->process)
		return;
	tabs->tabs[TAB_SPAWNS] = spawns_tab_new(app, subject);
	tabs->tabs[TAB_LATENCY] = latency_tab_new(app, subject);
}

void tabs_close(struct view *view)
{
	struct tabs *tabs = (struct tabs *)view;

	for (size_t i = 0; i < TAB_COUNT; i++)
		if (tabs->tabs[i])
			view_free(tabs->tabs[i]);
	subject_free(&tabs->subject);
}

void tabs_make_stale(struct tabs *tabs)
{
	for (size_t i = 0; i < TAB_COUNT; i++)
		if (tabs->tabs[i])
			tabs->tabs[i]->stale = true;
}

void tabs_show(struct tabs *tabs, enum tab tab)
{
	if (!tabs->tabs[tab])
		return;
	if (tabs->narrowed_by && tab != TAB_TREE) {
		struct tree_settings settings = tree_view_settings(tabs->subject.tree);

		settings.tid = 0;
		settings.thread = tabs->thread_pattern;
		tree_view_change(tabs->subject.tree, &settings);
		tabs->narrowed_by = TAB_TREE;
	}
	tabs->tab = tab;
	tabs->view.inner = tabs->tabs[tab];
	/* The period may have changed since it was last seen. */
	tabs->view.inner->stale |= tab != TAB_TREE;
}

void tabs_choose_threads(struct tree_settings *settings, pid_t tid, const char *label)
{
	char *pattern = thread_name_pattern(label);

	settings->tid = tid;
	settings->thread = tid ? NULL : intern(pattern);
	free(pattern);
}

static void show_selection(struct tabs *tabs)
{
	struct tree_settings settings = tree_view_settings(tabs->subject.tree);
	enum tab from = tabs->tab;

	if (from != TAB_THREADS && from != TAB_TIMELINE)
		return;
	tabs->thread_pattern = settings.thread;
	if (!(from == TAB_THREADS ? threads_tab_narrow : timeline_tab_narrow)(tabs->tabs[from],
									      &settings))
		return;
	tree_view_change(tabs->subject.tree, &settings);
	tabs_show(tabs, TAB_TREE);
	tabs->narrowed_by = from;
}

static void show_neighbour(struct tabs *tabs, int step)
{
	int tab = tabs->tab;

	do
		tab = (tab + step + TAB_COUNT) % TAB_COUNT;
	while (!tabs->tabs[tab]);
	tabs_show(tabs, tab);
}

bool tabs_act(struct view *view, struct request request)
{
	struct tabs *tabs = (struct tabs *)view;

	switch (request.action) {
	case ACTION_TAB:
		tabs_show(tabs, request.argument);
		return true;
	case ACTION_NEXT_TAB:
	case ACTION_PREVIOUS_TAB:
		show_neighbour(tabs, request.action == ACTION_NEXT_TAB ? 1 : -1);
		return true;
	case ACTION_OPEN:
		show_selection(tabs);
		return true;
	case ACTION_BACK:
		if (!tabs->narrowed_by)
			return false;
		tabs_show(tabs, tabs->narrowed_by);
		return true;
	default:
		return false;
	}
}

static struct words label_of(const struct tabs *tabs, enum tab tab, bool named)
{
	static const char *const names[TAB_COUNT] = {
		N_("Tree"),    N_("Spawns"),   N_("Threads"),
		N_("Latency"), N_("Findings"), N_("Timeline")
	};
	const struct subject *subject = &tabs->subject;
	size_t findings = subject->process ? subject->process->findings.count
					   : subject->samples->profile->findings.count;
	bool open = tab == tabs->tab;
	struct words name = words_format(" %s", _(names[tab]));

	if (!tabs->tabs[tab])
		return (struct words){ "" };
	if (tab == TAB_FINDINGS && findings)
		name = words_format("%s (%zu)", name.text, findings);
	return words_format("%c%d%s%c", open ? '[' : ' ', tab + 1, named || open ? name.text : "",
			    open ? ']' : ' ');
}

void tabs_draw(struct tabs *tabs, struct pen line)
{
	int width = 0;

	for (int i = 0; i < TAB_COUNT; i++)
		width += pen_measure(label_of(tabs, i, true).text);

	bool named = width <= pen_room(&line);

	for (int i = 0; i < TAB_COUNT; i++) {
		struct words label = label_of(tabs, i, named);
		struct pen pen = pen_split(&line, pen_measure(label.text));

		app_add_hotspot(tabs->view.app, &pen, (struct request){ ACTION_TAB, i });
		pen_text(&pen, i == (int)tabs->tab ? STYLE_BOLD | STYLE_ACCENT : STYLE_PLAIN,
			 label.text);
	}
	if (tabs->subject.process && !tabs->subject.unsampled)
		pen_right(&line, STYLE_PLAIN,
			  words_samples(tabs->subject.samples->profile->total).text);
}
