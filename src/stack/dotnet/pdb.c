#include "stack/dotnet/pdb.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "util/alloc.h"
#include "util/intern.h"

enum {
	MOST_POINTS = 1 << 18,
};

/* Columns. */
enum {
	DOCUMENT_NAME = 0,
	METHOD_DOCUMENT = 0,
	METHOD_POINTS = 1,
};

struct pdb {
	uint8_t *bytes;
	size_t size;
	struct metadata metadata;
};

struct point {
	uint32_t il_offset, document, line;
};

struct pdb *pdb_new(uint8_t *bytes, size_t size)
{
	struct pdb *pdb = xcalloc(1, sizeof(*pdb));

	pdb->bytes = bytes;
	pdb->size = size;
	if (metadata_parse(&pdb->metadata, span_local(bytes, size)) && pdb->metadata.pdb.size)
		return pdb;
	pdb_free(pdb);
	return NULL;
}

struct pdb *pdb_read(int fd, size_t most)
{
	struct stat status;
	uint8_t *bytes;
	ssize_t size;

	if (fstat(fd, &status) || !status.st_size || (uint64_t)status.st_size > most)
		return NULL;
	bytes = xmalloc(status.st_size);
	size = pread(fd, bytes, status.st_size, 0);
	return pdb_new(bytes, MAX(size, 0));
}

/* Returns how many bytes came out. */
static size_t inflate_span(struct span deflated, uint8_t *out, size_t size)
{
	z_stream stream = { .next_out = out, .avail_out = size };
	uint8_t chunk[4096];

	if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
		return 0;
	for (uint64_t at = 0; at < deflated.size && stream.avail_out; at += sizeof(chunk)) {
		stream.next_in = chunk;
		stream.avail_in = MIN(sizeof(chunk), deflated.size - at);
		if (!span_read(deflated, at, chunk, stream.avail_in) ||
		    inflate(&stream, Z_NO_FLUSH) != Z_OK)
			break;
	}
	inflateEnd(&stream);
	return size - stream.avail_out;
}

struct pdb *pdb_inflate(struct span deflated, size_t size, size_t most)
{
	uint8_t *bytes;

	if (!size || size > most || deflated.size > most)
		return NULL;
	bytes = xmalloc(size);
	if (inflate_span(deflated, bytes, size) == size)
		return pdb_new(bytes, size);
	free(bytes);
	return NULL;
}

void pdb_free(struct pdb *pdb)
{
	if (pdb)
		free(pdb->bytes);
	free(pdb);
}

size_t pdb_size(const struct pdb *pdb)
{
	return pdb->size;
}

bool pdb_has_id(const struct pdb *pdb, const uint8_t id[METADATA_GUID_SIZE])
{
	uint8_t own[METADATA_GUID_SIZE];

	return span_read(pdb->metadata.pdb, 0, own, sizeof(own)) && !memcmp(own, id, sizeof(own));
}

/* The name is a separator, then the blobs that it joins. */
static const char *document_path(const struct metadata *metadata, uint32_t document)
{
	uint32_t name = metadata_cell(metadata, METADATA_DOCUMENT, document, DOCUMENT_NAME);
	struct span_cursor parts = { .span = metadata_blob(metadata, name) };
	char separator = (char)span_take(&parts, 1), path[PATH_MAX];
	size_t length = 0;

	for (unsigned i = 0; span_has_more(&parts) && i < PATH_MAX; i++) {
		struct span part = metadata_blob(metadata, metadata_take_unsigned(&parts));

		if (length + part.size + 2 > sizeof(path))
			return NULL;
		/* With slashes, a path from Windows can be cut to its last part like any other. */
		if (i && separator)
			path[length++] = separator == '\\' ? '/' : separator;
		if (span_read(part, 0, path + length, part.size))
			length += part.size;
	}
	return length ? intern_n(path, length) : NULL;
}

/* Reads the extent of a sequence point, and moves `line` to it. False if it is a hidden one. */
static bool take_position(struct span_cursor *cursor, uint32_t *line)
{
	uint32_t lines = metadata_take_unsigned(cursor);
	uint32_t columns = metadata_take_unsigned(cursor);

	if (!lines && !columns)
		return false;
	*line += *line ? (uint32_t)metadata_take_signed(cursor) : metadata_take_unsigned(cursor);
	metadata_take_unsigned(cursor); /* the column */
	return true;
}

/* The last visible sequence point at or before the offset. Its line is 0 if there is none. */
static struct point find_point(const struct metadata *metadata, uint32_t method, uint32_t il_offset)
{
	uint32_t blob = metadata_cell(metadata, METADATA_METHOD_DEBUG, method, METHOD_POINTS);
	struct span_cursor cursor = { .span = metadata_blob(metadata, blob) };
	struct point point = { 0 }, found = { 0 };

	metadata_take_unsigned(&cursor); /* the signature of the locals */
	point.document = metadata_cell(metadata, METADATA_METHOD_DEBUG, method, METHOD_DOCUMENT);
	if (!point.document)
		point.document = metadata_take_unsigned(&cursor);

	for (unsigned i = 0; span_has_more(&cursor) && i < MOST_POINTS; i++) {
		uint32_t advance = metadata_take_unsigned(&cursor);

		if (i && !advance) {
			point.document = metadata_take_unsigned(&cursor);
			continue;
		}
		point.il_offset += advance;
		if (point.il_offset > il_offset)
			return found;
		if (take_position(&cursor, &point.line))
			found = point;
	}
	return cursor.failed || cursor.at < cursor.span.size ? (struct point){ 0 } : found;
}

void pdb_find_line(const struct pdb *pdb, uint32_t method, uint32_t il_offset, struct frame *frame)
{
	struct point point = find_point(&pdb->metadata, method, il_offset);

	if (point.line && (frame->file = document_path(&pdb->metadata, point.document)))
		frame->line = point.line;
}
