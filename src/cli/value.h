/* The kinds of value that flags and config files give, so that both read them alike. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

struct value_type {
	/* Stores into a field of the matching C type. The error quotes the text. */
	bool (*parse)(const struct value_type *type, const char *text, void *field,
		      struct error *err);
	/* As `parse` would read it. The caller frees it. NULL in types that only flags take. */
	char *(*show)(const struct value_type *type, const void *field);

	/*
	 * For a choice, which is stored as an enum: each value's word, or NULL where it has none.
	 */
	const char *(*word)(int value);
	int word_count;
};

extern const struct value_type value_on;	   /* bool; a flag with no text sets it */
extern const struct value_type value_off;	   /* the same, and clears it */
extern const struct value_type value_boolean;	   /* bool */
extern const struct value_type value_string;	   /* const char *, interned */
extern const struct value_type value_count;	   /* uint64_t, at least 1 */
extern const struct value_type value_duration;	   /* uint64_t ns, at least 1 ms */
extern const struct value_type value_refresh;	   /* uint64_t ns, at least 10 ms */
extern const struct value_type value_window;	   /* uint64_t ns; "all" is 0 */
extern const struct value_type value_microseconds; /* uint64_t ns; a bare number is in µs */
extern const struct value_type value_offset;	   /* uint64_t ns, from 0 */
extern const struct value_type value_keep;	   /* uint64_t ns, at least 1 s; needs a unit */
extern const struct value_type value_when;	   /* uint64_t ns since 1970 */
extern const struct value_type value_size;	   /* uint64_t bytes, at least 64K */
extern const struct value_type value_percent;	   /* double */
extern const struct value_type value_budget;	   /* double; "off" is 0 */
extern const struct value_type value_column, value_format;
extern const struct value_type value_category, value_state, value_group;
extern const struct value_type value_activities; /* unsigned int, as in the tree settings */

/* "all, running, waiting", for a choice. The caller frees it. */
char *value_list_words(const struct value_type *type);
