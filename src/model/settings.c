#include "model/settings.h"

#include "util/clock.h"

struct settings settings_default(void)
{
	return (struct settings){
		.color = true,
		.mouse = true,
		.refresh_ns = NS_PER_S,
		.window_ns = 60 * NS_PER_S,
		.sort = COLUMN_RATE,
		.latency = true,
		.latency_yellow_ns = 100 * NS_PER_US,
		.latency_red_ns = NS_PER_MS,
		.profiler_enabled = true,
		.sample_interval_ns = 100 * NS_PER_MS,
		.profile_duration_ns = 30 * NS_PER_S,
		.budget_percent = 5,
		.tree = TREE_SETTINGS_DEFAULT,
	};
}

void settings_free(struct settings *settings)
{
	if (settings->tree.rules)
		category_rules_free(settings->tree.rules);
	if (settings->tree.idle_rules)
		idle_rules_free(settings->tree.idle_rules);
	settings->tree.rules = NULL;
	settings->tree.idle_rules = NULL;
}
