/* The shell command that makes another host print a profile or a dump, as the options ask. */
#pragma once

#include "cli/options.h"

struct remote {
	char *command; /* a line on its standard input, after `program`, ends it early */
	char *program; /* with --push, the bytes that it reads first */
	size_t size;   /* how many; 0 without --push */
};

/* `duration_ns` is that of a profile. Call remote_free() even after a failure. */
bool remote_prepare(struct remote *remote, const struct options *options, uint64_t duration_ns,
		    struct error *err);
void remote_free(struct remote *remote);
