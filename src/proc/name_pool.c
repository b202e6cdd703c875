#include "proc/name_pool.h"

#include <string.h>

#include "util/intern.h"

enum {
	OVERHEAD = 64, /* of each name, in the tables that hold it */
};

static bool is_same(const void *name, const void *wanted)
{
	return !strcmp(name, wanted);
}

static const char *look_up(struct name_pool *pool, const char *text, bool adding)
{
	size_t length = strlen(text);
	uint64_t key = hash_bytes(text, length);

	pthread_mutex_lock(&pool->lock);

	const char *name = hash_find(&pool->names, key, is_same, text);

	if (!name && adding && length + OVERHEAD <= pool->bytes_left) {
		pool->bytes_left -= length + OVERHEAD;
		name = intern(text);
		hash_add(&pool->names, key, (void *)name);
	}
	pthread_mutex_unlock(&pool->lock);
	return name;
}

const char *name_pool_add(struct name_pool *pool, const char *text)
{
	return look_up(pool, text, true);
}

const char *name_pool_find(struct name_pool *pool, const char *text)
{
	return look_up(pool, text, false);
}
