/*
 * Histograms of the time to create a thread and of its life, and where slow creations spent theirs.
 */
#include <string.h>

#include "ui/app.h"
#include "ui/page.h"
#include "ui/tabs.h"
#include "ui/words.h"
#include "util/i18n.h"
#include "util/units.h"

enum {
	BUCKETS_PER_DOUBLING = 8,
	BARS_MOST = 11, /* so that all fits in 24 lines */
	LABEL_WIDTH = 12,
	COUNT_WIDTH = 10,
	PANE_WIDTH_LEAST = 39,
	PANE_WIDTH_MOST = 70,
	PANE_GAP = 2,
};

struct latency_tab {
	struct page page;
	const struct subject *subject;
};

struct pane {
	struct page *page;
	size_t line;
	int x, width;
};

static void put_text(struct pane *pane, unsigned int style, const char *text)
{
	pane->line = page_wrap(pane->page, pane->line, pane->x, pane->x + pane->width, style, text);
}

static void put_right(struct pane *pane, int end, unsigned int style, const char *text)
{
	page_put(pane->page, pane->line, pane->x + end - pen_measure(text), style, text);
}

/* What is not nothing shows, however small beside the rest. */
static void put_bar(struct pane *pane, int x, double fraction, unsigned int style)
{
	int length = (int)(fraction * (pane->width - x) + 0.5);
	char bar[4 * PANE_WIDTH_MOST + 1] = "", *end = bar;

	if (length <= 0 && fraction > 0)
		stpcpy(end, pen_glyph(GLYPH_SLIVER));
	while (length-- > 0)
		end = stpcpy(end, pen_glyph(GLYPH_FULL));
	page_put(pane->page, pane->line++, pane->x + x, style, bar);
}

static uint64_t count_between(const struct histogram *histogram, unsigned int from, unsigned int to)
{
	uint64_t count = 0;

	for (unsigned int i = from; i < MIN(to, ABI_BUCKETS); i++)
		count += histogram->buckets[i];
	return count;
}

/* `settings` colours the bars as latencies; it is NULL for lifetimes. */
static void put_bars(struct pane *pane, const struct histogram *histogram,
		     const struct settings *settings)
{
	unsigned int first = 0, last = ABI_BUCKETS - 1, step = BUCKETS_PER_DOUBLING;
	uint64_t most = 1;

	while (first < last && !histogram->buckets[first])
		first++;
	while (last > first && !histogram->buckets[last])
		last--;
	while (last / step - first / step >= BARS_MOST)
		step += BUCKETS_PER_DOUBLING;
	first -= first % step;
	for (unsigned int at = first; at <= last; at += step)
		most = MAX(most, count_between(histogram, at, at + step));
	for (unsigned int at = first; at <= last; at += step) {
		uint64_t count = count_between(histogram, at, at + step);
		int64_t from = histogram_bucket_start(at);
		int64_t to = histogram_bucket_start(MIN(at + step, ABI_BUCKETS - 1));
		unsigned int style = count ? STYLE_PLAIN : STYLE_DIM;

		put_right(pane, LABEL_WIDTH - 7, style, units_duration(from).text);
		put_right(pane, LABEL_WIDTH - 6, STYLE_DIM, "-");
		put_right(pane, LABEL_WIDTH - 1, style, units_duration(to).text);
		put_right(pane, LABEL_WIDTH + COUNT_WIDTH - 1, style, units_grouped(count).text);
		put_bar(pane, LABEL_WIDTH + COUNT_WIDTH, (double)count / most,
			settings ? (unsigned int)column_latency_tone((from + to) / 2, settings)
				 : STYLE_ACCENT);
	}
}

static void put_histogram(struct pane *pane, const struct histogram *histogram,
			  const struct settings *settings)
{
	put_text(pane, STYLE_PLAIN,
		 words_format(_("P50 %s  P99 %s  max %s"),
			      units_duration(histogram_percentile(histogram, 0.5)).text,
			      units_duration(histogram_percentile(histogram, 0.99)).text,
			      units_duration(histogram->max_ns).text)
			 .text);
	put_bars(pane, histogram, settings);
}

/*
 * Where nothing has happened within the window, what happened before it is worth more than a void.
 */
static bool shows_recent(const struct subject *subject)
{
	const struct durations *durations = subject->process->durations;

	return subject->table->window_ns &&
	       (!durations || durations->latency.count || durations->lifetime.count);
}

static void put_title(struct pane *pane, const struct subject *subject, const char *title)
{
	page_put(pane->page, pane->line, pane->x, STYLE_BOLD, title);

	struct words period =
		shows_recent(subject)
			? words_format(_("last %s"), words_elapsed(subject->table->window_ns).text)
			: words_format("%s", _("since the start"));
	int x = pane->x + pen_measure(title) + 2;

	pane->line =
		page_wrap(pane->page, pane->line, x, pane->x + pane->width, STYLE_DIM, period.text);
}

