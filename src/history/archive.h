/* Where segments are kept, oldest first, within bounds of age and size: a folder, or memory. */
#pragma once

#include "history/encode.h"
#include "util/error.h"

struct segment_name {
	uint64_t sequence; /* orders them, since the clock may have stepped back */
	uint64_t wall_ns;  /* of its first frame, rounded down to the second */
	uint64_t size;
};

typedef VEC(struct segment_name) segment_name_vec;

struct archive;

struct archive_ops {
	void (*close)(struct archive *archive);
	/* Both replace what their vector holds. */
	bool (*list)(struct archive *archive, segment_name_vec *names, struct error *err);
	bool (*load)(struct archive *archive, const struct segment_name *name, byte_vec *bytes,
		     struct error *err);
	/* Starts an empty one, to which `append` then adds. */
	bool (*create)(struct archive *archive, const struct segment_name *name, struct error *err);
	/* All or nothing. */
	bool (*append)(struct archive *archive, const byte_vec *bytes, struct error *err);
	void (*remove)(struct archive *archive, const struct segment_name *name);
};

/* Each kind of archive starts with this. */
struct archive {
	const struct archive_ops *ops;
	const char *title; /* for messages */
};

struct archive *archive_in_memory(void);

enum folder_use {
	FOLDER_READ,
	FOLDER_WRITE, /* makes it if need be, and refuses if another recorder has it */
};

/* With `as_caller` its files are made and read with the rights of whoever called sudo. */
struct archive *archive_in_folder(const char *path, enum folder_use use, bool as_caller,
				  struct error *err);
