#include "util/shared.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct shared {
	atomic_uint references;
	alignas(max_align_t) char data[];
};

static struct shared *header_of(const void *block)
{
	return (struct shared *)((char *)block - offsetof(struct shared, data));
}

const void *shared_hold(const void *block)
{
	if (block)
		header_of(block)->references++;
	return block;
}

void shared_release(const void *block)
{
	if (block && !--header_of(block)->references)
		free(header_of(block));
}

void *shared_unique(const void *block, size_t size)
{
	if (block && header_of(block)->references == 1)
		return header_of(block)->data;

	struct shared *own = xcalloc(1, sizeof(*own) + size);

	own->references = 1;
	if (block)
		memcpy(own->data, block, size);
	shared_release(block);
	return own->data;
}
