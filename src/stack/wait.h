/* The parts of target_read_wait() and target_find_peers(), for the files of this folder. */
#pragma once

#include "proc/descriptor.h"
#include "proc/sockets.h"
#include "stack/target.h"

/* A wait while it is being read. */
struct wait_probe {
	struct target *target;
	const struct waiter *waiter;
	const __u64 *arguments;
	bool urgent; /* it is a long one, and worth more effort */

	struct wait_reading reading;
	/* What target_find_peers() goes on from. */
	struct descriptor descriptor;
	struct socket socket;
	struct file_lock wanted;
	bool range_unknown;
	pid_t shared_owner; /* of a lock in shared memory: an id of its own, of any process */
};

enum direction {
	DIRECTION_IN,
	DIRECTION_OUT,
};

/* Interned; NULL for a negative number. */
const char *wait_call_name(int64_t number);
/* All that the system call and the descriptors tell. */
void wait_read(struct wait_probe *probe);
/* Whether the kernel's function in which the thread sleeps has this in its name. */
bool wait_channel_has(const struct wait_probe *probe, const char *part);

/* wait_futex.c */
void wait_in_futex(struct wait_probe *probe);
bool wait_is_like_futex(struct wait_probe *probe);

/* wait_io.c */
void wait_on_descriptor(struct wait_probe *probe, int fd, enum direction direction);
void wait_on_polled(struct wait_probe *probe, int fd, short events);
void wait_in_accept(struct wait_probe *probe);
void wait_in_connect(struct wait_probe *probe);
void wait_in_poll(struct wait_probe *probe, bool endless);
void wait_in_select(struct wait_probe *probe);

/* wait_file.c */
void wait_on_path(struct wait_probe *probe, uint64_t path);
void wait_in_flock(struct wait_probe *probe);
void wait_in_fcntl(struct wait_probe *probe);
void wait_in_fault(struct wait_probe *probe);
/* Names the file or FIFO of `probe->descriptor`. */
void wait_name_file(struct wait_probe *probe);
