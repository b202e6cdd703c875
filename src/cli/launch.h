/*
 * A COMMAND that threadtop starts, and holds until the probes are in. The caller owns the struct.
 */
#pragma once

#include <sys/types.h>

#include "util/error.h"

enum launch_mode {
	LAUNCH_SHARED,	  /* it has our input and output */
	LAUNCH_TO_STDERR, /* its output goes to our standard error */
	LAUNCH_DETACHED,  /* a session of its own, no input, and a new file for its output */
};

/* A zeroed one stands for no COMMAND. */
struct launch {
	pid_t pid;
	char *program; /* the file that it will execute */
	char *output;  /* the file that takes its output, or NULL */
	int gate;      /* a socket to the child, while `held` */
	bool held;
	enum launch_mode mode;
};

/* Forks, as the user who called sudo. Call it before any thread is created. */
bool launch_prepare(struct launch *launch, char **command, enum launch_mode mode,
		    struct error *err);
/* Returns once the program has been executed. */
bool launch_release(struct launch *launch, struct error *err);
bool launch_has_ended(const struct launch *launch);
/* Releases all, and returns its exit status as a shell would; 0 if it had to be told to end. */
int launch_finish(struct launch *launch);
