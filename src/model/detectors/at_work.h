/*
 * Whether one that waits has work in hand. Most long waits are harmless, and no list of idle ones
 * is complete, so these ask for a positive sign.
 */
#pragma once

#include "model/detectors/look.h"

bool at_work_thread(struct look *look, const struct wait_node *node);
bool at_work_parked(struct look *look, const struct parked_group *group);
