/* Virtual threads that are not mounted, so that all their frames are on the heap. Nothing is kept.
 */
#pragma once

#include "stack/java/jvm.h"

/* Visits each group of at most `most` threads that stand in the same calls and wait alike. */
void java_parked_each(struct java_jvm *jvm, size_t most, parked_fn *visit, void *context);
