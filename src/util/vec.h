/* A growing array of any type. A zeroed one is empty. Growth moves the elements. */
#pragma once

#include <stdlib.h>

#include "util/alloc.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		typeof(type) *at;                                                                  \
		size_t count, room;                                                                \
	}

#define vec_reserve(vec, wanted)                                                                   \
	do {                                                                                       \
		size_t wanted_ = (wanted);                                                         \
		if (wanted_ > (vec)->room) {                                                       \
			(vec)->room = MAX(wanted_, 2 * (vec)->room);                               \
			(vec)->at = xreallocarray((vec)->at, (vec)->room, sizeof(*(vec)->at));     \
		}                                                                                  \
	} while (0)

#define vec_push(vec, ...)                                                                         \
	do {                                                                                       \
		vec_reserve(vec, (vec)->count + 1);                                                \
		(vec)->at[(vec)->count] = (__VA_ARGS__);                                           \
		(vec)->count++;                                                                    \
	} while (0)

/* `item` points at each element in turn. */
#define vec_each(item, vec)                                                                        \
	for (__auto_type(item) = (vec)->at; (item) && (item) < (vec)->at + (vec)->count; (item)++)

#define vec_free(vec)                                                                              \
	do {                                                                                       \
		free((vec)->at);                                                                   \
		(vec)->at = NULL;                                                                  \
		(vec)->count = (vec)->room = 0;                                                    \
	} while (0)
