/* The commands that read history, where they meet others. */
#pragma once

#include "cli/options.h"
#include "history/archive.h"

/* The folder of --dir. The default one is root's; any other is that of whoever called sudo. */
struct archive *history_open(const struct options *options, enum folder_use use, struct error *err);
/* dump --at. Returns the exit status. */
int history_dump(const struct options *options, struct error *err);
