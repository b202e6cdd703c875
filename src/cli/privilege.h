/* Gives up the capabilities that a command has no use for. It holds no memory. */
#pragma once

#include "cli/options.h"

/*
 * Capabilities belong to a thread, so this must come before the first is created; and after a
 * COMMAND has been forked, which is to run as it would without threadtop. It never fails: what
 * the kernel will not take away is kept.
 */
void privilege_drop(const struct options *options);
/* Whether the command watches this machine, rather than reading files or other hosts. */
bool privilege_watches(const struct options *options);
