#include "history/segment.h"

#include <endian.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "util/error.h"
#include "util/i18n.h"

static const char segment_magic[20] = "threadtop history\n";
static const char record_magic[4] = "\xf7rec";

enum {
	RAW_DEFLATE = -15, /* with no header or checksum of its own */
	/* The search for the next whole record is slow, so it is not made without end. */
	MOST_DAMAGES = 64,
};

/* Little-endian. The checksum covers the rest of this, and the bytes that follow. */
struct record_header {
	char magic[4];
	uint32_t checksum;
	uint64_t wall_ns;
	uint32_t flags, size, frame_size;
} __attribute__((packed));

struct deflater {
	z_stream stream;
};

struct inflater {
	z_stream stream;
};

static void append(byte_vec *out, const void *data, size_t size)
{
	vec_reserve(out, out->count + size);
	memcpy(out->at + out->count, data, size);
	out->count += size;
}

void segment_begin(byte_vec *out)
{
	uint32_t version = htole32(SEGMENT_VERSION);

	append(out, segment_magic, sizeof(segment_magic));
	append(out, &version, sizeof(version));
}

uint32_t segment_version(const byte_vec *segment)
{
	uint32_t version;

	if (segment->count < SEGMENT_HEADER_BYTES ||
	    memcmp(segment->at, segment_magic, sizeof(segment_magic)) != 0)
		return 0;
	memcpy(&version, segment->at + sizeof(segment_magic), sizeof(version));
	return le32toh(version);
}

struct deflater *deflater_new(void)
{
	struct deflater *deflater = xcalloc(1, sizeof(*deflater));

	if (deflateInit2(&deflater->stream, 4, Z_DEFLATED, RAW_DEFLATE, 8, Z_DEFAULT_STRATEGY))
		error_die(_("out of memory"));
	return deflater;
}

void deflater_free(struct deflater *deflater)
{
	deflateEnd(&deflater->stream);
	free(deflater);
}

static uint32_t checksum_of(const uint8_t *record, uint32_t size)
{
	size_t skipped = offsetof(struct record_header, wall_ns);

	return crc32_z(0, record + skipped, sizeof(struct record_header) - skipped + size);
}

void segment_add(struct deflater *deflater, const byte_vec *frame, uint64_t wall_ns, uint32_t flags,
		 byte_vec *out)
{
	z_stream *stream = &deflater->stream;
	struct record_header header = { .wall_ns = htole64(wall_ns),
					.flags = htole32(flags),
					.frame_size = htole32(frame->count) };
	/* The bound is for a stream that ends; a flush takes a few bytes more. */
	size_t room = deflateBound(stream, frame->count) + 64;

	vec_reserve(out, out->count + sizeof(header) + room);

	uint8_t *record = out->at + out->count;

	if (flags & RECORD_KEY)
		deflateReset(stream);
	stream->next_in = frame->at;
	stream->avail_in = frame->count;
	stream->next_out = record + sizeof(header);
	stream->avail_out = room;
	deflate(stream, Z_SYNC_FLUSH);

	uint32_t size = room - stream->avail_out;

	memcpy(header.magic, record_magic, sizeof(record_magic));
	header.size = htole32(size);
	memcpy(record, &header, sizeof(header));
	header.checksum = htole32(checksum_of(record, size));
	memcpy(record, &header, sizeof(header));
	out->count += sizeof(header) + size;
}

static bool read_record(const uint8_t *at, size_t left, struct record *record)
{
	struct record_header header;

	if (left < sizeof(header))
		return false;
	memcpy(&header, at, sizeof(header));
	*record = (struct record){ .wall_ns = le64toh(header.wall_ns),
				   .flags = le32toh(header.flags),
				   .size = le32toh(header.size),
				   .frame_size = le32toh(header.frame_size),
				   .bytes = at + sizeof(header) };
	return record->size <= left - sizeof(header) && record->frame_size <= FRAME_MOST_BYTES &&
	       checksum_of(at, record->size) == le32toh(header.checksum);
}

void segment_list(const byte_vec *segment, record_vec *records)
{
	const uint8_t *end = segment->at + segment->count;
	bool needs_key = true;
	int damages = 0;

	records->count = 0;
	if (segment_version(segment) != SEGMENT_VERSION)
		return;
	for (const uint8_t *at = segment->at + SEGMENT_HEADER_BYTES; at && at < end;) {
		struct record record;

		if (!read_record(at, end - at, &record)) {
			at = ++damages < MOST_DAMAGES ? memmem(at + 1, end - at - 1, record_magic,
							       sizeof(record_magic))
						      : NULL;
			needs_key = true;
			continue;
		}
		at = record.bytes + record.size;
		if (needs_key && !(record.flags & RECORD_KEY))
			continue;
		if (needs_key && damages)
			record.flags |= RECORD_AFTER_GAP;
		needs_key = false;
		vec_push(records, record);
	}
}

struct inflater *inflater_new(void)
{
	struct inflater *inflater = xcalloc(1, sizeof(*inflater));

	if (inflateInit2(&inflater->stream, RAW_DEFLATE))
		error_die(_("out of memory"));
	return inflater;
}

void inflater_free(struct inflater *inflater)
{
	inflateEnd(&inflater->stream);
	free(inflater);
}

bool segment_inflate(struct inflater *inflater, const struct record *record, byte_vec *frame)
{
	z_stream *stream = &inflater->stream;

	if (record->flags & RECORD_KEY)
		inflateReset(stream);
	/* With a byte to spare, it goes on through the mark that the flush left. */
	vec_reserve(frame, record->frame_size + 1);
	stream->next_in = record->bytes;
	stream->avail_in = record->size;
	stream->next_out = frame->at;
	stream->avail_out = record->frame_size + 1;
	frame->count = record->frame_size;
	return inflate(stream, Z_SYNC_FLUSH) == Z_OK && stream->avail_out == 1 && !stream->avail_in;
}
