#include "model/tree.h"

#include <stdio.h>

#include "model/frame_text.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

/* A node is idle from this share, as long as it has no more than that of all that is not. */
#define IDLE_PERCENT 90
#define WORK_PERCENT 10
/* From here on it is idle even if it has the only work: a stray sample of a thread that wakes. */
#define WHOLLY_IDLE_PERCENT 99.9

void tree_free(struct tree *tree)
{
	if (!tree)
		return;
	free(tree->nodes);
	free(tree);
}

/* One division, so that 5 of 10,000 is the very number that "0.05" reads as. */
static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

double tree_percent(const struct tree *tree, const struct tree_node *node, uint64_t count)
{
	return percent(count, node->parked ? tree->parked : tree->total);
}

double tree_old_percent(const struct tree *tree, const struct tree_node *node)
{
	return percent(node->old_total, node->parked ? tree->old_parked : tree->old_total);
}

double tree_change(const struct tree *tree, const struct tree_node *node)
{
	return tree_percent(tree, node, node->total) - tree_old_percent(tree, node);
}

bool tree_is_idle(const struct tree *tree, const struct tree_node *node)
{
	double idle = percent(node->idle, node->total);
	double work = percent(node->total - node->idle, tree->nodes->total - tree->nodes->idle);

	return idle >= WHOLLY_IDLE_PERCENT || (idle >= IDLE_PERCENT && work <= WORK_PERCENT);
}

enum tree_heat tree_heat(const struct tree *tree, const struct tree_node *node)
{
	/*
	 * The difference of two rounded shares may be a hair over a threshold that it only meets.
	 */
	double size =
		tree->diff ? tree_change(tree, node) - 1e-9 : tree_percent(tree, node, node->total);

	if (size > tree->settings.red_percent)
		return TREE_HEAT_RED;
	return size > tree->settings.yellow_percent ? TREE_HEAT_YELLOW : TREE_HEAT_PLAIN;
}

/* Each of these gives one part of the summary, to be freed, or NULL. */

static char *describe_place(const struct tree *tree, const struct tree_node *node)
{
	const struct frame *frame = node->frame;

	if (!frame || (tree->settings.lines && frame->file && frame->line))
		return NULL;
	if (frame->file && frame->line)
		return frame_text_place(frame);
	if (frame->file || frame->module)
		return xstrdup(text_basename(frame->file ? frame->file : frame->module));
	return NULL;
}

static char *describe_change(const struct tree *tree, const struct tree_node *node)
{
	if (!tree->diff)
		return NULL;
	return xasprintf(_("from %s to %s samples"), units_grouped(node->old_total).text,
			 units_grouped(node->total).text);
}

static char *describe_threads(UNUSED const struct tree *tree, const struct tree_node *node)
{
	if (!node->threads)
		return NULL;
	return xasprintf(P_("%s thread", "%s threads", node->threads),
			 units_grouped(node->threads).text);
}

/* A part that is neither nothing nor all never reads as 0% or 100%. */
static int whole_percent(uint64_t part, uint64_t whole)
{
	int rounded = (int)(percent(part, whole) + 0.5);

	return MAX(1, MIN(rounded, 99));
}

static char *describe_running(const struct tree *tree, const struct tree_node *node)
{
	if (!tree->states_known || !node->running)
		return NULL;
	if (node->running == node->total)
		return xstrdup(_("all running"));
	return xasprintf(_("%d%% running"), whole_percent(node->running, node->total));
}

static char *describe_waiting(const struct tree *tree, const struct tree_node *node)
{
	if (node->parked)
		return xstrdup(_("parked, on no thread"));
	if (!node->wait)
		return tree->states_known && node->total && !node->running
			       ? xstrdup(_("all waiting"))
			       : NULL;
	if (node->in_wait == node->total)
		return xasprintf(_("all waiting in %s"), node->wait);
	return xasprintf(_("%d%% waiting in %s"), whole_percent(node->in_wait, node->total),
			 node->wait);
}

char *tree_summary(const struct tree *tree, const struct tree_node *node)
{
	static char *(*const parts[])(const struct tree *, const struct tree_node *) = {
		describe_place,	  describe_change,  describe_threads,
		describe_running, describe_waiting,
	};
	char *summary = xstrdup("");

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char *part = parts[i](tree, node), *before = summary;

		if (!part)
			continue;
		summary = xasprintf("%s%s%s", before, *before ? "  " : "", part);
		free(before);
		free(part);
	}
	return summary;
}
