/*
 * Looks up the names of pending locations, off the thread that walks stacks.
 *
 * A request passes through stages, each with a thread of its own, so that symbols do not wait for
 * another file's DWARF, nor lines for a download. Tables are dropped when they are idle.
 */
#pragma once

#include "model/location.h"
#include "object/debugfile.h"

struct namer;
/* One file whose addresses are named. The namer keeps it for as long as it has work on it. */
struct subject;

enum lack {
	LACKS_SYMBOLS = 1 << 0, /* a frame had no name */
	LACKS_ANSWER = 1 << 1,	/* namer_settle() gave up waiting for debuginfod */
	LACKS_MEMORY = 1 << 2,	/* its DWARF was too large to load */
};

struct request {
	uint64_t address;
	struct location *location;
	bool brief; /* its symbol will do, without lines or inlined calls */
};

struct namer *namer_new(void (*named)(void *context), void *context);
/* Does not wait for a slow look-up: its thread is left to end by itself. */
void namer_free(struct namer *namer);
/* Does the work of stages that have no thread, for a short while. */
void namer_work(struct namer *namer);
void namer_settle(struct namer *namer);

/* `path` is interned; NULL stands for the kernel. */
struct subject *namer_add_subject(const char *path);
void namer_release_subject(struct namer *namer, struct subject *subject);
/* Copies the descriptors that it needs. `source` is NULL for the kernel. */
void namer_ask(struct namer *namer, struct subject *subject, const struct elf_source *source,
	       struct request request);
unsigned int namer_lacks(const struct subject *subject);
