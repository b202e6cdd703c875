/* The lines of `threadtop snoop`, whose parts the events screen shows. The caller owns them. */
#pragma once

#include <stdio.h>

#include "model/event.h"

struct snoop_style {
	bool wall_clock;    /* in the first column, in place of the time since `origin_ns` */
	bool wide;	    /* thread ids, stack size and file:line too */
	uint64_t origin_ns; /* the time of the first event */
};

/* UTF-8, safe to print, with no newline. */
struct snoop_line {
	char text[1024];
};

struct snoop_cell {
	char text[256];
};

/* What stands for a start function that has no name; and the creator's FILE:LINE. Or "-". */
struct snoop_cell snoop_address(const struct spawn_event *event);
struct snoop_cell snoop_place(const struct frame *caller);

void snoop_heading(const struct snoop_style *style, struct snoop_line *line);
/* For a record of losses, a sentence that says how many. */
void snoop_text(const struct snoop_style *style, const struct spawn_event *event,
		struct snoop_line *line);
/* One object and a newline. */
void snoop_json(FILE *out, const struct snoop_style *style, const struct spawn_event *event);
