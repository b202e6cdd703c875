/*
 * Virtual threads. One that is mounted again gets only its newest frames back on its carrier's
 * stack. The oldest of those returns to a barrier, and the rest stay in chunks on the heap.
 */
#pragma once

#include "stack/java/jvm.h"
#include "stack/walk.h"

typedef VEC(const struct location *) java_location_vec;

/* Appends the frames that a Continuation has on the heap, innermost first. False if it cannot. */
bool java_virtual_frames(struct java_jvm *jvm, uint64_t continuation, java_location_vec *stack);
/* At the barrier: pushes the frames on the heap, and finds the carrier's frame below them. */
bool java_virtual_cross(struct java_jvm *jvm, struct walk *walk, struct java_place *carrier);
