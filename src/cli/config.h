/* The config files, in INI form. One table declares each key. */
#pragma once

#include <stdio.h>

#include "model/settings.h"

/*
 * Applies the machine's file, then `path` or, if that is NULL, the caller's own. A default file
 * that cannot be read is a warning; a mistake in any file is an error with its name and line.
 */
bool config_load(struct settings *settings, const char *path, struct error *err);

/* Applies one file's bytes. `name` is for messages. */
bool config_parse(struct settings *settings, const char *name, const char *bytes, size_t size,
		  struct error *err);

/* Writes the settings as a file that would give them, but for the rules of categories. */
void config_print(FILE *out, const struct settings *settings);
