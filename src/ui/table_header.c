#include "ui/table_header.h"

#include <inttypes.h>

#include "ui/grid.h"
#include "ui/layout.h"
#include "ui/screens.h"
#include "ui/words.h"
#include "util/clock.h"
#include "util/i18n.h"

enum {
	HEADER_TREND_WIDTH = 12,
	NARROW_BELOW = 72, /* columns; the header then does without the cost and the trend */
	WIDE_FROM = 110,
};

static struct words cost_of(const struct table *table, bool roomy)
{
	if (table->self_percent < 0)
		return words_format("%s", "");
	if (table->probe_percent < 0)
		return words_format(_("cost: self %.1f%%"), table->self_percent);
	if (table->probes_shared && table->sight == SIGHT_LATENCY && roomy)
		return words_format(_("cost: self %.1f%%, machine-wide probes about %.1f%%"),
				    table->self_percent, table->probe_percent);
	return words_format(_("cost: self %.1f%%, probes ~%.1f%%"), table->self_percent,
			    table->probe_percent);
}

/* Where the line is short the refresh interval goes first, and then the end of the host's name. */
static void draw_title(const struct app *app, struct pen pen)
{
	const struct table *table = app->table;

	pen_text(&pen, STYLE_BOLD, PACKAGE_NAME);
	if (pen.end >= NARROW_BELOW)
		pen_right(&pen, STYLE_DIM, cost_of(table, pen.end >= WIDE_FROM).text);

	struct words time = words_time(TIME_OF_DAY, table->wall_ns);
	struct words pace =
		words_format(_("every %gs"), (double)app->settings.refresh_ns / NS_PER_S);
	struct words load =
		table->load < 0 ? (struct words){ "" } : words_format(_("load %.1f"), table->load);
	const char *last = table->ended ? _("ended") : load.text;
	const char *host = table->host ? table->host : "";
	int room = pen_room(&pen) - pen_measure(time.text) - pen_measure(last) - 4;
	struct pen place = pen_split(&pen, MIN(pen_measure(host) + 2, room));
	bool overloaded = table->cpus && table->load > table->cpus;

	pen_part(&place, STYLE_PLAIN, host);
	pen_part(&pen, STYLE_PLAIN, time.text);
	if (!table->past && pen_room(&pen) >= pen_measure(pace.text) + pen_measure(last) + 4)
		pen_part(&pen, STYLE_PLAIN, pace.text);
	if (table->ended)
		pen_part(&pen, STYLE_WARNING | STYLE_REVERSE, last);
	else
		pen_part(&pen, overloaded ? STYLE_BOLD : STYLE_PLAIN, last);
}

static const char *what_is_lacking(const struct table *table)
{
	if (table->sight == SIGHT_PROC)
		return _("/proc only: short-lived threads unseen");
	return table->without_bpf ? _("perf, no BPF") : _("latency off");
}

static void draw_totals(const struct table *table, bool ascii, struct pen pen)
{
	bool known = table->refreshes, timed = table->sight == SIGHT_LATENCY;
	struct words spawns = words_rate(known ? table->spawn_rate : -1);
	char trend[3 * HEADER_TREND_WIDTH + 1];

	column_trend_text(&table->trend, HEADER_TREND_WIDTH, ascii, trend);
	pen_format(&pen, STYLE_BOLD,
		   table->sight == SIGHT_PROC ? _("net growth %s/s") : _("spawns %s/s"),
		   spawns.text);
	if (pen.end >= NARROW_BELOW)
		pen_format(&pen, STYLE_ACCENT, " %s", trend);
	if (table->sight != SIGHT_PROC)
		pen_part(&pen, STYLE_PLAIN,
			 words_format(_("exits %s/s"),
				      words_rate(known ? table->exit_rate : -1).text)
				 .text);
	if (timed)
		pen_part(&pen, known && table->fail_rate > 0 ? STYLE_BAD : STYLE_PLAIN,
			 words_format(_("failed %s/s"),
				      words_rate(known ? table->fail_rate : -1).text)
				 .text);
	else
		pen_part(&pen, STYLE_WARNING, what_is_lacking(table));
	if (table->fork_rate >= 0)
		pen_part(&pen, STYLE_PLAIN,
			 words_format(_("forks %s/s"),
				      words_rate(known ? table->fork_rate : -1).text)
				 .text);
	if (table->tasks < 0)
		return;
	if (table->tasks_max < 0 || !pen_right(&pen, STYLE_PLAIN,
					       words_format(_("tasks %" PRId64 " of %" PRId64),
							    table->tasks, table->tasks_max)
						       .text))
		pen_right(&pen, STYLE_PLAIN, words_format(_("tasks %" PRId64), table->tasks).text);
}

static void draw_gravest(const struct table *table, const struct table *unfolded,
			 struct layout *layout)
{
	const struct process *process = column_gravest(table);

	if (process)
		words_draw_finding(layout, process->comm, process->pid, process->findings.at);
	else
		layout_sentence(layout, layout_line(layout), STYLE_DIM,
				words_no_findings(unfolded, NULL).text);
}

/* Above each run of columns that share a group; it may reach over the blank to their left. */
static void draw_groups(const struct grid *grid, struct pen line)
{
	for (int i = 0, first_x = 0; i < COLUMN_COUNT; i++) {
		const char *group = column_get(i)->group;
		int next = i + 1;

		if (!grid->places[i].width || !group)
			continue;
		while (next < COLUMN_COUNT && !grid->places[next].width)
			next++;
		first_x = first_x ? first_x : grid->places[i].x;
		if (next < COLUMN_COUNT && column_get(next)->group == group)
			continue;

		int end = grid->places[i].x + grid->places[i].width;

		line.x = MAX(MIN(first_x, end - pen_measure(_(group))), line.x ? line.x + 1 : 0);
		pen_cell(&line, end - line.x, STYLE_DIM | STYLE_RIGHT, _(group));
		first_x = 0;
	}
}

void table_header_draw(struct view *view, const struct table *table, struct layout *layout)
{
	rewind_draw_banner(view->app, layout);
	draw_title(view->app, layout_line(layout));
	draw_totals(table, view->app->settings.ascii, layout_line(layout));
	draw_gravest(table, view->app->table, layout);
	draw_groups(view->grid, layout_line(layout));
}
