#include "model/activity.h"

#include <stddef.h>
#include <strings.h>

static const char *const names[ACTIVITY_COUNT] = {
	[ACTIVITY_CPU] = "cpu",		[ACTIVITY_QUEUED] = "queued", [ACTIVITY_LOCK] = "lock",
	[ACTIVITY_IO] = "io",		[ACTIVITY_WAIT] = "wait",     [ACTIVITY_IDLE] = "idle",
	[ACTIVITY_STOPPED] = "stopped",
};

const char *activity_name(enum activity activity)
{
	return names[activity];
}

enum activity activity_parse(const char *name)
{
	for (enum activity activity = ACTIVITY_CPU; activity < ACTIVITY_COUNT; activity++)
		if (!strcasecmp(name, names[activity]))
			return activity;
	return ACTIVITY_UNKNOWN;
}
