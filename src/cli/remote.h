/* The shell command that makes another host record a profile onto its standard output. */
#pragma once

#include "cli/options.h"

/* A line on its standard input stops the recording early. The caller frees the text. */
char *remote_command(const struct options *options, uint64_t duration_ns);
