/* Which Unix socket is connected to which. /proc does not say, but the kernel's sock_diag does. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* For a connection that has not been accepted yet, `peer` is the listener. */
typedef void unix_pair_fn(void *context, uint64_t inode, uint64_t peer);

/* Those of a thread's network namespace. Any but our own takes CAP_SYS_ADMIN. */
void unix_diag_each_pair(pid_t tid, unix_pair_fn *visit, void *context);
