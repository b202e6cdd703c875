/* A place in an archive, which may be growing and shrinking meanwhile, and the frame that is there.
 */
#pragma once

#include "history/archive.h"
#include "history/decode.h"
#include "model/source.h"

struct cursor;

/* It is nowhere until it has been moved. The archive stays the caller's. */
struct cursor *cursor_new(struct archive *archive);
/* The stacks of sites in its snapshots last until then. */
void cursor_free(struct cursor *cursor);

enum cursor_result {
	CURSOR_MOVED,
	CURSOR_NO_SUCH, /* there is no frame that way */
	CURSOR_FAILED,	/* the archive cannot be read */
};

/*
 * SEEK_TIME goes to the last frame at or before that time, and where the clock showed it twice, to
 * the later. Unless it has moved, it sets `err` and stays where it was.
 */
enum cursor_result cursor_move(struct cursor *cursor, enum seek how, uint64_t wall_ns,
			       struct error *err);
/* To the first frame at or after that time. */
enum cursor_result cursor_move_from(struct cursor *cursor, uint64_t wall_ns, struct error *err);

/* These need a cursor that has been moved. */

uint64_t cursor_wall_time(const struct cursor *cursor);
/* With one reference. NULL, with `err` set, if the frame is damaged. */
const struct table *cursor_snapshot(struct cursor *cursor, struct error *err);
/* Visits the threads that are stored for so long up to here, but none from before a gap. */
void cursor_each_threads(struct cursor *cursor, uint64_t span_ns, stored_threads_fn *visit,
			 void *context);
