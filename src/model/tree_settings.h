/* The tree settings: which samples of a profile are shown, and with which frames. A plain value. */
#pragma once

#include "model/category.h"
#include "model/idle.h"
#include "util/error.h"

enum tree_state {
	TREE_STATE_ALL,
	TREE_STATE_RUNNING,
	TREE_STATE_WAITING,
	TREE_STATE_COUNT,
};

enum tree_group {
	TREE_GROUP_NONE,
	TREE_GROUP_THREAD,
	TREE_GROUP_CATEGORY,
	TREE_GROUP_STATE,
	TREE_GROUP_PROCESS,
	TREE_GROUP_HOST,
	TREE_GROUP_ACTIVITY,
	TREE_GROUP_COUNT,
};

struct tree_settings {
	enum category category; /* CATEGORY_UNSET for all */
	enum tree_state state;
	const char *thread;	 /* an extended regular expression, interned; or NULL */
	pid_t tid;		 /* one thread; 0 for all */
	unsigned int activities; /* a bit for each enum activity that is shown; 0 for all */
	/* The period: from the profile's start, or the last so much of it. 0 leaves an end open. */
	uint64_t from_ns, to_ns, last_ns;
	bool lines, invert, native, kernel;
	bool parked; /* add parked greenlets and tasks, under a root of their own */
	double min_percent;
	enum tree_group group_by;

	double yellow_percent, red_percent; /* a node is hot above these */
	struct idle_rules *idle_rules;	    /* borrowed; NULL for the built-in ones */
	struct category_rules *rules;	    /* borrowed; NULL for the built-in ones */
};

/* For `activities`: all but idle. */
#define TREE_ACTIVE (((1U << ACTIVITY_COUNT) - 1) & ~(1U << ACTIVITY_IDLE))

#define TREE_SETTINGS_DEFAULT                                                                      \
	((struct tree_settings){ .min_percent = 0.05, .yellow_percent = 10, .red_percent = 30 })

/* The words of --state and --group-by: "all", "running", ...; "none", "thread", ... */
const char *tree_state_name(enum tree_state state);
const char *tree_group_name(enum tree_group group);

/* Fails where `thread` is no regular expression. With such settings no sample is selected. */
bool tree_settings_check(const struct tree_settings *settings, struct error *err);
/* The flags that would give these settings, "" for the defaults. The caller frees it. */
char *tree_settings_describe(const struct tree_settings *settings);

static inline bool tree_settings_have_period(const struct tree_settings *settings)
{
	return settings->from_ns || settings->to_ns || settings->last_ns;
}

/* The intervals of that profile that are shown. All of one that has no time. */
struct period tree_settings_period(const struct tree_settings *settings,
				   const struct profile *profile);
