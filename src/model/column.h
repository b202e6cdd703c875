/*
 * The columns of the process table. One row declares a column; the screen, printed tables,
 * sorting and help all come from it. Everything here is static, or a value.
 */
#pragma once

#include "model/table.h"
#include "util/units.h"

struct settings;

/* From left to right. */
enum column_id {
	COLUMN_PID,
	COLUMN_USER,
	COLUMN_COMMAND,
	COLUMN_THREADS,
	COLUMN_RATE,
	COLUMN_TREND,
	COLUMN_EXIT_RATE,
	COLUMN_P50,
	COLUMN_P90,
	COLUMN_P99,
	COLUMN_MAX,
	COLUMN_LIFE,
	COLUMN_FAIL,
	COLUMN_LIMIT,
	COLUMN_CPU,
	COLUMN_STUCK,
	COLUMN_FORK_RATE,
	COLUMN_RSS,
	COLUMN_SPAWNED,
	COLUMN_EXITED,
	COLUMN_UNIT,
	COLUMN_RUNTIME,
	COLUMN_COMMAND_LINE,
	COLUMN_COUNT,
};

enum tone {
	TONE_PLAIN,
	TONE_DIM,
	TONE_GOOD,    /* green */
	TONE_WARNING, /* yellow */
	TONE_BAD,     /* red */
};

/* What a cell depends on besides its process. */
struct column_view {
	const struct table *table;
	const struct settings *settings;
};

struct cell {
	char text[512]; /* UTF-8 and safe to print; the caller cuts or pads it to the width */
	enum tone tone;
};

struct cell_source {
	double number;
	int width;
	const struct process *process;
	const struct table *table;
	const struct settings *settings;
};

struct column {
	const char *name;    /* as -s takes it */
	const char *heading; /* for _(), like the next two */
	const char *group;   /* above neighbours that share it, ending where they end; or NULL */
	const char *help;
	int width; /* with room for the heading and a mark of the sort order */
	int roomy; /* what it grows to where there is room; 0 to stay */
	/* In printed tables the highest is dropped first; a negative one shows only as the sort. */
	int priority;
	bool left; /* aligned left */

	/* The rest is private. One of `number` and `string` is set, or neither to not sort. */
	bool ascending;
	double (*number)(const struct process *process, const struct table *table);
	const char *(*string)(const struct process *process);
	void (*show)(struct cell *cell, const struct cell_source *source);
};

const struct column *column_get(enum column_id id);
bool column_sorts(enum column_id id);
/* Whether the smallest comes first, unless inverted. */
bool column_ascends(enum column_id id);
void column_cell(enum column_id id, const struct process *process, const struct column_view *view,
		 struct cell *cell);

/* Where a column goes on a line. One blank parts each from the next. */
struct column_place {
	enum column_id id;
	int x, width;
};

/* The columns that fit in `width`, from x = 0; `keep` is among them. Returns how many. */
size_t column_layout(int width, enum column_id keep, struct column_place places[COLUMN_COUNT]);
/* The same for the screen, which needs CPU% and STUCK sooner. Scripts do not rely on its columns.
 */
size_t column_layout_screen(int width, enum column_id keep,
			    struct column_place places[COLUMN_COUNT]);

/* False for zombies that have nothing to tell: they are rows only so that they can be counted. */
bool column_row_is_listed(const struct process *process);

typedef VEC(const struct process *) process_vec;

/*
 * Refills `rows` with the listed processes in order. Unknown values come last either way. Ties go
 * by findings, recent spawns, forks, threads, then PID; threadtop itself loses all.
 */
void column_sort(const struct table *table, enum column_id by, bool inverted, process_vec *rows);

/* Failures show only where a probe sees the process call pthread_create. */
bool column_knows_failures(const struct process *process, const struct table *table);
/* Green, yellow or red by the settings; plain for a negative, unknown latency. */
enum tone column_latency_tone(int64_t ns, const struct settings *settings);
/* One column of a bar chart. The lowest bar is for none at all. */
const char *column_bar(double value, double highest, bool ascii);
/* The newest `width` rates as bars, scaled to their highest. `out` takes 3 * width + 1 bytes. */
void column_trend_text(const struct trend *trend, int width, bool ascii, char *out);
/* "38s", "12m", "3h", "41d": rounded down, since a wait has lasted at least so long. */
struct units_text column_age_text(uint64_t ns);
/* The process whose first finding is the gravest of all, or NULL. */
const struct process *column_gravest(const struct table *table);
