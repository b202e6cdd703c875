/*
 * Interns text that targets make up without end, such as the paths of temporary files, but only so
 * much of it. Any thread may call.
 */
#pragma once

#include <pthread.h>

#include "util/hash.h"

struct name_pool {
	size_t bytes_left;
	pthread_mutex_t lock;
	struct hash names;
};

#define NAME_POOL(bytes)                                                                           \
	{                                                                                          \
		.bytes_left = (bytes), .lock = PTHREAD_MUTEX_INITIALIZER                           \
	}

/* NULL if the text is new to the pool, and the pool is full. */
const char *name_pool_add(struct name_pool *pool, const char *text);
/* NULL if it is not there. */
const char *name_pool_find(struct name_pool *pool, const char *text);
