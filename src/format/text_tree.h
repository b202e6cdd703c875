/* The call tree as indented plain text, fit for a mail. Nothing here is owned. */
#pragma once

#include "format/report.h"

void text_tree_write(const struct report *report, FILE *out);
