/*
 * What can be found only by going through all threads of the main ractor. Each table is made at
 * most once in a round. The owner fills in the first field.
 */
#pragma once

#include "stack/ruby/thread.h"
#include "util/hash.h"

struct ruby_index {
	const struct ruby_vm *vm;

	struct hash by_pointer; /* threads; each is checked before it is used */
	struct hash blockers;	/* by a mutex its holder, and by a thread the one that it joins */
	bool has_pointers, has_blockers;
	uint64_t mutex_next; /* the offset of a mutex's link to its holder's next; 0 until found */
};

void ruby_index_free(struct ruby_index *index);
/* Starts a round. */
void ruby_index_forget(struct ruby_index *index);

/* Each gives a thread, or 0. */

/* The one that a native thread is running. */
uint64_t ruby_index_find(struct ruby_index *index, uint64_t thread_pointer);
/* The one that holds an rb_mutex_t. */
uint64_t ruby_index_holder(struct ruby_index *index, uint64_t mutex);
/* The one whose end `thread` waits for. */
uint64_t ruby_index_joined(struct ruby_index *index, uint64_t thread);
