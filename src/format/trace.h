/* The Trace Event JSON that Perfetto, speedscope and the Firefox Profiler open. */
#pragma once

#include "format/report.h"

/* A track for each thread, with a slice for each call. A profile with no time gives no slices. */
void trace_write(const struct report *report, FILE *out);
