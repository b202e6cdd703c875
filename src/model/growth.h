/* Tells a level that keeps rising from one that steps up once or swings. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	GROWTH_POINTS = 64,
};

struct growth_point {
	uint64_t time_ns;
	int64_t level;
};

struct growth {
	struct growth_point points[GROWTH_POINTS]; /* a ring */
	unsigned int count, next;
};

struct growth_rule {
	uint64_t step_ns; /* between the points that are kept */
	uint64_t least_ns, most_ns;
	int64_t least_rise;
};

/* A stretch of steady rise. A zeroed one is none. */
struct rise {
	struct growth_point from, to;
};

/* Returns whether it kept the point: it does not if the last is under a step old. */
bool growth_add(struct growth *growth, const struct growth_rule *rule, uint64_t time_ns,
		int64_t level);
/* The longest steady rise that ends at the newest point and meets the rule. */
bool growth_find(const struct growth *growth, const struct growth_rule *rule, struct rise *rise);

/* How long that rise takes to add `room`. */
int64_t growth_time_for(const struct rise *rise, int64_t room);
