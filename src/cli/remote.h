/* The shell command that makes another host print a profile or a dump, as the options ask. */
#pragma once

#include "cli/options.h"

/*
 * `duration_ns` is that of a profile. A line on its standard input ends the command early. The
 * caller frees the text.
 */
char *remote_command(const struct options *options, uint64_t duration_ns);
