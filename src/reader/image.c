#include "reader/image.h"

#include "util/clock.h"

void image_close_target(struct image *image)
{
	target_close(image->target);
	image->target = NULL;
}

void image_free_thread(void *item)
{
	struct known_thread *thread = item;

	if (!thread)
		return;
	vec_free(&thread->stack);
	free(thread->wait_text);
	free(thread);
}

void image_free(void *item)
{
	struct image *image = item;

	if (!image)
		return;
	image_close_target(image);
	hash_free(&image->threads, image_free_thread);
	free(image);
}

struct image *image_get(struct reader *reader, const struct image_key *key)
{
	struct image *image = hash_get(&reader->images, key->process_id);

	if (image && image->key.execs > key->execs)
		return NULL;
	if (!image || image->key.execs < key->execs) {
		image = xcalloc(1, sizeof(*image));
		image->listed_ns = clock_now();
		image_free(hash_put(&reader->images, key->process_id, image));
	}
	image->key = *key;
	return image;
}

struct target *image_target(struct reader *reader, struct image *image)
{
	if (!image->target) {
		image->target = target_open(reader->walker, image->key.pid);
		image->maps_stale = true;
		image->begun = 0;
	}
	image->used_ns = clock_now();
	return image->target;
}

struct target *image_begin(struct reader *reader, struct image *image)
{
	if (image->target && image->begun == reader->listings)
		return image->target;

	struct target *target = image_target(reader, image);

	image->begun = reader->listings;
	if (image->maps_stale)
		image->maps_stale = !target_refresh(target);
	target_begin(target);
	return target;
}
