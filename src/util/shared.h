/*
 * Blocks of plain data that several owners share until one of them writes. Any thread may call.
 * Keep a block as a pointer to const, so that shared_edit() is the only way to change it.
 */
#pragma once

#include "util/alloc.h"

/* Both take NULL. */
const void *shared_hold(const void *block);
void shared_release(const void *block);

/* Trades a reference for a block that nobody else has, with the same bytes; zeros for NULL. */
void *shared_unique(const void *block, size_t size) NEVER_NULL;

/* Makes the block that `pointer` names the caller's alone, and gives it for writing. */
#define shared_edit(pointer) ((void *)((pointer) = shared_unique(pointer, sizeof(*(pointer)))))
