#include <string.h>

#include "format/field.h"
#include "format/table.h"
#include "model/secrets.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

enum {
	MARK_WIDTH = 2,
	INDENT = 4,
};

struct page {
	FILE *out;
	const struct column_view *view;
	struct table_style style;
	struct column_place places[COLUMN_COUNT];
	size_t count;
	int x; /* blanks are written only once something follows them */
};

static void put_at(struct page *page, int x, const char *text, enum tone tone)
{
	static const char *const codes[] = {
		[TONE_DIM] = "2", [TONE_GOOD] = "32", [TONE_WARNING] = "33", [TONE_BAD] = "31"
	};
	int blanks = MAX(x - page->x, 0);

	if (page->style.color && codes[tone])
		fprintf(page->out, "%*s\033[%sm%s\033[m", blanks, "", codes[tone], text);
	else
		fprintf(page->out, "%*s%s", blanks, "", text);
	page->x += blanks + field_width(text);
}

static void end_line(struct page *page)
{
	fputc('\n', page->out);
	page->x = 0;
}

static void put_cell(struct page *page, const struct column_place *place, const char *text,
		     enum tone tone)
{
	int width = MIN(field_width(text), place->width);
	int x = MARK_WIDTH + place->x + (column_get(place->id)->left ? 0 : place->width - width);

	put_at(page, x, field_left(text, width).text, tone);
}

static struct units_text spell(double value, int decimals, const char *unit)
{
	struct units_text out = { "-" };

	if (value >= 0)
		snprintf(out.text, sizeof(out.text), "%.*f%s", decimals, value, unit);
	return out;
}

static struct units_text spell_figure(double value)
{
	return spell(value, 0, "");
}

static void write_title(struct page *page)
{
	const struct table *table = page->view->table;
	time_t seconds = (time_t)(table->wall_ns / NS_PER_S);
	struct tm local = { 0 };
	char now[32], host[256];

	text_copy(host, sizeof(host), table->host ?: "-");
	text_make_printable(host);
	localtime_r(&seconds, &local);
	strftime(now, sizeof(now), "%F %T", &local);
	fprintf(page->out, "threadtop  %s  %s  ", host, now);
	fprintf(page->out, _("cost: self %s, probes about %s"),
		spell(table->self_percent, 1, "%").text, spell(table->probe_percent, 1, "%").text);
	if (table->ended)
		fprintf(page->out, "  %s", _("ended"));
	end_line(page);
}

static void write_totals(struct page *page)
{
	const struct table *table = page->view->table;
	bool rated = table->refreshes;

	fprintf(page->out, _("spawns %s/s   exits %s/s   failed %s/s   tasks %s of %s"),
		spell_figure(rated ? table->spawn_rate : -1).text,
		spell_figure(rated ? table->exit_rate : -1).text,
		spell_figure(rated && table->sight == SIGHT_LATENCY ? table->fail_rate : -1).text,
		spell_figure((double)table->tasks).text,
		spell_figure((double)table->tasks_max).text);
	if (rated && table->fork_rate >= 0) {
		fputs("   ", page->out);
		fprintf(page->out, _("forks %s/s"), spell_figure(table->fork_rate).text);
	}
	if (table->lost) {
		fputs("   ", page->out);
		fprintf(page->out, _("lost %s"), units_grouped(table->lost).text);
	}
	end_line(page);
	if (table->gap_ns) {
		fprintf(page->out, _("Nothing was recorded for %s before this."),
			units_duration((int64_t)table->gap_ns).text);
		end_line(page);
	}
	if (table->sight == SIGHT_PROC)
		fprintf(page->out, "%s\n",
			_("Net growth only, read from /proc: short-lived threads are not seen."));
	if (table->probes_shared)
		fprintf(page->out, "%s\n",
			_("Probes are in shared libraries: every process that creates a thread "
			  "pays."));
}

static void write_headings(struct page *page)
{
	for (size_t i = 0; i < page->count; i++) {
		const struct column_place *place = &page->places[i];
		const char *group = column_get(place->id)->group;

		if (!group || (i + 1 < page->count && column_get(place[1].id)->group == group))
			continue;

		int x = MARK_WIDTH + place->x + place->width - field_width(_(group));

		put_at(page, MAX(x, page->x + 1), _(group), TONE_DIM);
	}
	end_line(page);
	for (size_t i = 0; i < page->count; i++)
		put_cell(page, &page->places[i], _(column_get(page->places[i].id)->heading),
			 TONE_PLAIN);
	end_line(page);
}

static void mask_cell(struct cell *cell)
{
	char *masked = secrets_mask(cell->text);

	text_copy(cell->text, sizeof(cell->text), masked);
	free(masked);
}

static void write_row(struct page *page, const struct process *process)
{
	struct cell cell;

	if (process->findings.count)
		put_at(page, 0, "!", TONE_BAD);
	for (size_t i = 0; i < page->count; i++) {
		column_cell(page->places[i].id, process, page->view, &cell);
		if (page->places[i].id == COLUMN_COMMAND_LINE)
			mask_cell(&cell);
		put_cell(page, &page->places[i], cell.text, process->alive ? cell.tone : TONE_DIM);
	}
	end_line(page);
}

void table_write_paragraph(FILE *out, const char *sentences, int indent, int width)
{
	char *copy = xstrdup(sentences);

	text_make_printable(copy);
	for (const char *rest = copy; *rest; rest += strspn(rest, " ")) {
		int length = (int)field_wrap(rest, MAX(width - indent, 1));

		fprintf(out, "%*s%.*s\n", indent, "", length, rest);
		rest += length;
	}
	free(copy);
}

void table_write_finding(FILE *out, const char *subject, const struct finding *finding,
			 struct table_style style)
{
	struct page page = { .out = out, .style = style };
	struct finding_words words = finding_describe(finding);
	char *line = xasprintf("! %s [%s]: %s", subject, finding_name(finding->id), words.text);

	text_make_printable(line);
	end_line(&page);
	put_at(&page, 0, line, TONE_BAD);
	end_line(&page);
	table_write_paragraph(out, words.evidence ?: "", INDENT, style.width);
	table_write_paragraph(out, words.remedy ?: "", INDENT, style.width);
	free(line);
	finding_words_free(&words);
}

size_t table_write_findings(FILE *out, const struct process *process, enum finding_id id,
			    struct table_style style)
{
	size_t count = 0;

	vec_each(finding, &process->findings) {
		char subject[sizeof(process->comm) + 16];

		if (id != FINDING_COUNT && id != finding->id)
			continue;
		snprintf(subject, sizeof(subject), "%s %d", process->comm, process->pid);
		table_write_finding(out, subject, finding, style);
		count++;
	}
	return count;
}

void table_write_text(FILE *out, const struct column_view *view, struct table_style style)
{
	struct page page = { .out = out, .view = view, .style = style };
	process_vec rows = { 0 };

	page.count = column_layout(style.width - MARK_WIDTH, view->settings->sort, page.places);
	column_sort(view->table, view->settings->sort, false, &rows);
	write_title(&page);
	write_totals(&page);
	write_headings(&page);
	vec_each(row, &rows)
		write_row(&page, *row);
	vec_each(row, &rows)
		table_write_findings(out, *row, FINDING_COUNT, style);
	end_line(&page);
	vec_free(&rows);
}
