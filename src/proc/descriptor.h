/*
 * What /proc says of another process's descriptors. The files themselves are never opened or
 * examined, since they may lie on a mount that has stalled.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum descriptor_type {
	DESCRIPTOR_CLOSED,
	DESCRIPTOR_PATH, /* a file or a FIFO */
	DESCRIPTOR_TERMINAL,
	DESCRIPTOR_DEVICE, /* also the files of /proc and /sys */
	DESCRIPTOR_PIPE,
	DESCRIPTOR_SOCKET,
	DESCRIPTOR_ANONYMOUS, /* an eventfd, a timerfd, an epoll set, ... */
};

struct descriptor {
	int fd;
	enum descriptor_type type;
	uint64_t inode;	 /* of a pipe or a socket */
	char name[1024]; /* a path, "pipe:[12]", "socket:[13]" or "[eventfd]" */
};

/* Each returns false if it is not open. `folder` is a descriptor of /proc/PID/fd. */
bool descriptor_read(pid_t tid, int fd, struct descriptor *out);
bool descriptor_read_at(int folder, const char *number, struct descriptor *out);

struct file_lock {
	enum {
		FILE_LOCK_FLOCK,
		FILE_LOCK_POSIX,
		FILE_LOCK_OFD
	} style;
	bool exclusive;
	pid_t taker; /* it may have ended, and left the lock to its children; -1 for OFD locks */
	uint64_t first, last;
};

/* From fdinfo. */
struct descriptor_info {
	bool readable, writable;
	uint64_t position;
	uint64_t mount_id;
	uint64_t inode;		    /* 0 before Linux 5.14 */
	pid_t pid;		    /* of a pidfd */
	struct file_lock locks[16]; /* those that are held through this descriptor */
	size_t lock_count;
};

bool descriptor_read_info(pid_t tid, int fd, struct descriptor_info *info);
/* Changes the text. */
void descriptor_parse_info(char *text, struct descriptor_info *info);
/* The device of a mount that the thread can see; 0 if there is no such mount. */
dev_t descriptor_device(pid_t tid, uint64_t mount_id);
