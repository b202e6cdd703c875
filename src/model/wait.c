#include "model/wait.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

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

/* Most waits lack most texts, so an empty one takes no room. */
static size_t size_of_text(const char *text)
{
	return text && *text ? strnlen(text, WAIT_TEXT_BYTES - 1) + 1 : 0;
}

size_t wait_text_size(const struct wait *wait)
{
	return size_of_text(wait->object) + size_of_text(wait->holder_name) +
	       size_of_text(wait->peer) + size_of_text(wait->local);
}

void wait_move_text(struct wait *wait, char *room)
{
	const char **texts[] = { &wait->object, &wait->holder_name, &wait->peer, &wait->local };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		size_t size = size_of_text(*texts[i]);

		if (size)
			text_copy(room, size, *texts[i]);
		*texts[i] = size ? room : "";
		room += size;
	}
}

void wait_keep_text(struct wait *wait, char **block)
{
	char *room = xmalloc(wait_text_size(wait));

	wait_move_text(wait, room);
	free(*block);
	*block = room;
}
