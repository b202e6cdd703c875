/* Decides which findings about spawns hold for a process, and gathers their figures. */
#pragma once

#include "model/diagnosis.h"

/* Replaces those among its findings. Its diagnosis must be up to date. */
void spawn_detectors_run(struct process *process, const struct circumstances *circumstances);
