#include "proc/sockets.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#include "util/alloc.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/text.h"

enum {
	MOST_ROWS = 20000,
	UNIX_INODE_FIELD = 6,
	INET_INODE_FIELD = 9,
	TIME_SHARE = 200, /* a table is read for at most this part of the time */
};

/* By the name that the kernel gives a socket's protocol. */
static const struct {
	const char *protocol, *table;
} kinds[] = {
	{ "TCPv6", "tcp6" }, { "TCP", "tcp" },	 { "UDPv6", "udp6" },
	{ "UDP", "udp" },    { "UNIX", "unix" },
};

struct table {
	struct hash texts; /* by inode */
	uint64_t next_read_ns;
};

struct sockets {
	struct table tables[ARRAY_SIZE(kinds)];
};

struct sockets *sockets_new(void)
{
	return xcalloc(1, sizeof(struct sockets));
}

void sockets_free(struct sockets *sockets)
{
	for (size_t i = 0; sockets && i < ARRAY_SIZE(kinds); i++)
		hash_free(&sockets->tables[i].texts, free);
	free(sockets);
}

/* "0100007F:0050": each 32 bits of the address as a number in the machine's order, and the port. */
static bool spell_address(const char *field, char *out, size_t size)
{
	size_t words = strcspn(field, ":") / 8;
	char text[INET6_ADDRSTRLEN], digits[9];
	uint32_t address[4];

	if ((words != 1 && words != 4) || field[8 * words] != ':')
		return false;
	for (size_t i = 0; i < words; i++) {
		text_copy(digits, sizeof(digits), field + 8 * i);
		address[i] = strtoul(digits, NULL, 16);
	}

	uint16_t port = strtoul(field + 8 * words + 1, NULL, 16);

	inet_ntop(words == 1 ? AF_INET : AF_INET6, address, text, sizeof(text));
	snprintf(out, size, words == 1 ? "%s:%u" : "[%s]:%u", text, port);
	return port;
}

bool sockets_parse_line(const char *table, char *line, struct socket_row *row)
{
	char *fields[INET_INODE_FIELD + 1], *rest, local[INET6_ADDRSTRLEN + 8], peer[sizeof(local)];
	bool is_unix = !strcmp(table, "unix");
	size_t inode_field = is_unix ? UNIX_INODE_FIELD : INET_INODE_FIELD;

	for (size_t i = 0; i <= inode_field; i++)
		if (!(fields[i] = strtok_r(i ? NULL : line, " \n", &rest)))
			return false;
	row->inode = strtoull(fields[inode_field], NULL, 10);
	if (is_unix) {
		/* The rest of the line, whose blanks are not escaped. */
		const char *path = strtok_r(NULL, "\n", &rest);

		snprintf(row->text, sizeof(row->text), "unix %s", path ?: "");
		return path && row->inode;
	}
	if (!spell_address(fields[1], local, sizeof(local)))
		return false;
	if (spell_address(fields[2], peer, sizeof(peer)))
		snprintf(row->text, sizeof(row->text), "%.3s %s->%s", table, local, peer);
	else
		snprintf(row->text, sizeof(row->text), "%.3s %s", table, local);
	return row->inode;
}

static void read_table(struct table *table, pid_t tid, const char *name)
{
	uint64_t before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
	struct socket_row row;
	char line[512];

	snprintf(line, sizeof(line), "/proc/%d/net/%s", tid, name);

	FILE *file = fopen(line, "re");

	if (!file)
		return;
	hash_free(&table->texts, free);
	for (int i = 0; i < MOST_ROWS && fgets(line, sizeof(line), file); i++)
		if (sockets_parse_line(name, line, &row))
			free(hash_put(&table->texts, row.inode, xstrdup(row.text)));
	fclose(file);
	table->next_read_ns =
		clock_now() + TIME_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

const char *sockets_describe(struct sockets *sockets, pid_t tid, int fd, uint64_t inode)
{
	char link[64], protocol[32] = "";

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", tid, fd);
	getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct table *table = &sockets->tables[i];

		if (!text_starts_with(protocol, kinds[i].protocol))
			continue;
		if (!hash_get(&table->texts, inode) && clock_now() >= table->next_read_ns)
			read_table(table, tid, kinds[i].table);
		return hash_get(&table->texts, inode);
	}
	return NULL;
}
