/*
 * Virtual threads. One that is mounted again gets only its newest frames back on its carrier's
 * stack. The oldest of those returns to a barrier, and the rest stay in chunks on the heap.
 */
#pragma once

#include "stack/java/jvm.h"
#include "stack/walk.h"

/* At the barrier: pushes the frames on the heap, and finds the carrier's frame below them. */
bool java_virtual_cross(struct java_jvm *jvm, struct walk *walk, struct java_place *carrier);
