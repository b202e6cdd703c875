#include "util/intern.h"

#include <pthread.h>
#include <string.h>

#include "util/alloc.h"
#include "util/hash.h"

struct span {
	const char *text;
	size_t length;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct hash strings;
static struct arena storage;

static bool is_same(const void *item, const void *wanted)
{
	const struct span *span = wanted;
	const char *text = item;

	return !strncmp(text, span->text, span->length) && !text[span->length];
}

const char *intern_n(const char *text, size_t most)
{
	struct span span = { text, strnlen(text, most) };
	uint64_t key = hash_bytes(text, span.length);

	pthread_mutex_lock(&lock);
	char *kept = hash_find(&strings, key, is_same, &span);

	if (!kept) {
		kept = memcpy(arena_alloc(&storage, span.length + 1), text, span.length);
		hash_add(&strings, key, kept);
	}
	pthread_mutex_unlock(&lock);
	return kept;
}

const char *intern(const char *text)
{
	return text ? intern_n(text, strlen(text)) : NULL;
}

const char *intern_find(const char *text)
{
	struct span span = { text, strlen(text) };

	pthread_mutex_lock(&lock);
	const char *kept = hash_find(&strings, hash_bytes(text, span.length), is_same, &span);

	pthread_mutex_unlock(&lock);
	return kept;
}
