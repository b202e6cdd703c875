/* What a sleeping thread waits for, and who can end that wait. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "model/activity.h"

enum wait_kind {
	WAIT_NONE,  /* the thread runs, or has not been read */
	WAIT_OTHER, /* no rule knows it */

	/* Locks. */
	WAIT_MUTEX,
	WAIT_RWLOCK,
	WAIT_MONITOR, /* entering one; Object.wait() is a WAIT_CONDITION */
	WAIT_LOCK,    /* a runtime's lock object, such as a ReentrantLock or an RLock */
	WAIT_GIL,
	WAIT_GVL,
	WAIT_FILE_LOCK,

	/* Other threads and processes, or time. */
	WAIT_FUTEX, /* one that is not known to be anything more particular */
	WAIT_JOIN,
	WAIT_CHILD,
	WAIT_CONDITION,
	WAIT_SEMAPHORE,
	WAIT_POOL, /* for a pooled resource, such as a connection */
	WAIT_FUTURE,
	WAIT_CHANNEL,
	WAIT_SLEEP,

	/* Input and output. */
	WAIT_FILE, /* a disk or a file system, also in a page fault */
	WAIT_PIPE_READ,
	WAIT_PIPE_WRITE,
	WAIT_CONNECT,
	WAIT_REPLY, /* reading a connection that this side opened */
	WAIT_SEND,

	/* Work. */
	WAIT_ACCEPT,
	WAIT_REQUEST, /* reading a connection that this side accepted */
	WAIT_EVENTS,  /* epoll, or poll and select on several descriptors */
	WAIT_SIGNAL,
	WAIT_TERMINAL,

	WAIT_KIND_COUNT,
};

enum {
	WAIT_MOST_PEERS = 4,
	WAIT_TEXT_BYTES = 160, /* the most of each text, with its terminator */
};

/* Ids are those of our PID namespace. */
struct wait {
	enum wait_kind kind;
	bool shared;  /* `id` means the same in every process, as a file's or a pipe's does */
	bool endless; /* the program is known to have set no time limit */
	/* The system call, "GIL" or "GVL"; interned. NULL where there is none, as in a fault. */
	const char *call;
	/* The same for all threads of a process that wait for one thing; 0 where unknown. */
	uint64_t id;

	/* Who holds the lock, or is waited for. A process that holds it as a whole has no `tid`. */
	pid_t holder_pid, holder_tid;
	bool probable;	  /* the holder is inferred, so can never make a deadlock */
	bool holder_gone; /* it has ended, or was left behind by a fork */
	/* If it was left behind, the process in which it lives; or 0. */
	pid_t forked_from;

	/* Local processes with the other end of a pipe or socket, or the children waited for. */
	unsigned int peer_count;
	pid_t peer_pids[WAIT_MOST_PEERS];
	bool all_peers; /* nobody else could end the wait */

	/* Where only the runtime knows the descriptor: it, and its events as for poll(); or 0. */
	short fd_events;
	int fd;

	/*
	 * Text is borrowed, and comes from the target, so is not safe to print. Where there is none
	 * it is "" once wait_move_text() has been called, as in a thread list, and may be NULL
	 * before.
	 */
	const char *object;	 /* a lock's class or address, or a path */
	const char *holder_name; /* of one with no thread: ended, or an unmounted virtual thread */
	const char *peer;	 /* "10.0.0.7:25", or a Unix socket's path */
	const char *local;	 /* this end's address, for finding the thread that serves it */
};

size_t wait_text_size(const struct wait *wait);
/* Copies the text into `room`, which has that size, and points the wait at it. */
void wait_move_text(struct wait *wait, char *room);
/* The same, into a new block that replaces `*block`. The caller frees the last one. */
void wait_keep_text(struct wait *wait, char **block);

/* "mutex", "monitor", "file-lock", ...; NULL for WAIT_NONE. */
const char *wait_kind_name(enum wait_kind kind);
/* WAIT_NONE if it is no such name. */
enum wait_kind wait_kind_parse(const char *name);
/* The activity of a thread in such a wait, before the rules for idleness have seen its stack. */
enum activity wait_activity(enum wait_kind kind);
