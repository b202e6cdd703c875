/*
 * What is known of other processes' sockets, from the tables of their network namespaces. The
 * tables are costly to read, so they are kept, and read again only for a socket that they lack.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum socket_protocol {
	SOCKET_TCP,
	SOCKET_UDP,
	SOCKET_UNIX,
	SOCKET_OTHER, /* netlink, packet, ...: nothing more is known */
};

enum socket_role {
	SOCKET_LISTENING,
	SOCKET_SERVING, /* accepted, or takes datagrams from anyone */
	SOCKET_CONNECTING,
	SOCKET_CLIENT,
	SOCKET_PAIRED, /* a Unix socket with no name at either end */
};

struct endpoint {
	struct in6_addr address; /* one of IPv4 is mapped into IPv6 */
	uint16_t port;
};

struct socket {
	uint64_t inode; /* 0 for a connection that has not been accepted yet */
	enum socket_protocol protocol;
	enum socket_role role;
	struct endpoint local, peer;
	const char *path; /* of a Unix socket, at either end; or NULL. Holds until the next call. */
	uint64_t peer_inode; /* of a Unix socket; or 0 */
};

struct sockets;

struct sockets *sockets_new(void);
void sockets_free(struct sockets *sockets);
/* Frees the tables that have not been used for a while. */
void sockets_trim(struct sockets *sockets, uint64_t now_ns);

/*
 * False if the socket is new, and the tables have been read too often of late. `urgent` is for long
 * waits, which have an allowance of their own.
 */
bool sockets_find(struct sockets *sockets, pid_t tid, int fd, uint64_t inode, bool urgent,
		  struct socket *found);
/*
 * The inode at the other end of a TCP connection, if that is in the network namespace of `tid`;
 * or 0. Until the connection is accepted, that is the listener. With `home`, the connection's own
 * end is in the same namespace.
 */
uint64_t sockets_find_other_end(struct sockets *sockets, pid_t tid, const struct socket *socket,
				bool home);
/* The inode of the only Unix socket that listens at that path; or 0. */
uint64_t sockets_find_listener(struct sockets *sockets, pid_t tid, const char *path);

struct endpoint_text {
	char text[INET6_ADDRSTRLEN + 8];
};

/* "10.0.0.7:25" or "[::1]:25" */
struct endpoint_text sockets_spell(const struct endpoint *endpoint);
struct endpoint sockets_endpoint_v4(uint32_t address, uint16_t port);

/* Reads one line of a table in /proc/net, which it changes. `path` then points into it. */
bool sockets_parse_line(enum socket_protocol protocol, char *line, struct socket *socket);
