#include "ui/tree_rows.h"

#include <inttypes.h>
#include <string.h>

#include "model/note.h"
#include "ui/app.h"
#include "ui/names.h"
#include "util/i18n.h"

enum {
	/* The share of samples with unnamed frames from which that gets a few words, and a note. */
	UNNAMED_MENTIONED_PERCENT = 1,
	UNNAMED_EXPLAINED_PERCENT = 20,
};

enum {
	DIFF_CHANGE = TREE_TOTAL,
	DIFF_OLD,
	DIFF_NEW
};

/* Without colour, heat needs a column of its own. */
static const struct grid_column tree_columns[TREE_COLUMNS] = {
	{ "", .width = 2 },
	{ N_("TOTAL"), N_("share of the samples that hold this call path"), .width = 6 },
	{ N_("SELF"), N_("share of the samples that end in this very call"), .width = 6,
	  .priority = 2 },
	{ N_("RUN"), N_("of the node's samples, those that were running and not waiting"),
	  .width = 5, .priority = 1 },
	{ N_("SAMPLES"), N_("how many samples hold this call path"), .width = 8, .priority = 3 },
	{ "", .width = 36, .stretch = 1, .left = true },
};

static const struct grid_column diff_columns[TREE_COLUMNS] = {
	{ "", .width = 2 },
	{ N_("CHANGE"), N_("percentage points by which this call path has grown"), .width = 6 },
	{ N_("OLD"), N_("its share of the older profile"), .width = 6, .priority = 2 },
	{ N_("NEW"), N_("its share of the newer profile"), .width = 6, .priority = 1 },
	{ N_("SAMPLES"), N_("how many samples hold this call path"), .width = 8, .priority = 3 },
	{ "", .width = 36, .stretch = 1, .left = true },
};

void tree_rows_columns(struct grid_column columns[TREE_COLUMNS], bool diff)
{
	memcpy(columns, diff ? diff_columns : tree_columns, sizeof(tree_columns));
}

unsigned int tree_rows_heat_style(const struct tree *tree, const struct tree_node *node)
{
	static const unsigned int styles[] = { [TREE_HEAT_PLAIN] = STYLE_PLAIN,
					       [TREE_HEAT_YELLOW] = STYLE_WARNING,
					       [TREE_HEAT_RED] = STYLE_BAD };
	bool shrunk = tree->diff && tree_change(tree, node) < -tree->settings.yellow_percent;

	return shrunk ? STYLE_GOOD : styles[tree_heat(tree, node)];
}

static void draw_shares(const struct grid *grid, const struct tree *tree,
			const struct tree_node *node, unsigned int heat, const struct pen *pen)
{
	grid_text(grid, pen, TREE_TOTAL, heat,
		  words_percent(tree_percent(tree, node, node->total)).text);
	grid_text(grid, pen, TREE_SELF, node->self ? STYLE_PLAIN : STYLE_DIM,
		  words_percent(tree_percent(tree, node, node->self)).text);
	if (!tree->states_known || !node->total)
		grid_text(grid, pen, TREE_RUN, STYLE_DIM, "-");
	else if (node->running && node->running * 200 <= node->total)
		grid_text(grid, pen, TREE_RUN, STYLE_PLAIN, "<1%");
	else
		grid_format(grid, pen, TREE_RUN, node->running ? STYLE_PLAIN : STYLE_DIM, "%.0f%%",
			    100.0 * node->running / node->total);
}

static void draw_change(const struct grid *grid, const struct tree *tree,
			const struct tree_node *node, unsigned int heat, const struct pen *pen)
{
	grid_format(grid, pen, DIFF_CHANGE, heat, "%+.1f", tree_change(tree, node));
	grid_text(grid, pen, DIFF_OLD, STYLE_PLAIN,
		  words_percent(tree_old_percent(tree, node)).text);
	grid_text(grid, pen, DIFF_NEW, STYLE_PLAIN,
		  words_percent(tree_percent(tree, node, node->total)).text);
}

static struct words run_title(uint32_t length)
{
	return words_format(P_("%u library frame", "%u library frames", length), length);
}

static void draw_name(const struct built_tree *built, struct tree_row row, unsigned int style,
		      struct pen *pen)
{
	const struct tree_node *nodes = built->tree->nodes, *node = &nodes[row.node];
	bool own = built->has_libraries && built_tree_is_application(built, row.node);
	bool begins_idle = tree_is_idle(built->tree, node) &&
			   (!node->parent || !tree_is_idle(built->tree, &nodes[node->parent]));
	const char *tag = begins_idle && row.kind != TREE_ROW_IN_RUN ? _("idle") : "";

	if (row.kind == TREE_ROW_RUN) {
		pen_text(pen, STYLE_DIM, run_title(row.length).text);
		if (pen_room(pen) > 12)
			pen_format(pen, STYLE_DIM, ": %s",
				   names_shorten(node->name, pen_room(pen) - 2).text);
		return;
	}
	if (row.kind == TREE_ROW_AFTER_RUN) {
		pen_format(pen, STYLE_DIM, "%s ", pen_glyph(GLYPH_CALLS));
		tag = tree_is_idle(built->tree, node) ? _("idle") : "";
	}

