/* Snapshots printed as the options ask, whether they are of this moment or from history. */
#pragma once

#include <stdio.h>

#include "cli/options.h"
#include "format/table.h"
#include "util/clock.h"

#define DUMP_DEFAULT_NS (2 * NS_PER_S)

/* The width and the colour that suit the stream. */
struct table_style dump_choose_style(const struct options *options, FILE *out);
/* Prints it as `dump` does, to -o or standard output. Returns the exit status. */
int dump_print(const struct options *options, const struct table *table, struct error *err);
