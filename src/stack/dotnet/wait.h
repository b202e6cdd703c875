/*
 * What a managed thread waits for. The futex does not tell, since each thread sleeps on one of its
 * own. For debuggers, a thread that waits for a Monitor or a Lock keeps a record on its stack;
 * other waits are known by the library's frames. Nothing is kept.
 */
#pragma once

#include "stack/dotnet/assembly.h"
#include "stack/dotnet/threads.h"

struct clr_wait_reader {
	const struct clr *clr;
	struct clr_threads *threads;
	struct assembly_set *assemblies;
	uint64_t now_ns;
};

/* Leaves `reading` as it is unless the wait is one of the runtime's. */
void clr_wait_read(const struct clr_wait_reader *reader, const struct waiter *waiter,
		   struct wait_reading *reading);