	int room = pen_room(pen) - (*tag ? pen_measure(tag) + 2 : 0);

	if (tree_is_idle(built->tree, node))
		style = STYLE_DIM;
	else if (own || !node->frame)
		style |= STYLE_BOLD;
	pen_text(pen, style, names_shorten(node->name, room).text);
	pen_part(pen, STYLE_ACCENT, tag);
}

void tree_rows_draw(struct view *view, const struct built_tree *built, size_t item, struct pen *pen)
{
	static const char *const marks[] = {
		[TREE_HEAT_PLAIN] = "", [TREE_HEAT_YELLOW] = "!", [TREE_HEAT_RED] = "!!"
	};
	const struct tree *tree = built->tree;
	struct tree_row row = built_tree_row(built, item);
	const struct tree_node *node = &tree->nodes[row.node];
	unsigned int style = tree_rows_heat_style(tree, node);

	if (pen->base & STYLE_REVERSE) {
		pen->base |= style;
		pen_fill(*pen);
	}
	grid_text(view->grid, pen, TREE_MARK, style, marks[tree_heat(tree, node)]);
	(tree->diff ? draw_change : draw_shares)(view->grid, tree, node, style, pen);
	if (row.kind == TREE_ROW_RUN && !tree->diff)
		grid_text(view->grid, pen, TREE_SELF, STYLE_PLAIN, "");
	grid_format(view->grid, pen, TREE_SAMPLES, STYLE_PLAIN, "%" PRIu64, node->total);

	struct pen name = grid_pen(view->grid, pen, TREE_NAME);

	pen_blank(&name, 1);
	view_draw_branch(view, item, &name);
	draw_name(built, row, style, &name);
}

/* A long name gives way to the facts, since its row has it too. */
void tree_rows_describe(const struct built_tree *built, size_t item, struct pen *pen)
{
	struct tree_row row = built_tree_row(built, item);
	const struct tree_node *node = &built->tree->nodes[row.node];

	if (row.kind == TREE_ROW_RUN) {
		pen_text(pen, STYLE_BOLD, run_title(row.length).text);
		pen_part(pen, STYLE_PLAIN, _("that only pass calls on to the row below"));
		return;
	}

	char *facts = tree_summary(built->tree, node);
	int room = MAX(pen_room(pen) - pen_measure(facts) - 2, pen_room(pen) / 2);

	pen_text(pen, STYLE_BOLD,
		 names_shorten(node->frame ? node->frame->name : node->name, room).text);
	pen_part(pen, STYLE_PLAIN, facts);
	free(facts);
}

static void append(struct words *line, struct words part)
{
	*line = words_format("%s%s%s", line->text, *line->text ? "; " : "", part.text);
}

static double unnamed_percent(const struct built_tree *built)
{
	if (!built->tree || !built->tree->total)
		return 0;

	const struct tree_node *root = built->tree->nodes;

	return 100.0 * built->unnamed / (root->total - root->idle ?: root->total);
}

static void note_sampling(const struct built_tree *built, const struct profile *profile,
			  note_vec *list, struct words *line)
{
	double unnamed = unnamed_percent(built);

	if (profile->longest_interval_ns > profile->interval_ns)
		notes_add(
			list, STYLE_ACCENT,
			_("Over budget: sampled as seldom as every %s, not %s; counts are scaled."),
			units_duration(profile->longest_interval_ns).text,
			units_duration(profile->interval_ns).text);
	vec_each(note, &profile->notes) {
		bool slight =
			*note == profile->stripped_note && unnamed < UNNAMED_EXPLAINED_PERCENT;

		notes_add_ranked(list, slight ? NOTE_IN_HELP : NOTE_MINOR, note_translated(*note));
		if (slight && unnamed >= UNNAMED_MENTIONED_PERCENT)
			*line = words_format(_("%s of stacks lack a name (? says why)"),
					     words_percent(unnamed).text);
	}
}

void tree_rows_note(const struct built_tree *built, const struct profile *profile, note_vec *list)
{
	size_t omitted = built->tree ? built->tree->omitted : 0;
	struct words line = { "" };

	note_sampling(built, profile, list, &line);
	if (omitted)
		append(&line, words_format(P_("%s node under %g%% omitted",
					      "%s nodes under %g%% omitted", omitted),
					   units_grouped(omitted).text,
					   built->tree->settings.min_percent));
	if (profile->cut && profile->total)
		append(&line,
		       words_format(_("%s of stacks cut"),
				    words_percent(100.0 * profile->cut / profile->total).text));
	if (profile->dropped)
		append(&line,
		       words_format(P_("%s sample dropped", "%s samples dropped", profile->dropped),
				    units_grouped(profile->dropped).text));
	if (profile->missed_ticks)
		append(&line,
		       words_format(P_("%s tick missed", "%s ticks missed", profile->missed_ticks),
				    units_grouped(profile->missed_ticks).text));
	if (*line.text)
		notes_add(list, STYLE_DIM, "%s", line.text);
}
