/*
 * The page is page.css, page.js and one block of JSON. All that comes from a target is in the
 * JSON, and the script puts it on the page only as text.
 */
#include "format/html.h"

#include "format/facts.h"
#include "format/html_threads.h"
#include "util/clock.h"
#include "util/i18n.h"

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
	{ "timeline", N_("Timeline") },
	{ "threads", N_("Threads") },
	{ "about", N_("About this profile") },
	{ "file", N_("File") },
	{ "notes", N_("Notes: {count}") },
	{ "moreFindings", N_("More findings ({count})") },
	{ "moreGroups", N_("Groups of threads left out: {count}") },
	{ "withoutIdle", N_("Leave out idle samples ({share})") },
	{ "atWork", N_("samples at work") },
	{ "folded", N_("{count} library frames") },
	{ "idle", N_("idle") },
	{ "THREAD", N_("THREAD") },
	{ "DOING", N_("DOING") },
	{ "MOSTLY", N_("MOSTLY") },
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

/* Takes over `text`, which may be NULL. */
static void put_taking(struct json_writer *json, const char *key, char *text)
{
	json_put_string(json, key, text);
	free(text);
}

static void put_texts(struct json_writer *json, const struct report *report,
		      const struct tree *tree)
{
	fact_vec facts = facts_of(report, tree);

	put_taking(json, "title", facts_title(report));
	put_taking(json, "brief", facts_in_brief(report, tree));
	json_put_string(json, "path", report->path);
	json_put_count(json, "notes", (int64_t)report->profile->notes.count);
	json_open(json, "facts", '[');
	vec_each(fact, &facts) {
		json_open(json, NULL, '[');
		json_put_string(json, NULL, fact->name);
		json_put_string(json, NULL, fact->value);
		json_close(json, ']');
	}
	json_close(json, ']');
	json_open(json, "words", '{');
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		json_put_string(json, words[i].key, _(words[i].text));
	json_close(json, '}');
	facts_free(&facts);
}

static void put_findings(struct json_writer *json, const struct profile *profile)
{
	json_open(json, "findings", '[');
	vec_each(entry, &profile->findings) {
		struct finding_words said = finding_describe(&entry->finding);

		json_open(json, NULL, '{');
		json_put_string(json, "id", finding_name(entry->finding.id));
		json_put_bool(json, "grave", finding_is_grave(entry->finding.id));
		put_taking(json, "subject", facts_finding_subject(entry));
		json_put_string(json, "text", said.text);
		json_put_string(json, "evidence", said.evidence);
		json_put_string(json, "remedy", said.remedy);
		json_put_real(json, "first", (double)entry->first_ns / NS_PER_S, 3);
		json_put_real(json, "last", (double)entry->last_ns / NS_PER_S, 3);
		json_close(json, '}');
		finding_words_free(&said);
	}
	json_close(json, ']');
}

/* Of nodes that have grown alike, the deepest says most. */
static char *summarize_change(const struct tree *tree)
{
	const struct tree_node *best = NULL;

	for (const struct tree_node *node = tree->nodes + 1; node < tree->nodes + tree->count;
	     node++)
		if (!node->parked &&
		    tree_change(tree, node) >= (best ? tree_change(tree, best) : 0.05))
			best = node;
	if (!best)
		return xstrdup(_("No function's share has grown."));
	return xasprintf(_("%s has grown most, from %.1f%% to %.1f%% of the samples."), best->name,
			 tree_old_percent(tree, best), tree_percent(tree, best, best->total));
}

/* page.js names these in the same order. */
static void put_node(struct json_writer *json, const struct tree *tree,
		     const struct tree_node *node)
{
	const uint64_t figures[] = {
		node->parent,
		node->total,
		node->self,
		node->running,
		node->old_total,
		node->idle,
		tree_heat(tree, node),
		node->parked,
		tree_is_idle(tree, node),
		node->frame && !origin_is_application(node->frame),
	};

	json_open(json, NULL, '[');
	json_put_string(json, NULL, node->name ?: "");
	put_taking(json, NULL, tree_summary(tree, node));
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		json_put_count(json, NULL, (int64_t)figures[i]);
	json_close(json, ']');
	putc('\n', json->out);
}

static void put_totals(struct json_writer *json, const char *key, uint64_t total, uint64_t parked)
{
	json_open(json, key, '[');
	json_put_count(json, NULL, (int64_t)total);
	json_put_count(json, NULL, (int64_t)parked);
	json_close(json, ']');
}

static void write_data(const struct report *report, FILE *out)
{
	struct tree *tree = tree_build_diff(report->old, report->profile, &report->settings);
	struct digest *digest = digest_new(report);
	struct json_writer json = { .out = out, .for_page = true };

	json_open(&json, NULL, '{');
	put_texts(&json, report, tree);
	put_taking(&json, "lead", tree->diff ? summarize_change(tree) : digest_summary(digest));
	put_findings(&json, report->profile);
	html_put_threads(&json, digest);
	html_put_timeline(&json, report);
	json_put_bool(&json, "diff", tree->diff);
	json_put_bool(&json, "statesKnown", tree->states_known);
	put_totals(&json, "totals", tree->total, tree->parked);
	put_totals(&json, "oldTotals", tree->old_total, tree->old_parked);
	json_open(&json, "nodes", '[');
	for (size_t i = 0; i < tree->count && !ferror(out); i++)
		put_node(&json, tree, &tree->nodes[i]);
	json_close(&json, ']');
	json_close(&json, '}');
	digest_free(digest);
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
