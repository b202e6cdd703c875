/* The addresses of a process's sockets, from the tables of its network namespace. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct socket_row {
	uint64_t inode;
	char text[2 * INET6_ADDRSTRLEN + 32]; /* "tcp 10.0.0.1:80", then "->10.0.0.2:5123" */
};

/* What was last read; it owns the strings that it returns, until the next call. */
struct sockets;

struct sockets *sockets_new(void);
void sockets_free(struct sockets *sockets);
/* NULL where it is not known. The tables are costly, so they are not read again at every miss. */
const char *sockets_describe(struct sockets *sockets, pid_t tid, int fd, uint64_t inode);

/* Reads one line of /proc/net/TABLE, which it changes: tcp, tcp6, udp, udp6 or unix. */
bool sockets_parse_line(const char *table, char *line, struct socket_row *row);
