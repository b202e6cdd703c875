#include "proc/sockets.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "proc/allowance.h"
#include "proc/tasks.h"
#include "proc/unix_diag.h"
#include "util/hash.h"
#include "util/text.h"

#define IDLE_NS (60 * NS_PER_S)
/* How long a table is believed about a socket that was connecting, or about one that it lacks. */
#define FRESH_NS (500 * NS_PER_MS)

enum {
	MOST_ROWS = 100000,
	FIRST_EPHEMERAL_PORT = 32768,
	UNIX_ACCEPTS = 1 << 16, /* in the flags */
};

enum table_kind {
	TABLE_TCP6,
	TABLE_TCP,
	TABLE_UDP6,
	TABLE_UDP,
	TABLE_UNIX,
	TABLE_KINDS
};

static const struct {
	const char *kernel_name, *file;
	enum socket_protocol protocol;
} kinds[TABLE_KINDS] = {
	{ "TCPv6", "tcp6", SOCKET_TCP }, { "TCP", "tcp", SOCKET_TCP },
	{ "UDPv6", "udp6", SOCKET_UDP }, { "UDP", "udp", SOCKET_UDP },
	{ "UNIX", "unix", SOCKET_UNIX },
};

struct table {
	struct hash by_inode, by_ends;
	struct arena storage;
	bool whole;
	uint64_t read_ns, used_ns;
	struct hash foreign; /* the inodes that it was found to lack when it was fresh */
};

struct sockets {
	struct hash tables; /* by namespace and kind */
	struct allowance ordinary, urgent;
	uint64_t trimmed_ns;
};

struct sockets *sockets_new(void)
{
	struct sockets *sockets = xcalloc(1, sizeof(*sockets));

	sockets->ordinary = (struct allowance){ .share = 400, .burst_ns = 25 * NS_PER_MS };
	sockets->urgent = (struct allowance){ .share = 200, .burst_ns = 100 * NS_PER_MS };
	return sockets;
}

static void empty_table(struct table *table)
{
	hash_free(&table->by_inode, NULL);
	hash_free(&table->by_ends, NULL);
	arena_free(&table->storage);
}

static bool drop_if_idle(void *item, void *now_ns)
{
	struct table *table = item;

	if (table->used_ns + IDLE_NS >= *(uint64_t *)now_ns)
		return false;
	empty_table(table);
	hash_free(&table->foreign, NULL);
	free(table);
	return true;
}

void sockets_trim(struct sockets *sockets, uint64_t now_ns)
{
	if (now_ns - sockets->trimmed_ns < NS_PER_S)
		return;
	sockets->trimmed_ns = now_ns;
	hash_remove_if(&sockets->tables, drop_if_idle, &now_ns);
}

void sockets_free(struct sockets *sockets)
{
	sockets_trim(sockets, UINT64_MAX);
	hash_free(&sockets->tables, NULL);
	free(sockets);
}

struct endpoint sockets_endpoint_v4(uint32_t address, uint16_t port)
{
	return (struct endpoint){ .address.s6_addr32 = { 0, 0, htonl(0xffff), address },
				  .port = port };
}

struct endpoint_text sockets_spell(const struct endpoint *endpoint)
{
	bool v4 = IN6_IS_ADDR_V4MAPPED(&endpoint->address);
	char address[INET6_ADDRSTRLEN];
	struct endpoint_text out;

	inet_ntop(v4 ? AF_INET : AF_INET6, &endpoint->address.s6_addr32[v4 ? 3 : 0], address,
		  sizeof(address));
	snprintf(out.text, sizeof(out.text), v4 ? "%s:%u" : "[%s]:%u", address, endpoint->port);
	return out;
}

/* "0100007F:0050": each 32 bits of the address as a number in the machine's order, and the port. */
static bool parse_endpoint(const char *field, struct endpoint *endpoint)
{
	size_t words = strcspn(field, ":") / 8;
	char digits[9];

	if ((words != 1 && words != 4) || field[8 * words] != ':')
		return false;
	*endpoint = sockets_endpoint_v4(0, strtoul(field + 8 * words + 1, NULL, 16));
	for (size_t i = 0; i < words; i++) {
		text_copy(digits, sizeof(digits), field + 8 * i);
		endpoint->address.s6_addr32[4 - words + i] = strtoul(digits, NULL, 16);
	}
	return true;
}

static bool split(char *line, char **fields, size_t count, char **rest)
{
	for (size_t i = 0; i < count; i++)
		if (!(fields[i] = strtok_r(i ? NULL : line, " \n", rest)))
			return false;
	return true;
}

