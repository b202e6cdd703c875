/*
 * The content of a profile, decompressed if need be, and held within format/bounds.h. The first
 * failure is put in the error given to input_new(), and ends the content. The caller owns the
 * input, and keeps the stream and the name.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "util/error.h"

struct input;

struct input *input_new(FILE *stream, const char *name, struct error *err);
void input_free(struct input *input);

/*
 * What comes next: at least `least` bytes, unless the content ends first. Returns how many. They
 * hold until the next input_peek().
 */
size_t input_peek(struct input *input, size_t least, const uint8_t **bytes);
void input_skip(struct input *input, size_t count);
/* How much has been skipped. */
size_t input_offset(const struct input *input);

/* Accounts for one stack that was read. Fails where that passes a bound. */
bool input_count_stack(struct input *input, size_t frames, uint64_t count);

/* Sets the error to "NAME: ...", unless there has been one. All return false. */
bool input_fail(struct input *input, const char *format, ...) PRINTF_LIKE(2, 3);
bool input_fail_foreign(struct input *input);
bool input_fail_size(struct input *input, int most_mib);
bool input_has_failed(const struct input *input);
