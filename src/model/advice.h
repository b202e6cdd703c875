/* Puts a finding into words: what is wrong, the figures that show it, and one remedy. */
#pragma once

#include "model/diagnosis.h"

/* For a finding that the process's diagnosis upholds. The result owns its strings. */
struct finding advice_write(enum finding_id id, const struct process *process,
			    const struct circumstances *circumstances);
