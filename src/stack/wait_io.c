/* Waits on descriptors: in read() and its kin, and in a poll() or select() that stands for one. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/select.h>
#include <sys/un.h>
#include <unistd.h>

#include "stack/state.h"
#include "stack/wait.h"
#include "util/text.h"

enum {
	MOST_POLLED = 3, /* the one that is meant, and two that only wake the thread */
	PIPE_REACH = 8,
	MOST_SELECTED = 1 << 14,
};

static void name_socket(struct wait_reading *reading, const struct socket *socket)
{
	const char *protocol = socket->protocol == SOCKET_TCP ? "tcp" : "udp";

	if (socket->path) {
		snprintf(reading->object, sizeof(reading->object), "unix %s", socket->path);
		if (socket->role == SOCKET_CLIENT)
			text_copy(reading->peer, sizeof(reading->peer), socket->path);
	} else if (socket->local.port) {
		text_copy(reading->local, sizeof(reading->local),
			  sockets_spell(&socket->local).text);
		if (socket->peer.port)
			text_copy(reading->peer, sizeof(reading->peer),
				  sockets_spell(&socket->peer).text);
		snprintf(reading->object, sizeof(reading->object), "%s %s%s%.60s", protocol,
			 reading->local, socket->peer.port ? "->" : "", reading->peer);
	}
}

static void name_descriptor(struct wait_probe *probe)
{
	const struct descriptor *descriptor = &probe->descriptor;
	struct wait *wait = &probe->reading.wait;

	text_copy(probe->reading.object, sizeof(probe->reading.object), descriptor->name);
	wait->shared = descriptor->inode;
	wait->id = wait->shared ? hash_mix(descriptor->type, descriptor->inode) : 0;
}

static bool find_socket(struct wait_probe *probe)
{
	const struct descriptor *descriptor = &probe->descriptor;

	if (descriptor->type != DESCRIPTOR_SOCKET ||
	    !sockets_find(probe->target->walker->sockets, probe->waiter->tid, descriptor->fd,
			  descriptor->inode, probe->urgent, &probe->socket))
		return false;
	name_socket(&probe->reading, &probe->socket);
	return true;
}

static enum wait_kind kind_of_socket(const struct socket *socket, enum direction direction)
{
	bool in = direction == DIRECTION_IN;

	switch (socket->role) {
	case SOCKET_LISTENING:
		return WAIT_ACCEPT;
	case SOCKET_CONNECTING:
		return WAIT_CONNECT;
	case SOCKET_PAIRED:
		return in ? WAIT_PIPE_READ : WAIT_PIPE_WRITE;
	case SOCKET_CLIENT:
		return in ? WAIT_REPLY : WAIT_SEND;
	default:
		return !in				  ? WAIT_SEND
		       : socket->protocol == SOCKET_OTHER ? WAIT_EVENTS
							  : WAIT_REQUEST;
	}
}

/* A poll() never waits for a regular file, so with `polled` a path is a FIFO's. */
static enum wait_kind kind_of_descriptor(struct wait_probe *probe, enum direction direction,
					 bool polled)
{
	bool in = direction == DIRECTION_IN, disk = probe->waiter->uninterruptible;

	switch (probe->descriptor.type) {
	case DESCRIPTOR_SOCKET:
		return find_socket(probe) ? kind_of_socket(&probe->socket, direction) : WAIT_OTHER;
	case DESCRIPTOR_PATH:
		wait_name_file(probe);
		if (disk || !(polled || wait_channel_has(probe, "pipe")))
			return WAIT_FILE;
		return in ? WAIT_PIPE_READ : WAIT_PIPE_WRITE;
	case DESCRIPTOR_PIPE:
		return in ? WAIT_PIPE_READ : WAIT_PIPE_WRITE;
	case DESCRIPTOR_TERMINAL:
		return in ? WAIT_TERMINAL : WAIT_SEND;
	case DESCRIPTOR_DEVICE:
		return disk ? WAIT_FILE : in ? WAIT_EVENTS : WAIT_SEND;
	case DESCRIPTOR_ANONYMOUS:
		if (disk)
			return WAIT_OTHER;
		return strcmp(probe->descriptor.name, "[signalfd]") ? WAIT_EVENTS : WAIT_SIGNAL;
	default:
		return WAIT_OTHER;
	}
}

/* A socket may have a time limit of its own, which cannot be seen from outside. */
void wait_on_descriptor(struct wait_probe *probe, int fd, enum direction direction)
{
	struct wait *wait = &probe->reading.wait;

	descriptor_read(probe->waiter->tid, fd, &probe->descriptor);
	name_descriptor(probe);
	wait->kind = kind_of_descriptor(probe, direction, false);
	wait->endless = probe->descriptor.type != DESCRIPTOR_SOCKET &&
			(wait->kind == WAIT_PIPE_READ || wait->kind == WAIT_PIPE_WRITE);
}

void wait_on_polled(struct wait_probe *probe, int fd, short events)
{
	descriptor_read(probe->waiter->tid, fd, &probe->descriptor);
	name_descriptor(probe);
	probe->reading.wait.kind =
		kind_of_descriptor(probe, events & POLLOUT ? DIRECTION_OUT : DIRECTION_IN, true);
}

void target_read_descriptor(struct target *target, pid_t tid, int fd, short events,
			    struct wait_reading *reading)
{
	const struct wait *wait = &reading->wait;
	struct waiter waiter = { .tid = tid };
	struct wait_probe probe = { .target = target, .waiter = &waiter };

