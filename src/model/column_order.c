/* Which columns fit on a line, and the order of the rows. */
#include <string.h>

#include "model/column.h"

enum {
	/* Up to this priority columns matter more than the elbow room of others. */
	LAST_ESSENTIAL = 9,
	SCREEN_ESSENTIALS = 12, /* the same, as a count of `screen_order` */
};

/* The last is dropped first. The first ten fit 80 columns. */
static const enum column_id screen_order[COLUMN_COUNT] = {
	COLUMN_PID,	COLUMN_COMMAND, COLUMN_RATE,	     COLUMN_THREADS, COLUMN_STUCK,
	COLUMN_P99,	COLUMN_CPU,	COLUMN_LIMIT,	     COLUMN_P50,     COLUMN_TREND,
	COLUMN_FAIL,	COLUMN_LIFE,	COLUMN_FORK_RATE,    COLUMN_RSS,     COLUMN_UNIT,
	COLUMN_USER,	COLUMN_SPAWNED, COLUMN_EXIT_RATE,    COLUMN_MAX,     COLUMN_P90,
	COLUMN_RUNTIME, COLUMN_EXITED,	COLUMN_COMMAND_LINE,
};

struct layout {
	int widths[COLUMN_COUNT]; /* 0 for a column left out */
	int spare;
};

/* Adds columns in order, and stops at the first that does not fit. */
static bool add_columns(struct layout *layout, const enum column_id *order, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int width = column_get(order[i])->width;

		if (layout->widths[order[i]])
			continue;
		/* On the screen, a trend is as good with one bar less. */
		if (order == screen_order && order[i] == COLUMN_TREND && width == layout->spare)
			width--;
		if (width + 1 > layout->spare)
			return false;
		layout->widths[order[i]] = width;
		layout->spare -= width + 1;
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

struct preference {
	const enum column_id *order;
	size_t count, essentials;
};

static size_t lay_out(const struct preference *preference, int width, enum column_id keep,
		      struct column_place places[COLUMN_COUNT])
{
	struct layout layout = { .spare = width - column_get(keep)->width };
	size_t count = 0;
	int x = 0;

	layout.widths[keep] = column_get(keep)->width;

	bool has_essentials = add_columns(&layout, preference->order, preference->essentials);

	for (enum column_id id = 0; id < COLUMN_COUNT; id++)
		widen(&layout, id, column_get(id)->roomy);
	if (has_essentials)
		add_columns(&layout, preference->order, preference->count);
	widen(&layout, COLUMN_COMMAND_LINE, width);
	for (enum column_id id = 0; id < COLUMN_COUNT; id++) {
		if (!layout.widths[id])
			continue;
		places[count++] = (struct column_place){ id, x, layout.widths[id] };
		x += layout.widths[id] + 1;
	}
	return count;
}

size_t column_layout(int width, enum column_id keep, struct column_place places[COLUMN_COUNT])
{
	enum column_id order[COLUMN_COUNT];
	struct preference preference = { order, 0, LAST_ESSENTIAL + 1 };

	for (int priority = 0; priority < COLUMN_COUNT; priority++)
		for (enum column_id id = 0; id < COLUMN_COUNT; id++)
			if (column_get(id)->priority == priority)
				order[preference.count++] = id;
	return lay_out(&preference, width, keep, places);
}

size_t column_layout_screen(int width, enum column_id keep,
			    struct column_place places[COLUMN_COUNT])
{
	static const struct preference preference = { screen_order, COLUMN_COUNT,
						      SCREEN_ESSENTIALS };

	return lay_out(&preference, width, keep, places);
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
	int order = COMPARE(a->own, b->own);

	if (!order)
		order = COMPARE(gravity(b), gravity(a));
	if (!order)
		order = COMPARE(b->recent.spawned, a->recent.spawned);
	if (!order)
		order = COMPARE(MAX(b->fork_rate, 0), MAX(a->fork_rate, 0));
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
