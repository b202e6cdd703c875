/* Puts the findings about spawns into words: what is wrong, what shows it, and one remedy. */
#pragma once

#include "model/finding.h"

/* Each takes the figures of its name in spawn_figures.h; memory and lock take `slow_figures`. */
finding_describe_fn advice_failing, advice_near_limit, advice_leak, advice_slow_memory,
	advice_slow_lock, advice_slow_cpu, advice_churn, advice_big_stacks;
