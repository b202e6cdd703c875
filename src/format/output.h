/*
 * A file that appears whole or not at all. It is written with no name, mode 0600, so that not even
 * SIGKILL leaves a part of it; where the file system cannot do that, under a hidden name. Standard
 * output ("-"), a device, a pipe and a symbolic link are written in place instead. Files are made
 * with the rights of whoever called sudo. The caller owns the struct.
 */
#pragma once

#include <stdio.h>

#include "util/error.h"

struct output {
	FILE *stream;
	char *path;
	char *aside; /* the hidden name; NULL where it is written in place */
	bool aside_exists;
};

/* Open it before the work, so that a place that cannot be written is refused at once. */
bool output_open(struct output *output, const char *path, struct error *err);
/* Releases it, and puts it in place if every write succeeded. A failure leaves its errno. */
bool output_commit(struct output *output, struct error *err);
/* The same; but a pipe whose reader has gone, as `head` does, is no failure. */
bool output_finish(struct output *output, struct error *err);
/* Releases it and leaves what was at its path. Harmless when it is zeroed or released. */
void output_abandon(struct output *output);