static const struct tally *tally_of(const struct subject *subject)
{
	return shows_recent(subject) ? &subject->process->recent : &subject->process->total;
}

static void put_creation(struct pane *pane, const struct subject *subject,
			 const struct settings *settings)
{
	const struct durations *durations = subject->process->durations;
	const struct tally *tally = tally_of(subject);

	put_title(pane, subject, _("Time to create"));
	if (durations && tally->timed)
		put_histogram(pane,
			      shows_recent(subject) ? &durations->latency
						    : &durations->total_latency,
			      settings);
	if (subject->table->sight != SIGHT_LATENCY)
		put_text(pane, STYLE_ACCENT, _("The latency probes are off; L turns them on."));
	else if (tally->timed < tally->spawned)
		put_text(pane, STYLE_DIM,
			 words_format(_("%s of %s creations were timed."),
				      units_grouped(tally->timed).text,
				      units_grouped(tally->spawned).text)
				 .text);
	else if (!tally->timed)
		put_text(pane, STYLE_DIM, _("No thread was created."));
}

static void put_lifetime(struct pane *pane, const struct subject *subject)
{
	const struct durations *durations = subject->process->durations;
	const struct tally *tally = tally_of(subject);
	const struct histogram *histogram = NULL;

	if (durations)
		histogram =
			shows_recent(subject) ? &durations->lifetime : &durations->total_lifetime;
	put_title(pane, subject, _("Lifetime"));
	if (!histogram || !histogram->count) {
		put_text(pane, STYLE_DIM, _("No thread was seen to end."));
		return;
	}
	put_histogram(pane, histogram, NULL);
	put_text(
		pane, STYLE_PLAIN,
		words_format(_("%s ended within 1 s."),
			     words_percent(100.0 * tally->short_lived / MAX(tally->exited, 1)).text)
			.text);
}

static void put_slow(struct pane *pane, const struct tally *tally)
{
	const struct {
		const char *name;
		uint64_t ns;
	} causes[] = { { _("waiting for a CPU"), tally->slow_cpu_ns },
		       { _("memory"), tally->slow_memory_ns },
		       { _("waiting for a lock"), tally->slow_lock_ns } };
	double total = MAX(tally->slow_cpu_ns + tally->slow_memory_ns + tally->slow_lock_ns, 1);
	int x = 0;

	if (!tally->slow) {
		put_text(pane, STYLE_GOOD, _("No creation took over 1 ms."));
		return;
	}
	put_text(
		pane, STYLE_BOLD,
		words_format(P_("%s creation (%s) took over 1 ms. The time went to:",
				"%s creations (%s) took over 1 ms. The time went to:", tally->slow),
			     units_grouped(tally->slow).text,
			     words_percent(100.0 * tally->slow / tally->timed).text)
			.text);
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		x = MAX(x, pen_measure(causes[i].name) + 2);
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		page_put(pane->page, pane->line, 2, STYLE_PLAIN, causes[i].name);
		put_right(pane, x + 7, STYLE_PLAIN, units_duration(causes[i].ns).text);
		put_right(pane, x + 14, STYLE_PLAIN,
			  words_percent(100 * causes[i].ns / total).text);
		put_bar(pane, x + 15, causes[i].ns / total, STYLE_ACCENT);
	}
}

static size_t arrange(struct view *view)
{
	struct page *page = (struct page *)view;
	const struct subject *subject = ((struct latency_tab *)view)->subject;
	bool beside = view->width >= 2 * PANE_WIDTH_LEAST + PANE_GAP;
	int width = MIN(beside ? (view->width - PANE_GAP) / 2 : view->width, PANE_WIDTH_MOST);
	struct pane first = { page, 1, 0, width }, second = { page, 1, width + PANE_GAP, width };

	page_clear(view);
	put_creation(&first, subject, &view->app->settings);
	if (!beside)
		second = (struct pane){ page, first.line + 1, 0, width };
	put_lifetime(&second, subject);

	struct pane below = { page, MAX(first.line, second.line) + 1, 0,
			      MIN(view->width, PANE_WIDTH_MOST) };

	if (tally_of(subject)->timed)
		put_slow(&below, tally_of(subject));
	return page->lines.count;
}

struct view *latency_tab_new(struct app *app, const struct subject *subject)
{
	static const struct view_ops ops = { PAGE_OPS, .arrange = arrange, .hints = page_hints };
	struct latency_tab *tab = view_new(app, &ops, sizeof(*tab));

	tab->subject = subject;
	return &tab->page.view;
}
