/*
 * A segment: a header, then one record for each frame. It is only ever appended to, and each record
 * has a checksum, so whatever was whole when the writing stopped can be read.
 *
 * The frames from one key frame up to the next are one deflate stream, which is flushed after each.
 * So a frame is compressed against those before it, and is read by starting at its key frame.
 */
#pragma once

#include "history/encode.h"
#include "util/clock.h"

#define SEGMENT_LONGEST_NS (3600 * NS_PER_S)

enum {
	SEGMENT_VERSION = 1,
	SEGMENT_HEADER_BYTES = 24,
	SEGMENT_MOST_BYTES = 64 << 20,
	FRAME_MOST_BYTES = 16 << 20,
};

enum record_flag {
	RECORD_KEY = 1 << 0,
	RECORD_AFTER_GAP =
		1 << 1, /* the recorder had just started or been held up, or the clock stepped */
	RECORD_FINDING = 1 << 2, /* a finding begins in it */
};

struct record {
	uint64_t wall_ns;
	uint32_t flags;
	uint32_t size;	      /* of `bytes` */
	uint32_t frame_size;  /* once they are inflated */
	const uint8_t *bytes; /* within the segment */
};

typedef VEC(struct record) record_vec;

/* Appends the header. */
void segment_begin(byte_vec *out);

struct deflater;

struct deflater *deflater_new(void);
void deflater_free(struct deflater *deflater);
/* Appends the record of a frame. */
void segment_add(struct deflater *deflater, const byte_vec *frame, uint64_t wall_ns, uint32_t flags,
		 byte_vec *out);

/* 0 if it has no whole header of a segment. */
uint32_t segment_version(const byte_vec *segment);
/* Replaces `records` with those that are whole, and whose key frame and all since then are too. */
void segment_list(const byte_vec *segment, record_vec *records);

struct inflater;

struct inflater *inflater_new(void);
void inflater_free(struct inflater *inflater);
/* Replaces what `frame` holds. Records must come in order, from a key frame on. */
bool segment_inflate(struct inflater *inflater, const struct record *record, byte_vec *frame);