	probe.reading.wait = (struct wait){
		.call = wait->call, .endless = wait->endless, .fd = fd, .fd_events = events
	};
	wait_on_polled(&probe, fd, events);
	*reading = probe.reading;
}

void wait_in_accept(struct wait_probe *probe)
{
	wait_on_descriptor(probe, (int)probe->arguments[0], DIRECTION_IN);
	probe->reading.wait.kind = WAIT_ACCEPT;
}

static void name_unix_peer(struct wait_reading *reading, const struct sockaddr_un *address)
{
	bool abstract = !address->sun_path[0];

	snprintf(reading->peer, sizeof(reading->peer), "%s%.*s", abstract ? "@" : "",
		 (int)sizeof(address->sun_path) - abstract, address->sun_path + abstract);
	snprintf(reading->object, sizeof(reading->object), "unix %s", reading->peer);
}

void wait_in_connect(struct wait_probe *probe)
{
	struct wait_reading *reading = &probe->reading;
	struct endpoint peer;
	union {
		struct sockaddr_un local;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address = { 0 };

	wait_on_descriptor(probe, (int)probe->arguments[0], DIRECTION_OUT);
	reading->wait.kind = WAIT_CONNECT;
	if (!memory_read_now(probe->target->memory, probe->arguments[1], &address,
			     MIN((uint32_t)probe->arguments[2], sizeof(address))))
		return;
	if (address.local.sun_family == AF_UNIX) {
		name_unix_peer(reading, &address.local);
		return;
	}
	if (address.v4.sin_family == AF_INET)
		peer = sockets_endpoint_v4(address.v4.sin_addr.s_addr, ntohs(address.v4.sin_port));
	else if (address.v6.sin6_family == AF_INET6)
		peer = (struct endpoint){ address.v6.sin6_addr, ntohs(address.v6.sin6_port) };
	else
		return;
	text_copy(reading->peer, sizeof(reading->peer), sockets_spell(&peer).text);
}

/* pipe() gives the end for writing the next number that is free. */
static bool is_own_pipe(pid_t tid, const struct descriptor *pipe)
{
	struct descriptor next;

	for (int step = 1; step <= PIPE_REACH; step++)
		if (descriptor_read(tid, pipe->fd + step, &next) && next.type == DESCRIPTOR_PIPE &&
		    next.inode == pipe->inode)
			return true;
	return false;
}

/* The higher, the likelier it is to be what the thread is after; 0 if it only wakes the thread. */
static int interest_of(pid_t tid, const struct descriptor *descriptor, short events)
{
	if (descriptor->type == DESCRIPTOR_ANONYMOUS)
		return strcmp(descriptor->name, "[eventpoll]") ? 0 : 2;
	if (descriptor->type != DESCRIPTOR_PIPE || (events & POLLOUT) ||
	    descriptor->fd == STDIN_FILENO)
		return 2;
	return !is_own_pipe(tid, descriptor);
}

static void wait_on_set(struct wait_probe *probe, const struct pollfd *polled, size_t count,
			bool endless)
{
	struct wait *wait = &probe->reading.wait;
	const struct pollfd *meant = NULL;
	struct descriptor descriptor;
	size_t open = 0;
	int best = 0;

	for (const struct pollfd *each = polled; each < polled + count; each++) {
		if (each->fd < 0 || !descriptor_read(probe->waiter->tid, each->fd, &descriptor))
			continue;

		int interest = interest_of(probe->waiter->tid, &descriptor, each->events);

		open++;
		if (interest > best) {
			meant = each;
			best = interest;
		} else if (interest == best) {
			meant = NULL;
		}
	}
	if (!meant) {
		wait->kind = count ? WAIT_EVENTS : endless ? WAIT_SIGNAL : WAIT_SLEEP;
		wait->endless = endless;
		return;
	}
	wait_on_polled(probe, meant->fd, meant->events);
	/* Whoever can wake the thread can end the wait too. */
	wait->endless = endless && open == 1;
}

void wait_in_poll(struct wait_probe *probe, bool endless)
{
	struct pollfd polled[MOST_POLLED];
	uint32_t count = probe->arguments[1];

	probe->reading.wait.kind = WAIT_EVENTS;
	if (count <= MOST_POLLED &&
	    (!count || memory_read_now(probe->target->memory, probe->arguments[0], polled,
				       count * sizeof(*polled))))
		wait_on_set(probe, polled, count, endless);
}

void wait_in_select(struct wait_probe *probe)
{
	uint64_t sets[2][MOST_SELECTED / 64]; /* to read, and to write */
	struct pollfd polled[MOST_POLLED];
	uint32_t limit = probe->arguments[0];
	size_t count = 0, bytes = ((size_t)limit + 63) / 64 * 8;

	probe->reading.wait.kind = WAIT_EVENTS;
	if (limit > MOST_SELECTED)
		return;
	for (int i = 0; i < 2; i++) {
		memset(sets[i], 0, bytes);
		if (bytes && probe->arguments[1 + i] &&
		    !memory_read_now(probe->target->memory, probe->arguments[1 + i], sets[i],
				     bytes))
			return;
	}
	for (uint32_t fd = 0; fd < limit; fd++) {
		short events = (short)((sets[0][fd / 64] >> fd % 64 & 1 ? POLLIN : 0) |
				       (sets[1][fd / 64] >> fd % 64 & 1 ? POLLOUT : 0));

		if (events && count == MOST_POLLED)
			return;
		if (events)
			polled[count++] = (struct pollfd){ .fd = (int)fd, .events = events };
	}
	wait_on_set(probe, polled, count, !probe->arguments[4]);
}
