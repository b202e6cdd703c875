/* `profile --host`: runs threadtop on other hosts through the user's ssh, side by side. */
#pragma once

#include "cli/options.h"

struct hosts_result {
	struct profile *profile; /* merged, for the caller to free; NULL if no host gave one */
	size_t failed;	 /* each is named in a note of the profile, or else on standard error */
	bool terminated; /* by SIGTERM or SIGHUP: nobody waits to see the tree */
};

/* SIGINT, SIGTERM and SIGHUP end the recordings early, and what was taken is kept. */
struct hosts_result hosts_record(const struct options *options, uint64_t duration_ns,
				 struct error *err);
