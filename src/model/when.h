/* Moments as people type them: the WHEN of --at, --from and --to, and of the screen's prompt. */
#pragma once

#include <stdint.h>

#include "util/error.h"

/*
 * Reads "14:02", "14:02:11", "2026-01-31 14:02", RFC 3339, "10m ago", "yesterday 14:02" or "now".
 * Both times are nanoseconds since 1970, and the result is never 0. A time with no offset is
 * local; with no date it is the latest that is not after `now_ns`. One that the clocks showed twice
 * or skipped is refused, with the spellings that would do.
 */
bool when_parse(const char *text, uint64_t now_ns, uint64_t *wall_ns, struct error *err);

struct when_text {
	char text[40];
};

/* "2026-01-31 14:02:11 +01:00", in local time. when_parse() reads it back. */
struct when_text when_spell(uint64_t wall_ns);
