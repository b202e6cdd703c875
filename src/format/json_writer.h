/*
 * JSON written straight to a stream. Building a tree of objects for each event of a flood, or each
 * of thousands of idle rows, would cost more than collecting them does.
 *
 * `key` is NULL in an array and at the top. A failure to write shows in ferror().
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "model/origin.h"

/* Set `out` and perhaps `for_page`, and zero the rest. */
struct json_writer {
	FILE *out;
	bool for_page; /* no '<' is written, and what is not printable becomes '?' */
	bool needs_comma;
};

/* `bracket` is one of { [ and of } ]. */
void json_open(struct json_writer *json, const char *key, char bracket);
void json_close(struct json_writer *json, char bracket);

void json_put_bool(struct json_writer *json, const char *key, bool value);
/* NULL gives null. Bytes that are not UTF-8 become U+FFFD. */
void json_put_string(struct json_writer *json, const char *key, const char *text);
/* In these three a negative value is an unknown one, and gives null. */
void json_put_count(struct json_writer *json, const char *key, int64_t value);
void json_put_real(struct json_writer *json, const char *key, double value, int decimals);
/* With a decimal only where it matters, below 100. */
void json_put_microseconds(struct json_writer *json, const char *key, int64_t ns);
/* RFC 3339, in UTC. */
void json_put_time(struct json_writer *json, const char *key, uint64_t wall_ns, bool microseconds);
/* Seconds from an instant to `now_ns`; null where the instant is 0. */
void json_put_age(struct json_writer *json, const char *key, uint64_t since_ns, uint64_t now_ns);
/* An array of process or thread ids. */
void json_put_ids(struct json_writer *json, const char *key, const pid_t *ids, size_t count);
/* The frame's file, without its folder, and its line. `frame` may be NULL. */
void json_put_place(struct json_writer *json, const char *file_key, const char *line_key,
		    const struct frame *frame);
/* The members that a site and an event share: the start function, and the line that asked. */
void json_put_origin(struct json_writer *json, const struct origin *origin);
