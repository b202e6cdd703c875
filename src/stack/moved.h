/* Code that a program has copied to huge pages, and mapped back over its own file's mapping. */
#pragma once

#include "stack/binary.h"

/* Turns each mapping of such code back into one of the file that it came from. */
void moved_restore(struct binaries *cache, pid_t pid, mapping_vec *maps);
