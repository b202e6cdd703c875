/* Finds CPython among a process's files, and decides whether its memory can be understood. */
#pragma once

#include "stack/python/layout.h"
#include "stack/target.h"

struct python_build {
	struct mapping file; /* the program or library that holds the interpreter */
	struct python_roots roots;
	const char *name; /* "CPython 3.12.4", interned */
	bool readable;	  /* if not, the target has been given a note that says why */
	struct python_layout layout;
};

/* False if the process holds no CPython. */
bool python_detect(struct target *target, struct python_build *build);

/* The mapped extension module whose file name starts so, or NULL. */
const struct mapping *python_find_extension(const struct target *target, const char *prefix);
