/*
 * Tells what a sleeping Ruby thread waits for, and who holds it. Its system call says little: Ruby
 * sleeps on a futex or polls a descriptor of its own, whatever the reason.
 */
#pragma once

#include "stack/ruby/index.h"
#include "stack/target.h"

/* False if the wait is none of Ruby's own; `reading` then stays as it is. */
bool ruby_wait_read(struct ruby_index *index, uint64_t thread, const struct waiter *waiter,
		    struct wait_reading *reading);

/* Whether the frames are inside Timeout.timeout, which limits a wait that has no limit itself. */
bool ruby_wait_is_timed(const struct location *const *at, size_t depth);
