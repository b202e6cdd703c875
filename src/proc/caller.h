/*
 * The person who ran threadtop: under sudo the user who called it, else ourselves.
 * Their files are read and written with their rights, never with root's.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "util/error.h"

struct caller {
	bool through_sudo; /* we are root, and they are not */
	uid_t uid;
	gid_t gid;
	const char *name; /* or NULL */
	const char *home; /* or NULL */
	const gid_t *groups;
	size_t group_count;
};

/* Found once, and kept until the program ends. */
const struct caller *caller_get(void);

/* "$XDG_CONFIG_HOME/threadtop/NAME", or its default. NULL with no home. The result is freed. */
char *caller_config_path(const char *name);
/* The same under $XDG_STATE_HOME. */
char *caller_state_path(const char *name);

/*
 * Between these two the calling thread, and no other, opens, creates, renames and deletes files
 * with the caller's rights. They nest, keep errno, and do nothing without sudo. Call
 * caller_rights_end() only after a caller_rights_begin() that succeeded.
 */
bool caller_rights_begin(struct error *err);
void caller_rights_end(void);

/* open(2) with the caller's rights and O_CLOEXEC. */
int caller_open(const char *path, int flags, mode_t mode);
/* The same as a stream, for O_RDONLY or O_WRONLY; NULL with errno set. */
FILE *caller_open_stream(const char *path, int flags);

/*
 * In a forked child, before it execs: becomes the caller for good, and unblocks every signal.
 * Async-signal-safe once caller_get() has been called. Sets errno on failure.
 */
bool caller_become(void);
/* Its environment, with the caller's HOME, USER and LOGNAME. Kept for good; call before fork. */
char **caller_environment(void);
