#include "model/location.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/hash.h"
#include "util/intern.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct hash by_content;
static struct arena storage;
static atomic_uint_fast64_t generation;

static size_t list_size(size_t count)
{
	return sizeof(struct frame_list) + count * sizeof(struct frame);
}

/* `list` must be zeroed, since lists are hashed and compared as bytes. */
static struct frame_list *fill(struct frame_list *list, const struct frame *frames, size_t count)
{
	list->count = count;
	for (size_t i = 0; i < count; i++) {
		list->at[i] = frames[i];
		list->at[i].name = intern(frames[i].name);
		list->at[i].file = intern(frames[i].file);
		list->at[i].module = intern(frames[i].module);
	}
	return list;
}

static bool is_same(const void *item, const void *wanted)
{
	const struct location *a = item, *b = wanted;
	const struct frame_list *mine = a->frames, *theirs = b->frames;

	return a->address == b->address && mine->count == theirs->count &&
	       !memcmp(mine, theirs, list_size(mine->count));
}

const struct location *location_of(uint64_t address, const struct frame *frames, size_t count)
{
	size_t size = list_size(count);
	struct frame_list *list = fill(xcalloc(1, size), frames, count);
	struct location wanted = { .address = address, .frames = list };
	uint64_t key = hash_mix(hash_bytes(list, size), address);

	pthread_mutex_lock(&lock);
	struct location *location = hash_find(&by_content, key, is_same, &wanted);

	if (!location) {
		location = arena_alloc(&storage, sizeof(*location));
		location->address = address;
		location->frames = memcpy(arena_alloc(&storage, size), list, size);
		hash_add(&by_content, key, location);
	}
	pthread_mutex_unlock(&lock);
	free(list);
	return location;
}

const struct location *location_cut(void)
{
	static _Atomic(const struct location *) cut;

	if (!cut)
		cut = location_of(0, &(struct frame){ .name = "[cut]", .kind = FRAME_MARK }, 1);
	return cut;
}

static void *allocate(size_t size)
{
	pthread_mutex_lock(&lock);
	void *memory = arena_alloc(&storage, size);

	pthread_mutex_unlock(&lock);
	return memory;
}

struct location *location_new_pending(uint64_t address, const struct frame *provisional)
{
	struct location *location = allocate(sizeof(*location));

	location->address = address;
	location->frames = fill(allocate(list_size(1)), provisional, 1);
	location->pending = true;
	return location;
}

void location_rename(struct location *location, const struct frame *frames, size_t count)
{
	if (count)
		location->frames = fill(allocate(list_size(count)), frames, count);
	generation++;
}

void location_resolve(struct location *location, const struct frame *frames, size_t count)
{
	location_rename(location, frames, count);
	location->pending = false;
}

uint64_t location_generation(void)
{
	return generation;
}
