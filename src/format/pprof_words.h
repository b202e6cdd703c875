/* The words that threadtop adds to pprof, which the reader and the writer share. */
#pragma once

#include <stddef.h>

#include "model/profile.h"

enum {
	PPROF_VERSION = 1,
};

#define PPROF_PREFIX "threadtop."

enum pprof_label {
	PPROF_LABEL_HOST,
	PPROF_LABEL_PROCESS,
	PPROF_LABEL_PID,
	PPROF_LABEL_THREAD,
	PPROF_LABEL_TID,
	PPROF_LABEL_STATE,
	PPROF_LABEL_WAIT,
	PPROF_LABEL_CATEGORY,
	PPROF_LABEL_ACTIVITY,
	PPROF_LABEL_WAIT_KIND,
	PPROF_LABEL_PEER,
	PPROF_LABEL_COUNT,
};

static const char *const pprof_labels[PPROF_LABEL_COUNT] = {
	"host", "process",  "pid",	"thread",    "tid",  "state",
	"wait", "category", "activity", "wait_kind", "peer",
};

static const char *const pprof_states[SAMPLE_UNKNOWN] = {
	[SAMPLE_WAITING] = "waiting",
	[SAMPLE_RUNNING] = "running",
	[SAMPLE_PARKED] = "parked",
};

/* A function's system name is this and its name. A native function has none. */
static const char *const pprof_kinds[] = {
	[FRAME_KERNEL] = "kernel:", [FRAME_JIT] = "jit:",
	[FRAME_MARK] = "mark:",	    [FRAME_JAVA] = "java:",
	[FRAME_DOTNET] = "dotnet:", [FRAME_PYTHON] = "python:",
	[FRAME_RUBY] = "ruby:",	    [FRAME_JAVASCRIPT] = "javascript:",
};

/* Comments of the form PPROF_PREFIX KEY=NUMBER, and the uint64_t of struct profile for each. */
static const struct pprof_figure {
	const char *key;
	size_t offset;
} pprof_figures[] = {
	{ "samples", offsetof(struct profile, total) },
	{ "cut", offsetof(struct profile, cut) },
	{ "dropped", offsetof(struct profile, dropped) },
	{ "missed_ticks", offsetof(struct profile, missed_ticks) },
	{ "longest_interval_ns", offsetof(struct profile, longest_interval_ns) },
};
