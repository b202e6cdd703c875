/*
 * The page is page.css, page.js and one block of JSON. All that comes from a target is in the
 * JSON, and the script puts it on the page only as text.
 */
#include "format/html.h"

#include <inttypes.h>
#include <string.h>

#include "format/facts.h"
#include "util/i18n.h"
#include "util/text.h"

static const char style[] = {
#include "format/page.css.inc"
};

static const char script[] = {
#include "format/page.js.inc"
};

/* What the script calls each of its texts. */
static const struct {
	const char *key, *text;
} words[] = {
	{ "tree", N_("Call tree") },
	{ "flame", N_("Flame graph") },
	{ "search", N_("Search") },
	{ "expand", N_("Expand all") },
	{ "collapse", N_("Collapse all") },
	{ "hottest", N_("Hottest path") },
	{ "all", N_("all samples") },
	{ "none", N_("No samples are selected.") },
	{ "hint", N_("Point at a function for its summary. Click the flame graph to zoom.") },
	{ "found", N_("Matches: {count}, in {share} of the samples") },
	{ "samples", N_("Samples: {count}") },
	{ "more", N_("Show more rows ({count} left)") },
	{ "TOTAL", N_("TOTAL") },
	{ "SELF", N_("SELF") },
	{ "RUN", N_("RUN") },
	{ "CHANGE", N_("CHANGE") },
	{ "OLD", N_("OLD") },
	{ "NEW", N_("NEW") },
	{ "SAMPLES", N_("SAMPLES") },
};

/* With no '<' in it, nothing can end the element that it stands in. */
static void write_string(const char *text, FILE *out)
{
	char *printable = xstrdup(text);

	text_make_printable(printable);
	putc('"', out);
	for (const char *c = printable; *c; c++)
		if (strchr("<\"\\", *c))
			fprintf(out, "\\u%04x", *c);
		else
			putc(*c, out);
	putc('"', out);
	free(printable);
}

static void write_pair(size_t index, const char *name, const char *value, FILE *out)
{
	fputs(index ? ",[" : "[", out);
	write_string(name, out);
	putc(',', out);
	write_string(value, out);
	putc(']', out);
}

static void write_texts(const struct report *report, const struct tree *tree, FILE *out)
{
	char *title = facts_title(report);
	fact_vec facts = facts_of(report, tree);

	fputs("\"title\":", out);
	write_string(title, out);
	fputs(",\n\"facts\":[", out);
	for (size_t i = 0; i < facts.count; i++)
		write_pair(i, facts.at[i].name, facts.at[i].value, out);
	fputs("],\n\"words\":[", out);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		write_pair(i, words[i].key, _(words[i].text), out);
	fputs("],\n", out);
	facts_free(&facts);
	free(title);
}

/* page.js names these in the same order. */
static void write_node(const struct tree *tree, const struct tree_node *node, FILE *out)
{
	char *summary = tree_summary(tree, node);

	putc('[', out);
	write_string(node->name ? node->name : "", out);
	fprintf(out, ",%" PRIu32 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%d,%d,",
		node->parent, node->total, node->self, node->running, node->old_total,
		tree_heat(tree, node), node->parked);
	write_string(summary, out);
	putc(']', out);
	free(summary);
}

static void write_data(const struct report *report, FILE *out)
{
	struct tree *tree = tree_build_diff(report->old, report->profile, &report->settings);

	putc('{', out);
	write_texts(report, tree, out);
	fprintf(out, "\"diff\":%d,\"statesKnown\":%d,", tree->diff, tree->states_known);
	fprintf(out, "\"totals\":[%" PRIu64 ",%" PRIu64 "],", tree->total, tree->parked);
	fprintf(out, "\"oldTotals\":[%" PRIu64 ",%" PRIu64 "],", tree->old_total, tree->old_parked);
	fputs("\n\"nodes\":[", out);
	for (size_t i = 0; i < tree->count && !ferror(out); i++) {
		fputs(i ? ",\n" : "\n", out);
		write_node(tree, &tree->nodes[i], out);
	}
	fputs("]}", out);
	tree_free(tree);
}

void html_write(const struct report *report, FILE *out)
{
	fputs("<!DOCTYPE html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	      "<title>threadtop</title>\n<style>\n",
	      out);
	fwrite(style, 1, sizeof(style), out);
	fprintf(out, "</style>\n</head>\n<body>\n<noscript>%s</noscript>\n",
		_("This profile needs JavaScript. Save the file and open it in a browser."));
	fputs("<script type=\"application/json\" id=\"data\">", out);
	write_data(report, out);
	fputs("</script>\n<script>\n", out);
	fwrite(script, 1, sizeof(script), out);
	fputs("</script>\n</body>\n</html>\n", out);
}
