/*
 * Looks up the names of pending locations, off the thread that walks stacks.
 *
 * A request passes through stages, each with a thread of its own, so that symbols do not wait for
 * another file's DWARF, nor lines for a download. A thread that is blocked, as on a stalled mount,
 * is replaced, and only its file waits. The lock is never held across a call that can block.
 */
#pragma once

#include "model/location.h"
#include "object/debugfile.h"

struct namer;
/* One file whose addresses are named. The namer keeps it for as long as it has work on it. */
struct namer_file;

enum lack {
	LACKS_SYMBOLS = 1 << 0,	 /* a frame had no name */
	LACKS_ANSWER = 1 << 1,	 /* debuginfod has been waited for in vain */
	LACKS_MEMORY = 1 << 2,	 /* its DWARF was too large to load */
	LACKS_PROGRESS = 1 << 3, /* a thread is blocked on it */
};

struct name_request {
	uint64_t address;
	struct location *location;
	bool brief; /* its symbol will do, without lines or inlined calls */
};

struct namer *namer_new(void (*named)(void *context), void *context);
/* Waits only for a download to be cancelled, briefly. The last thread frees what is left. */
void namer_free(struct namer *namer);
/* Replaces blocked threads; and does the work of stages that have no thread, for a short while. */
void namer_work(struct namer *namer);
/* Whether no request is left, but for blocked ones and slow downloads. Any thread may call. */
bool namer_is_settled(struct namer *namer);
void namer_settle(struct namer *namer);

/* `path` is interned; NULL stands for the kernel. */
struct namer_file *namer_add_file(const char *path);
void namer_release_file(struct namer *namer, struct namer_file *file);
/* Copies the descriptors that it needs. `source` is NULL for the kernel. */
void namer_ask(struct namer *namer, struct namer_file *file, const struct elf_source *source,
	       struct name_request request);
unsigned int namer_lacks(const struct namer_file *file);
