/* Stacks for tests, from text. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "model/stack.h"

static struct stack_pool unit_stacks;

/*
 * Frames are separated by ';', outermost first. Each is NAME, NAME@FILE:LINE or NAME@MODULE. It is
 * of the given kind, or native where it starts with '!'.
 */
static inline const struct stack *unit_stack(enum frame_kind kind, const char *text)
{
	const struct location *at[64];
	size_t first = ARRAY_SIZE(at);
	char *copy = xstrdup(text), *rest = copy;

	for (char *word; first && (word = strsep(&rest, ";"));) {
		char *place = strchr(word, '@'), *line = place ? strrchr(place, ':') : NULL;
		struct frame frame = { .name = word + (*word == '!'),
				       .kind = *word == '!' ? FRAME_NATIVE : kind };

		if (place)
			*place++ = '\0';
		if (line) {
			*line = '\0';
			frame.line = strtoul(line + 1, NULL, 10);
		}
		*(line ? &frame.file : &frame.module) = place;
		at[--first] = location_of(0, &frame, 1);
	}
	free(copy);
	return stack_pool_add(&unit_stacks, at + first, ARRAY_SIZE(at) - first);
}
