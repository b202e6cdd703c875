/* Which columns fit on a line, and the order of the rows. */
#include <string.h>

#include "model/column.h"

enum {
	/* Up to this priority columns matter more than the elbow room of others. */
	LAST_ESSENTIAL = 9,
};

struct layout {
	int widths[COLUMN_COUNT]; /* 0 for a column left out */
	int spare;
};

/* Adds columns in order of priority, and stops at the first that does not fit. */
static bool add_columns(struct layout *layout, int first, int last)
{
	for (int priority = first; priority <= last; priority++) {
		for (enum column_id id = 0; id < COLUMN_COUNT; id++) {
			const struct column *column = column_get(id);

			if (column->priority != priority || layout->widths[id])
				continue;
			if (column->width + 1 > layout->spare)
				return false;
			layout->widths[id] = column->width;
			layout->spare -= column->width + 1;
		}
	}
	return true;
}

static void widen(struct layout *layout, enum column_id id, int wanted)
{
	int more = MIN(wanted - layout->widths[id], layout->spare);

	if (layout->widths[id] && more > 0) {
		layout->widths[id] += more;
		layout->spare -= more;
	}
}

size_t column_layout(int width, enum column_id keep, struct column_place places[COLUMN_COUNT])
{
	struct layout layout = { .spare = width - column_get(keep)->width };
	size_t count = 0;
	int x = 0;

	layout.widths[keep] = column_get(keep)->width;

	bool has_essentials = add_columns(&layout, 0, LAST_ESSENTIAL);

	for (enum column_id id = 0; id < COLUMN_COUNT; id++)
		widen(&layout, id, column_get(id)->roomy);
	if (has_essentials)
		add_columns(&layout, LAST_ESSENTIAL + 1, COLUMN_COUNT);
	widen(&layout, COLUMN_COMMAND_LINE, width);
	for (enum column_id id = 0; id < COLUMN_COUNT; id++) {
		if (!layout.widths[id])
			continue;
		places[count++] = (struct column_place){ id, x, layout.widths[id] };
		x += layout.widths[id] + 1;
	}
	return count;
}

bool column_row_is_listed(const struct process *process)
{
	return !process->zombie || process->total.spawned || process->total.failed;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int gravity(const struct process *process)
{
	return process->findings.count ? FINDING_COUNT - (int)process->findings.at[0].id : 0;
}

static int break_tie(const struct process *a, const struct process *b)
{
	int order = COMPARE(gravity(b), gravity(a));

	if (!order)
		order = COMPARE(b->recent.spawned, a->recent.spawned);
	if (!order)
		order = COMPARE(b->threads, a->threads);
	if (!order)
		order = COMPARE(a->pid, b->pid);
	return order ? order : COMPARE(b->id, a->id);
}

/* A percentile costs a pass over a histogram, so each row's key is found once. */
struct sort_key {
	const struct process *process;
	const char *string;
	double number;
	bool known;
};

static int compare_keys(const void *left, const void *right, void *ascending)
{
	const struct sort_key *a = left, *b = right;
	int order = 0;

	if (a->known != b->known)
		return b->known - a->known;
	if (a->known)
		order = a->string ? strcasecmp(a->string, b->string)
				  : COMPARE(a->number, b->number);
	if (!order)
		return break_tie(a->process, b->process);
	return *(const bool *)ascending ? order : -order;
}

void column_sort(const struct table *table, enum column_id by, bool inverted, process_vec *rows)
{
	const struct column *column = column_get(by);
	struct sort_key *keys = xcalloc(table->processes.count + 1, sizeof(*keys));
	bool ascending = column->ascending != inverted;
	size_t count = 0;

	vec_each(process, &table->processes) {
		if (!column_row_is_listed(*process))
			continue;

		struct sort_key *key = &keys[count++];

		key->process = *process;
		key->string = column->string ? column->string(*process) : NULL;
		key->number = column->number ? column->number(*process, table) : -1;
		key->known = key->string || key->number >= 0;
	}
	qsort_r(keys, count, sizeof(*keys), compare_keys, &ascending);
	rows->count = 0;
	for (size_t i = 0; i < count; i++)
		vec_push(rows, keys[i].process);
	free(keys);
}

const struct process *column_gravest(const struct table *table)
{
	const struct process *gravest = NULL;

	vec_each(process, &table->processes) {
		if ((*process)->findings.count && column_row_is_listed(*process) &&
		    (!gravest || break_tie(*process, gravest) < 0))
			gravest = *process;
	}
	return gravest;
}
