/*
 * What the user has chosen: the defaults, then the config files, then the flags.
 * Plain data. Its strings are interned; settings_free() releases the rest.
 */
#pragma once

#include "model/column.h"
#include "model/tree_settings.h"

struct settings {
	bool color;
	bool ascii; /* asked for, or the locale is not UTF-8 */
	bool mouse;
	bool full_command; /* what is saved or shared keeps secrets: see model/secrets.h */

	uint64_t refresh_ns;
	uint64_t window_ns; /* 0 for all */
	enum column_id sort;
	bool latency;		    /* plant probes */
	uint64_t latency_yellow_ns; /* yellow from here */
	uint64_t latency_red_ns;    /* red over this */

	bool profiler_enabled;
	const char *profiler_disabled_by; /* the file that turned it off, or NULL */
	uint64_t sample_interval_ns;
	uint64_t profile_duration_ns;
	double budget_percent; /* of a core; 0 for no limit */
	const char *directory; /* of saved profiles; NULL where the caller has no home */

	struct tree_settings tree; /* its rules, NULL unless a file adds some, are owned here */
};

/* The defaults, with no `directory`. */
struct settings settings_default(void);
void settings_free(struct settings *settings);
