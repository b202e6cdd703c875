/* Remedies that differ by language or by limit. They are translated, and the caller frees them. */
#pragma once

#include <sys/types.h>

#include "model/limit.h"
#include "model/location.h"

enum remedy_topic {
	REMEDY_POOL,	    /* reuse threads */
	REMEDY_RELEASE,	    /* end the threads that pile up */
	REMEDY_SMALL_STACK, /* ask for 1 MB or less */
	REMEDY_TOPIC_COUNT,
};

/* Go's scheduler starts threads on a stack of its own, where no line of the program shows. */
bool remedy_is_go_runtime(const struct frame *frame);

/* In the terms of the code that asked for the threads. `caller` and `runtime` may be NULL. */
char *remedy_in_code(enum remedy_topic topic, const struct frame *caller, const char *runtime);

/* "498 of 512 tasks (TasksMax of api.service)" */
char *remedy_describe_limit(const struct limit *limit);
/* The command or setting that doubles the limit. */
char *remedy_raise_limit(const struct limit *limit, pid_t pid);
