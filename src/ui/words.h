/* Phrases and figures that several screens share. The results are values, to stand in a call. */
#pragma once

#include "model/table.h"
#include "model/timeline.h"
#include "model/tree_settings.h"
#include "ui/view.h"

enum time_form {
	TIME_OF_DAY,
	TIME_AND_DATE,
	TIME_IN_FILE_NAME,
};

struct words {
	char text[1024];
};

struct words words_format(const char *format, ...) PRINTF_LIKE(1, 2);
/* "1284", "0.5"; "-" for a negative, unknown rate. */
struct words words_rate(double per_second);
/* "96.4%", "<0.1%" */
struct words words_percent(double percent);
/* "12s", "3m05s", "2h07m" */
struct words words_elapsed(uint64_t ns);
/* From a profile's start: "12.4s", "3m05.5s"; and "12.4s-14.5s". */
struct words words_offset(uint64_t ns);
struct words words_range(struct timeline_range range);
/* "last 10s", or the range; empty where the settings have no period. */
struct words words_period(const struct tree_settings *settings);
/* Local time; "-" for 0. */
struct words words_time(enum time_form form, uint64_t wall_ns);
/* "dispatch (worker_pool.cpp:142)", or the name alone; "-" for NULL. */
struct words words_frame(const struct frame *frame);
/* The same; where room is short the name is cut, and the line is kept. */
void words_draw_frame(struct pen *pen, unsigned int style, const struct frame *frame);
/* "498 threads", "59,760 samples" */
struct words words_threads(uint64_t count);
struct words words_samples(uint64_t count);

/* " ×12"; empty for one. */
struct words words_times(uint64_t count);
/* "cpu", "lock", ... in the user's language; "-" where it is unknown. */
const char *words_activity(enum activity activity);
unsigned int words_activity_style(enum activity activity);

/* What was checked and what could not be, for one process or with NULL for all. */
struct words words_no_findings(const struct table *table, const struct process *process);
/* In a header, on two lines if need be. `name` may be NULL, where the process is plain. */
void words_draw_finding(struct layout *layout, const char *name, pid_t pid,
			const struct finding *finding);
/* Its one line, without the process's name. */
struct words words_finding(const struct finding *finding);
unsigned int words_finding_style(const struct finding *finding);
unsigned int words_finding_mark_style(const struct finding *finding);

/* What a live session has had to give up or has lost, and what became of a started COMMAND. */
void words_note_session(const struct app *app, const struct table *table, note_vec *notes);
/* Why what is shown of its threads is old or missing, if it is. */
void words_note_process(const struct table *table, const struct process *process, note_vec *notes);
