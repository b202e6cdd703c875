/* The limits on creating threads and their use, as /proc tells them. */
#pragma once

#include <stdio.h>

#include "model/diagnosis.h"

/* Reads four small files. */
struct machine_limits limits_read_machine(void);

/* The commonest size of thread stack in /proc/PID/maps, and how many have it. */
void limits_survey_stacks(pid_t pid, struct stack_survey *survey);
void limits_parse_stacks(FILE *maps, struct stack_survey *survey);
