/* The call tree and a flame graph, as one HTML file that needs no other. Nothing here is owned. */
#pragma once

#include "format/report.h"

void html_write(const struct report *report, FILE *out);