/* An accepted socket has its listener's name. */
static bool parse_unix(char *line, struct socket *socket)
{
	enum {
		FLAGS = 3,
		INODE = 6,
		FIELDS
	};
	char *fields[FIELDS], *rest;

	if (!split(line, fields, FIELDS, &rest))
		return false;
	socket->inode = strtoull(fields[INODE], NULL, 10);
	/* The rest of the line, whose blanks are not escaped. */
	socket->path = strtok_r(NULL, "\n", &rest);
	if (strtoul(fields[FLAGS], NULL, 16) & UNIX_ACCEPTS)
		socket->role = SOCKET_LISTENING;
	else
		socket->role = socket->path ? SOCKET_SERVING : SOCKET_PAIRED;
	return socket->inode;
}

static bool parse_inet(char *line, struct socket *socket)
{
	enum {
		LOCAL = 1,
		PEER,
		STATE,
		INODE = 9,
		FIELDS
	};
	char *fields[FIELDS], *rest;

	if (!split(line, fields, FIELDS, &rest) || !parse_endpoint(fields[LOCAL], &socket->local) ||
	    !parse_endpoint(fields[PEER], &socket->peer))
		return false;

	unsigned long state = strtoul(fields[STATE], NULL, 16);

	socket->inode = strtoull(fields[INODE], NULL, 10);
	if (state == TCP_LISTEN)
		socket->role = SOCKET_LISTENING;
	else if (state == TCP_SYN_SENT)
		socket->role = SOCKET_CONNECTING;
	else
		socket->role = socket->peer.port ? SOCKET_CLIENT : SOCKET_SERVING;
	return socket->inode || state == TCP_ESTABLISHED;
}

bool sockets_parse_line(enum socket_protocol protocol, char *line, struct socket *socket)
{
	*socket = (struct socket){ .protocol = protocol };
	return protocol == SOCKET_UNIX ? parse_unix(line, socket) : parse_inet(line, socket);
}

static uint64_t hash_endpoint(const struct endpoint *endpoint)
{
	return hash_mix(hash_bytes(&endpoint->address, sizeof(endpoint->address)), endpoint->port);
}

static uint64_t key_of_ends(const struct endpoint *local, const struct endpoint *peer)
{
	return hash_mix(hash_endpoint(local), hash_endpoint(peer));
}

static uint64_t key_of_listener(struct endpoint local)
{
	if (IN6_IS_ADDR_V4MAPPED(&local.address) && !local.address.s6_addr32[3])
		local.address = in6addr_any;
	return hash_endpoint(&local);
}

static const struct socket *find_listener(const struct table *table, const struct endpoint *at)
{
	return hash_get(&table->by_ends, key_of_listener(*at))
		       ?: hash_get(&table->by_ends,
				   key_of_listener((struct endpoint){ .port = at->port }));
}

static void add_row(struct table *table, const struct socket *row)
{
	struct socket *kept = arena_alloc(&table->storage, sizeof(*kept));

	*kept = *row;
	if (row->path) {
		size_t size = strlen(row->path) + 1;

		kept->path = memcpy(arena_alloc(&table->storage, size), row->path, size);
	}
	if (row->inode)
		hash_put(&table->by_inode, row->inode, kept);
	if (row->protocol == SOCKET_TCP)
		hash_put(&table->by_ends,
			 row->role == SOCKET_LISTENING ? key_of_listener(row->local)
						       : key_of_ends(&row->local, &row->peer),
			 kept);
}

static void pair_up(void *context, uint64_t inode, uint64_t peer_inode)
{
	struct table *table = context;
	struct socket *socket = hash_get(&table->by_inode, inode);
	const struct socket *peer = hash_get(&table->by_inode, peer_inode);

	if (!socket)
		return;
	socket->peer_inode = peer_inode;
	if (socket->role == SOCKET_PAIRED && peer && peer->path) {
		socket->role = SOCKET_CLIENT;
		socket->path = peer->path;
	}
}

static void read_table(struct table *table, pid_t tid, enum table_kind kind)
{
	struct socket row;
	char line[512];
	size_t count = 0;

	snprintf(line, sizeof(line), "/proc/%d/net/%s", tid, kinds[kind].file);

	FILE *file = fopen(line, "re");

	if (!file)
		return;
	empty_table(table);
	while (count < MOST_ROWS && fgets(line, sizeof(line), file)) {
		if (sockets_parse_line(kinds[kind].protocol, line, &row)) {
			add_row(table, &row);
			count++;
		}
	}
	table->whole = feof(file);
	fclose(file);
	if (kind == TABLE_UNIX)
		unix_diag_each_pair(tid, pair_up, table);
	table->read_ns = clock_now();
}

/* A table's first reading is never refused, so that old waits are told apart from the start. */
static bool refresh(struct table *table, pid_t tid, enum table_kind kind,
		    struct allowance *allowance)
{
	uint64_t before_ns = table->read_ns;

