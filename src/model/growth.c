#include "model/growth.h"

#include "util/macros.h"

enum {
	/* A single step can straddle a point, and so fill two intervals. */
	FEWEST_INTERVALS = 3,
	MOST_PARTS = 5,
};

/* 0 is the newest. */
static const struct growth_point *back(const struct growth *growth, unsigned int age)
{
	return &growth->points[(growth->next + GROWTH_POINTS - 1 - age) % GROWTH_POINTS];
}

bool growth_add(struct growth *growth, const struct growth_rule *rule, uint64_t time_ns,
		int64_t level)
{
	/* Refreshes that are a step apart come a little early as often as late. */
	if (growth->count && time_ns < back(growth, 0)->time_ns + rule->step_ns / 20 * 19)
		return false;
	growth->points[growth->next] = (struct growth_point){ time_ns, level };
	growth->next = (growth->next + 1) % GROWTH_POINTS;
	growth->count = MIN(growth->count + 1, GROWTH_POINTS);
	return true;
}

/* Each part of the stretch brings at least a third of its fair share. */
static bool is_spread(const struct growth *growth, unsigned int intervals, int64_t total)
{
	unsigned int parts = MIN(intervals, MOST_PARTS);

	for (unsigned int part = 0; part < parts; part++) {
		int64_t gain = back(growth, part * intervals / parts)->level -
			       back(growth, (part + 1) * intervals / parts)->level;

		if (gain <= 0 || gain < total / (3 * parts))
			return false;
	}
	return true;
}

static int64_t deepest_fall(const struct growth *growth, unsigned int intervals)
{
	int64_t peak = back(growth, intervals)->level, deepest = 0;

	while (intervals--) {
		int64_t level = back(growth, intervals)->level;

		peak = MAX(peak, level);
		deepest = MAX(deepest, peak - level);
	}
	return deepest;
}

bool growth_find(const struct growth *growth, const struct growth_rule *rule, struct rise *rise)
{
	const struct growth_point *to = back(growth, 0);

	for (unsigned int intervals = growth->count; intervals-- > FEWEST_INTERVALS;) {
		const struct growth_point *from = back(growth, intervals);
		uint64_t span_ns = to->time_ns - from->time_ns;
		int64_t total = to->level - from->level;

		if (span_ns < rule->least_ns / 100 * 99)
			return false;
		if ((span_ns > rule->most_ns && intervals > FEWEST_INTERVALS) ||
		    total < rule->least_rise)
			continue;
		/* It rose in the very first interval, so that it truly took as long as it says. */
		if (back(growth, intervals - 1)->level > from->level &&
		    is_spread(growth, intervals, total) &&
		    deepest_fall(growth, intervals) <= total / 5) {
			*rise = (struct rise){ *from, *to };
			return true;
		}
	}
	return false;
}

int64_t growth_time_for(const struct rise *rise, int64_t room)
{
	double ns_each = (double)(rise->to.time_ns - rise->from.time_ns) /
			 (double)(rise->to.level - rise->from.level);

	return (int64_t)MIN(ns_each * (double)MAX(room, 0), 1e18);
}
