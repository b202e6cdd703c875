/* What had to be given up, and the cure: the table's notices, and how far spawns can be seen. */
#pragma once

#include "monitor/parts.h"

/* What is amiss at present, beside what `parts` shows. Text is translated, or NULL. */
struct troubles {
	bool threadless;
	bool short_of_descriptors;
	int listing_error; /* errno of the last listing of processes, or 0 */
	const char *sampler_failure;
};

/* Sets the notices, `sight` and what is said of probes. Returns whether any of that has changed. */
bool notices_update(const struct parts *parts, const struct troubles *troubles,
		    const struct planter_status *planter);
