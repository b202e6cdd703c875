/* Tries each mechanism on threadtop itself, for `threadtop check`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One line of its output. The strings are translated and interned. */
struct capability {
	const char *name;
	bool works;
	bool essential;
	const char *detail; /* the mechanism in use, or the cause and the cure */
};

/* Returns how many it wrote. */
size_t check_capabilities(struct capability *results, size_t most);
