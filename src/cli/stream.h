/* Output that is read as it comes: standard output, or a file written in place. */
#pragma once

#include <stdio.h>

#include "util/error.h"

/* The caller owns the struct. */
struct stream {
	FILE *file;
	const char *name;
	int error; /* errno of the first failure, or 0 */
};

/* NULL and "-" are standard output. A file is made with the rights of whoever called sudo. */
bool stream_open(struct stream *stream, const char *path, struct error *err);
/* False once writing has failed, or the reader has gone. */
bool stream_flush(struct stream *stream);
/* Looks whether the reader of a pipe has gone, though nothing was written. */
bool stream_has_reader(struct stream *stream);
/* False if any write failed. A reader that has gone is no failure. */
bool stream_close(struct stream *stream, struct error *err);
