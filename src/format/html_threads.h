/* The members of a page's data that tell of threads. page.js reads them. */
#pragma once

#include "format/digest.h"
#include "format/json_writer.h"

/* "threads", and "moreThreads": how many groups are left out. */
void html_put_threads(struct json_writer *json, const struct digest *digest);
/* "timeline", which is null for a diff and for a profile with no time. */
void html_put_timeline(struct json_writer *json, const struct report *report);