	if (before_ns && !allowance_has_room(allowance))
		return false;
	allowance_begin(allowance);
	read_table(table, tid, kind);
	if (before_ns)
		allowance_end(allowance);
	return table->read_ns != before_ns;
}

static struct table *table_of(struct sockets *sockets, pid_t tid, enum table_kind kind)
{
	uint64_t key = tasks_namespace(tid, "net") * TABLE_KINDS + kind;
	struct table *table = hash_get(&sockets->tables, key);

	if (!table) {
		table = xcalloc(1, sizeof(*table));
		hash_put(&sockets->tables, key, table);
	}
	table->used_ns = clock_now();
	return table;
}

static bool is_fresh(const struct table *table)
{
	return table->read_ns && clock_now() - table->read_ns < FRESH_NS;
}

static enum table_kind kind_of(pid_t tid, int fd)
{
	char link[64], name[32] = "";
	enum table_kind kind = 0;

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", tid, fd);
	getxattr(link, "system.sockprotoname", name, sizeof(name) - 1);
	while (kind < TABLE_KINDS && !text_starts_with(name, kinds[kind].kernel_name))
		kind++;
	return kind;
}

/* Where the listener has been closed, the ports still tell. */
static bool was_accepted(const struct table *table, const struct socket *socket)
{
	return find_listener(table, &socket->local) || (socket->local.port < FIRST_EPHEMERAL_PORT &&
							socket->peer.port >= FIRST_EPHEMERAL_PORT);
}

bool sockets_find(struct sockets *sockets, pid_t tid, int fd, uint64_t inode, bool urgent,
		  struct socket *found)
{
	enum table_kind kind = kind_of(tid, fd);

	*found = (struct socket){ inode, SOCKET_OTHER, .role = SOCKET_SERVING };
	if (kind == TABLE_KINDS)
		return true;

	struct table *table = table_of(sockets, tid, kind);
	const struct socket *row = hash_get(&table->by_inode, inode);
	bool wanted = row ? row->role == SOCKET_CONNECTING && !is_fresh(table)
			  : !hash_get(&table->foreign, inode);

	if (wanted) {
		if (!refresh(table, tid, kind, urgent ? &sockets->urgent : &sockets->ordinary))
			return false;
		row = hash_get(&table->by_inode, inode);
	}
	if (row) {
		*found = *row;
		if (row->protocol == SOCKET_TCP && row->role == SOCKET_CLIENT &&
		    was_accepted(table, row))
			found->role = SOCKET_SERVING;
		return true;
	}
	/*
	 * It is of another namespace: it was handed over, or is a Unix socket that was accepted
	 * from a container.
	 */
	if (table->foreign.count >= MOST_ROWS)
		hash_free(&table->foreign, NULL);
	hash_put(&table->foreign, inode, table);
	found->protocol = kinds[kind].protocol;
	return table->whole;
}

static bool is_this_host(const struct socket *socket)
{
	const struct in6_addr *peer = &socket->peer.address;

	return IN6_IS_ADDR_LOOPBACK(peer) || IN6_ARE_ADDR_EQUAL(peer, &socket->local.address) ||
	       (IN6_IS_ADDR_V4MAPPED(peer) && peer->s6_addr[12] == IN_LOOPBACKNET);
}

static uint64_t other_end_in(const struct table *table, const struct socket *socket)
{
	const struct socket *other =
		hash_get(&table->by_ends, key_of_ends(&socket->peer, &socket->local));

	if ((other && !other->inode) || (socket->role == SOCKET_CONNECTING && is_this_host(socket)))
		other = find_listener(table, &socket->peer);
	return other ? other->inode : 0;
}

uint64_t sockets_find_other_end(struct sockets *sockets, pid_t tid, const struct socket *socket,
				bool home)
{
	uint64_t inode = 0;

	/* Every namespace has a loopback of its own. */
	if (!home && is_this_host(socket))
		return 0;
	for (int again = 0; again < 2; again++) {
		for (enum table_kind kind = TABLE_TCP6; !inode && kind <= TABLE_TCP; kind++) {
			struct table *table = table_of(sockets, tid, kind);

			if (!again ||
			    (!is_fresh(table) &&
			     refresh(table, tid, kind,
				     is_this_host(socket) ? &sockets->urgent : &sockets->ordinary)))
				inode = other_end_in(table, socket);
		}
	}
	return inode;
}

uint64_t sockets_find_listener(struct sockets *sockets, pid_t tid, const char *path)
{
	struct table *table = table_of(sockets, tid, TABLE_UNIX);
	const struct socket *socket;
	uint64_t inode = 0;

	hash_each(socket, &table->by_inode) {
		if (socket->role != SOCKET_LISTENING || !socket->path ||
		    strcmp(socket->path, path) != 0)
			continue;
		/* Containers that share a network may use one path for different sockets. */
		if (inode)
			return 0;
		inode = socket->inode;
	}
	return inode;
}
