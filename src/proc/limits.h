/* The limits on creating threads, as /proc tells them. */
#pragma once

#include "model/limit.h"

/* Reads four small files. */
struct machine_limits limits_read_machine(void);
