#include "format/text_tree.h"

#include <inttypes.h>

#include "format/facts.h"
#include "util/i18n.h"
#include "util/text.h"

enum {
	/* Deeper nodes give their depth as a number, or a mail reader would wrap every line. */
	DEEPEST_INDENT = 24,
};

static int count_characters(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

static void write_head(const struct report *report, const struct tree *tree, FILE *out)
{
	char *title = facts_title(report);
	fact_vec facts = facts_of(report, tree);
	int width = 0;

	fprintf(out, "%s\n\n", title);
	vec_each(fact, &facts)
		width = MAX(width, count_characters(fact->name));
	vec_each(fact, &facts)
		fprintf(out, "%s%*s  %s\n", fact->name, width - count_characters(fact->name), "",
			fact->value);
	putc('\n', out);
	facts_free(&facts);
	free(title);
}

static void write_figures(const struct tree *tree, const struct tree_node *node, FILE *out)
{
	double share = tree_percent(tree, node, node->total);

	if (tree->diff) {
		fprintf(out, "%+6.1f%% %5.1f%% %5.1f%%", tree_change(tree, node),
			tree_old_percent(tree, node), share);
		return;
	}
	fprintf(out, "%5.1f%% %5.1f%% ", share, tree_percent(tree, node, node->self));
	if (tree->states_known)
		fprintf(out, "%4.0f%%", 100.0 * node->running / node->total);
	else
		fprintf(out, "%5s", "-");
}

static void write_node(const struct tree *tree, const struct tree_node *node, int count_width,
		       FILE *out)
{
	static const char *const marks[] = {
		[TREE_HEAT_PLAIN] = "",
		[TREE_HEAT_YELLOW] = "!",
		[TREE_HEAT_RED] = "!!",
	};
	char *name = xstrdup(node->name);

	text_make_printable(name);
	write_figures(tree, node, out);
	fprintf(out, " %*" PRIu64 " %-2s %*s", count_width, node->total,
		marks[tree_heat(tree, node)], 2 * (int)MIN(node->depth - 1, DEEPEST_INDENT), "");
	if (node->depth > DEEPEST_INDENT)
		fprintf(out, "[%" PRIu32 "] ", node->depth);
	fprintf(out, "%s\n", name);
	free(name);
}

static void write_nodes(const struct tree *tree, FILE *out)
{
	int digits = snprintf(NULL, 0, "%" PRIu64, MAX(tree->total, tree->parked));
	int width = MAX(digits, 8);

	if (tree->diff)
		fprintf(out, "%7s %6s %6s", _("CHANGE"), _("OLD"), _("NEW"));
	else
		fprintf(out, "%6s %6s %5s", _("TOTAL"), _("SELF"), _("RUN"));
	fprintf(out, " %*s\n", width, _("SAMPLES"));
	for (size_t i = 1; i < tree->count && !ferror(out); i++)
		write_node(tree, &tree->nodes[i], width, out);
}

void text_tree_write(const struct report *report, FILE *out)
{
	struct tree *tree = tree_build_diff(report->old, report->profile, &report->settings);

	write_head(report, tree, out);
	if (tree->count > 1)
		write_nodes(tree, out);
	else if (tree->omitted)
		fprintf(out, "%s\n", _("Every node is omitted; lower --min-percent to see them."));
	else
		fprintf(out, "%s\n", _("No samples are selected."));
	tree_free(tree);
}
