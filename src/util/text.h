/* Strings that a target controls, made fit to print; and small string tests. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Decodes the character at `text`. Returns its length in bytes, or 0 where the bytes are not
 * well-formed UTF-8.
 */
size_t text_decode_utf8(const char *text, uint32_t *character);
/* Writes up to 4 bytes and no NUL; returns how many. What is no character becomes U+FFFD. */
size_t text_encode_utf8(uint32_t character, char out[4]);
/* `out` needs three bytes for each unit, and one for the NUL. */
void text_from_utf16(const uint16_t *units, size_t count, char *out);

/* Control characters, and those that break or reorder a line. */
bool text_is_control(uint32_t c);

/* Replaces, in place, bytes that are not UTF-8 with '?'. */
void text_make_utf8(char *text);
/* The same, and also control characters and those that reorder a line. */
void text_make_printable(char *text);

/* Copies what fits, and always ends `out` with a NUL. */
void text_copy(char *out, size_t size, const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the last '/'. */
const char *text_basename(const char *path);

/* Turns each run of digits into '#', in place: "pool-3-thread-12" gives "pool-#-thread-#". */
void text_fold_digits(char *text);
