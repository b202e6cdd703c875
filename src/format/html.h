/* Findings, flame graph, tree, timeline and threads, as one HTML file that needs no other. */
#pragma once

#include "format/report.h"

void html_write(const struct report *report, FILE *out);
