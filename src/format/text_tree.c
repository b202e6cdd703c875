#include "format/text_tree.h"

#include <inttypes.h>

#include "format/facts.h"
#include "format/field.h"
#include "format/table.h"
#include "util/i18n.h"
#include "util/text.h"

enum {
	/* Deeper nodes give their depth as a number, or a mail reader would wrap every line. */
	DEEPEST_INDENT = 24,
	FINDING_WIDTH = 78,
};

static void write_head(const struct report *report, const struct tree *tree, FILE *out)
{
	char *title = facts_title(report);
	fact_vec facts = facts_of(report, tree);
	int width = 0;

	fprintf(out, "%s\n\n", title);
	vec_each(fact, &facts)
		width = MAX(width, field_width(fact->name));
	vec_each(fact, &facts)
		fprintf(out, "%-*s  %s\n", field_pad(fact->name, width), fact->name, fact->value);
	vec_each(entry, &report->profile->findings) {
		char *subject = facts_finding_subject(entry);

		table_write_finding(out, subject, &entry->finding,
				    (struct table_style){ .width = FINDING_WIDTH });
		free(subject);
	}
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

static void write_heading(const char *text, int width, char follower, FILE *out)
{
	fprintf(out, "%*s%c", field_pad(text, width), text, follower);
}

static void write_nodes(const struct tree *tree, FILE *out)
{
	int digits = snprintf(NULL, 0, "%" PRIu64, MAX(tree->total, tree->parked));
	int width = MAX(digits, 8);

	write_heading(tree->diff ? _("CHANGE") : _("TOTAL"), tree->diff ? 7 : 6, ' ', out);
	write_heading(tree->diff ? _("OLD") : _("SELF"), 6, ' ', out);
	write_heading(tree->diff ? _("NEW") : _("RUN"), tree->diff ? 6 : 5, ' ', out);
	write_heading(_("SAMPLES"), width, '\n', out);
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
