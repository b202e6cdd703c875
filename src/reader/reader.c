#include "reader/local.h"
#include "util/clock.h"

/* A target holds megabytes of cached pages and names; a list of threads holds little. */
#define IDLE_TARGET_NS (30 * NS_PER_S)
#define IDLE_IMAGE_NS (120 * NS_PER_S)

static struct reader *open_reader(void *context)
{
	const struct reader_setup *setup = context;
	struct reader *reader = xcalloc(1, sizeof(*reader));

	reader->setup = setup;
	reader->peers = (struct allowance){ .share = 200, .burst_ns = 400 * NS_PER_MS };
	reader->walker = walker_new(setup->named, setup->context);
	return reader;
}

static void close_reader(struct reader *reader)
{
	sampler_close(reader->sampler);
	hash_free(&reader->images, image_free);
	walker_free(reader->walker);
	free(reader);
}

static void forget(struct reader *reader, uint64_t process_id)
{
	image_free(hash_take(&reader->images, process_id));
}

static bool close_if_idle(void *item, void *context)
{
	struct image *image = item;
	uint64_t now = *(uint64_t *)context;

	if (image->target && now - image->used_ns > IDLE_TARGET_NS)
		image_close_target(image);
	if (image->target || (image->threads.count && now - image->listed_ns < IDLE_IMAGE_NS))
		return false;
	image_free(image);
	return true;
}

static bool tidy(struct reader *reader)
{
	uint64_t now = clock_now();

	hash_remove_if(&reader->images, close_if_idle, &now);
	walker_work(reader->walker);
	if (!walker_is_settled(reader->walker))
		return false;
	/* It returns at once now, and notes the downloads that were given up on. */
	walker_settle(reader->walker);
	return true;
}

const struct reader_ops local_reader = {
	.open = open_reader,
	.close = close_reader,
	.inspect = reader_inspect,
	.add_mapping = reader_add_mapping,
	.unwind = reader_unwind,
	.name_threads = reader_name_threads,
	.sample = reader_sample,
	.annotate = reader_annotate,
	.forget = forget,
	.tidy = tidy,
};
