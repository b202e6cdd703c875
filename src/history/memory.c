/* An archive in memory, for rewinding the live screens. */
#include <string.h>

#include "history/archive.h"
#include "util/i18n.h"

struct held_segment {
	struct segment_name name;
	byte_vec bytes;
};

struct memory_archive {
	struct archive archive;
	VEC(struct held_segment) segments;
};

#define SEGMENTS(archive) (&((struct memory_archive *)(archive))->segments)

static void close_archive(struct archive *archive)
{
	vec_each(segment, SEGMENTS(archive))
		vec_free(&segment->bytes);
	vec_free(SEGMENTS(archive));
	free(archive);
}

static bool list(struct archive *archive, segment_name_vec *names, UNUSED struct error *err)
{
	names->count = 0;
	vec_each(segment, SEGMENTS(archive))
		vec_push(names, segment->name);
	return true;
}

static void add_bytes(byte_vec *to, const byte_vec *bytes)
{
	vec_reserve(to, to->count + bytes->count + 1);
	if (bytes->count)
		memcpy(to->at + to->count, bytes->at, bytes->count);
	to->count += bytes->count;
}

static bool load(struct archive *archive, const struct segment_name *name, byte_vec *bytes,
		 UNUSED struct error *err)
{
	bytes->count = 0;
	vec_each(segment, SEGMENTS(archive))
		if (segment->name.sequence == name->sequence)
			add_bytes(bytes, &segment->bytes);
	return true;
}

static bool create(struct archive *archive, const struct segment_name *name,
		   UNUSED struct error *err)
{
	vec_push(SEGMENTS(archive), (struct held_segment){ .name = *name });
	return true;
}

static bool append(struct archive *archive, const byte_vec *bytes, UNUSED struct error *err)
{
	struct held_segment *last = &SEGMENTS(archive)->at[SEGMENTS(archive)->count - 1];

	add_bytes(&last->bytes, bytes);
	last->name.size = last->bytes.count;
	return true;
}

static void remove_segment(struct archive *archive, const struct segment_name *name)
{
	size_t kept = 0;

	vec_each(segment, SEGMENTS(archive)) {
		if (segment->name.sequence == name->sequence)
			vec_free(&segment->bytes);
		else
			SEGMENTS(archive)->at[kept++] = *segment;
	}
	SEGMENTS(archive)->count = kept;
}

struct archive *archive_in_memory(void)
{
	static const struct archive_ops ops = { close_archive, list,   load,
						create,	       append, remove_segment };
	struct memory_archive *memory = xcalloc(1, sizeof(*memory));

	memory->archive = (struct archive){ &ops, _("this session") };
	return &memory->archive;
}
