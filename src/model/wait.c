#include "model/wait.h"

#include <string.h>

static const struct {
	const char *name;
	enum activity activity;
} kinds[WAIT_KIND_COUNT] = {
	[WAIT_OTHER] = { "other", ACTIVITY_WAIT },
	[WAIT_MUTEX] = { "mutex", ACTIVITY_LOCK },
	[WAIT_RWLOCK] = { "rwlock", ACTIVITY_LOCK },
	[WAIT_MONITOR] = { "monitor", ACTIVITY_LOCK },
	[WAIT_LOCK] = { "lock", ACTIVITY_LOCK },
	[WAIT_GIL] = { "gil", ACTIVITY_LOCK },
	[WAIT_GVL] = { "gvl", ACTIVITY_LOCK },
	[WAIT_FILE_LOCK] = { "file-lock", ACTIVITY_LOCK },
	[WAIT_FUTEX] = { "futex", ACTIVITY_WAIT },
	[WAIT_JOIN] = { "join", ACTIVITY_WAIT },
	[WAIT_CHILD] = { "child", ACTIVITY_WAIT },
	[WAIT_CONDITION] = { "condition", ACTIVITY_WAIT },
	[WAIT_SEMAPHORE] = { "semaphore", ACTIVITY_WAIT },
	[WAIT_POOL] = { "pool", ACTIVITY_WAIT },
	[WAIT_FUTURE] = { "future", ACTIVITY_WAIT },
	[WAIT_CHANNEL] = { "channel", ACTIVITY_WAIT },
	[WAIT_SLEEP] = { "sleep", ACTIVITY_WAIT },
	[WAIT_FILE] = { "file", ACTIVITY_IO },
	[WAIT_PIPE_READ] = { "pipe-read", ACTIVITY_IO },
	[WAIT_PIPE_WRITE] = { "pipe-write", ACTIVITY_IO },
	[WAIT_CONNECT] = { "connect", ACTIVITY_IO },
	[WAIT_REPLY] = { "reply", ACTIVITY_IO },
	[WAIT_SEND] = { "send", ACTIVITY_IO },
	[WAIT_ACCEPT] = { "accept", ACTIVITY_IDLE },
	[WAIT_REQUEST] = { "request", ACTIVITY_IDLE },
	[WAIT_EVENTS] = { "events", ACTIVITY_IDLE },
	[WAIT_SIGNAL] = { "signal", ACTIVITY_IDLE },
	[WAIT_TERMINAL] = { "terminal", ACTIVITY_IDLE },
};

const char *wait_kind_name(enum wait_kind kind)
{
	return kinds[kind].name;
}

enum wait_kind wait_kind_parse(const char *name)
{
	for (enum wait_kind kind = WAIT_OTHER; kind < WAIT_KIND_COUNT; kind++)
		if (!strcmp(name, kinds[kind].name))
			return kind;
	return WAIT_NONE;
}

enum activity wait_activity(enum wait_kind kind)
{
	return kinds[kind].activity;
}
