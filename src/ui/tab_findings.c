/* What is wrong with the process, the figures that show it, and what to do. */
#include "ui/app.h"
#include "ui/page.h"
#include "ui/tabs.h"
#include "ui/words.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

enum {
	INDENT = 2,
	MEASURE_MOST = 100, /* longer lines are hard to read */
};

struct findings_tab {
	struct page page;
	const struct subject *subject;
};

static size_t put_finding(struct page *page, size_t line, int end, const char *about,
			  const struct finding *finding)
{
	struct finding_words words = finding_describe(finding);
	unsigned int style = words_finding_style(finding) | STYLE_BOLD;
	const char *name = finding_name(finding->id);
	bool named = !*about && text_starts_with(words.text, name);
	const char *lead = _("What to do:");

	page_put(page, line, 0, words_finding_mark_style(finding), "!");
	line = page_wrap(page, line, INDENT, end, style,
			 named ? words.text
			       : words_format("%s%s: %s", name, about, words.text).text);
	if (*words.evidence)
		line = page_wrap(page, line, INDENT, end, STYLE_PLAIN, words.evidence);
	if (*words.remedy) {
		page_put(page, line, INDENT, STYLE_BOLD, lead);
		line = page_wrap(page, line, INDENT + pen_measure(lead) + 1, end, STYLE_PLAIN,
				 words.remedy);
	}
	finding_words_free(&words);
	return line;
}

static struct words amount(const struct limit *limit, int64_t value)
{
	bool bytes = limit->kind == LIMIT_ADDRESS_SPACE;

	return words_format("%s", (bytes ? units_bytes(value) : units_grouped(value)).text);
}

static size_t put_limit(struct page *page, size_t line, int end, const struct limit *limit)
{
	struct words name = limit->owner
				    ? words_format("%s (%s)", limit_name(limit->kind), limit->owner)
				    : words_format("%s", limit_name(limit->kind));
	struct words text =
		words_format(_("The nearest limit is %s: %s of %s in use."), name.text,
			     amount(limit, limit->used).text, amount(limit, limit->max).text);

	return page_wrap(page, line, INDENT, end, STYLE_PLAIN, text.text);
}

static struct words what_was_checked(const struct subject *subject)
{
	if (!subject->focus.service || !subject->members.count)
		return words_no_findings(subject->table, subject->process);

	struct table service = *subject->table;

	service.processes.at = (struct process **)subject->members.at;
	service.processes.count = subject->members.count;
	return words_no_findings(&service, NULL);
}

static void put_saved(struct page *page, int end, const struct profile *profile)
{
	size_t line = 0;

	vec_each(entry, &profile->findings) {
		struct words about =
			words_format(", %s%s%s %d", entry->host ?: "", entry->host ? " " : "",
				     entry->process ?: "?", entry->pid);

		line = put_finding(page, line + 1, end, about.text, &entry->finding);
	}
	if (!profile->findings.count)
		page_wrap(page, 1, INDENT, end, STYLE_PLAIN, _("This profile holds no findings."));
}

static size_t arrange(struct view *view)
{
	struct page *page = (struct page *)view;
	const struct subject *subject = ((struct findings_tab *)view)->subject;
	int end = MIN(view->width, MEASURE_MOST);
	size_t line = 0;

	page_clear(view);
	if (!subject->process) {
		put_saved(page, end, subject->samples->profile);
		return page->lines.count;
	}
	vec_each(finding, &subject->process->findings)
		line = put_finding(page, line + 1, end, "", finding);
	if (!subject->process->findings.count)
		line = page_wrap(page, line + 1, INDENT, end, STYLE_GOOD,
				 what_was_checked(subject).text);
	if (subject->process->limit.kind)
		line = put_limit(page, line + 1, end, &subject->process->limit);
	if (subject->process->findings.count && subject->table->sight != SIGHT_LATENCY)
		page_wrap(page, line + 1, INDENT, end, STYLE_DIM,
			  _("Without latency probes, slow and failed creations go unseen."));
	return page->lines.count;
}

struct view *findings_tab_new(struct app *app, const struct subject *subject)
{
	static const struct view_ops ops = { PAGE_OPS, .arrange = arrange, .hints = page_hints };
	struct findings_tab *tab = view_new(app, &ops, sizeof(*tab));

	tab->subject = subject;
	return &tab->page.view;
}
