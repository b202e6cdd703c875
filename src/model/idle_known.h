/* The built-in rules of model/idle, which alone includes this. */
#pragma once

#include <stddef.h>

#include "model/wait.h"

#define IDLE_KIND(kind) (UINT64_C(1) << (kind))

enum {
	IDLE_MOST_RULES = 128,
};

enum idle_condition {
	/* No frame of the application lies inside the one that fits. */
	IDLE_DIRECT = 1 << 0,
	/* The thread is not serving a request. */
	IDLE_NO_REQUEST = 1 << 1,
	/* The stack has no managed frame, so the thread is the runtime's own. */
	IDLE_NATIVE = 1 << 2,
	/* Inside the frame that fits there is only its own library, and the C library. */
	IDLE_OWN_CALL = 1 << 3,
};

/* A rule tests either the thread's name, or one frame, which must fit every list that is given. */
struct idle_rule {
	uint64_t kinds; /* the waits that it is about */
	/* With neither of these the wait is kept as it is, and later rules are not tried. */
	enum activity activity; /* ACTIVITY_UNKNOWN for that of `kind` */
	enum wait_kind kind;	/* WAIT_NONE keeps it */
	unsigned int conditions;
	const char *const *names, *const *files, *const *modules, *const *threads;
};

/* The first that fits decides. */
extern const struct idle_rule idle_known[];
extern const size_t idle_known_count;
