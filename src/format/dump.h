/*
 * `dump`: the findings and every thread of one snapshot, printed. A failure to write shows in
 * ferror(out).
 */
#pragma once

#include "format/json_writer.h"
#include "format/table.h"

struct dump_style {
	struct table_style text;
	bool idle_stacks;    /* of idle threads, which otherwise get one line for each group */
	bool idle_processes; /* those that are wholly idle are listed too */
};

/*
 * Findings, then each process's threads grouped by stack. Of the settings, these count:
 * full_command, and the tree's parked, native and kernel.
 */
void dump_write_text(FILE *out, const struct column_view *view, struct dump_style style);
/* As table_write_json(), with each process's threads. */
void dump_write_json(FILE *out, const struct column_view *view);

typedef VEC(const struct frame *) frame_vec;

/* Refills `frames` with those that the settings show, innermost first. `stack` may be NULL. */
void dump_frames(const struct stack *stack, const struct tree_settings *settings,
		 frame_vec *frames);
