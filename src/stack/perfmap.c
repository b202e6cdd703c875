#include "stack/perfmap.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/maps.h"
#include "proc/name_pool.h"
#include "proc/tasks.h"
#include "util/hash.h"

enum {
	PAGE_SHIFT = 12,
	MOST_CODE_BYTES = 1 << 24,
	MOST_LINE = 1024,
	MOST_FILE_BYTES = 1 << 25, /* of a longer file, only the end is read */
	MOST_KEPT_BYTES = 1 << 26,
	MOST_LINKS_AT_ONCE = 1 << 21, /* the rest of the file waits for the next round */
	MOST_NAME_BYTES = 1 << 23,    /* of all the names that samples have met */
	MOST_SEARCHED = 4096,
	CHUNK = 1 << 15,
};

struct code {
	uint64_t start, size;
	const struct location *location; /* made when it is first found */
	char name[];
};

/* Newest first, since a runtime reuses the room of code that it has thrown away. */
struct link {
	struct code *code;
	const struct link *older;
};

struct perf_map {
	pid_t pid;
	char path[40];
	uint64_t round;
	uint64_t inode;
	off_t offset;

	struct hash by_page;
	struct arena storage;
	size_t kept_bytes;
	size_t new_links; /* in this round: one short line can make thousands */
};

struct perf_map *perf_map_open(pid_t pid)
{
	struct perf_map *map = xcalloc(1, sizeof(*map));
	struct task_ids ids;

	map->pid = pid;
	/* The file is named for the id that the process has in its own PID namespace. */
	if (pid)
		snprintf(map->path, sizeof(map->path), "/tmp/perf-%d.map",
			 tasks_read_ids(pid, &ids) ? ids.own_tid : pid);
	return map;
}

static void forget(struct perf_map *map)
{
	hash_free(&map->by_page, NULL);
	arena_free(&map->storage);
	map->kept_bytes = 0;
}

void perf_map_close(struct perf_map *map)
{
	if (map)
		forget(map);
	free(map);
}

static void *keep(struct perf_map *map, size_t size)
{
	map->kept_bytes += size;
	return arena_alloc(&map->storage, size);
}

static void add_line(struct perf_map *map, const char *line)
{
	char *rest;
	uint64_t start = strtoull(line, &rest, 16), size = strtoull(rest, &rest, 16);

	if (!size || size > MOST_CODE_BYTES || start + size < start || rest[0] != ' ' || !rest[1])
		return;
	if (map->kept_bytes > MOST_KEPT_BYTES)
		forget(map);

	size_t length = strlen(++rest);
	struct code *code = keep(map, sizeof(*code) + length + 1);

	code->start = start;
	code->size = size;
	memcpy(code->name, rest, length + 1);
	for (uint64_t page = start >> PAGE_SHIFT; page <= (start + size - 1) >> PAGE_SHIFT;
	     page++) {
		struct link *link = keep(map, sizeof(*link));

		map->new_links++;
		link->code = code;
		link->older = hash_put(&map->by_page, page, link);
	}
}

size_t perf_map_add(struct perf_map *map, const char *text, size_t size)
{
	size_t done = 0;
	char line[MOST_LINE];

	for (const char *end; (end = memchr(text + done, '\n', size - done));
	     done = end + 1 - text) {
		size_t length = MIN((size_t)(end - text) - done, sizeof(line) - 1);

		memcpy(line, text + done, length);
		line[length] = '\0';
		add_line(map, line);
	}
	return done;
}

/* Anyone may write to /tmp. */
static bool is_trusted(const struct perf_map *map, const struct stat *file)
{
	char path[32];
	struct stat process;

	snprintf(path, sizeof(path), "/proc/%d", map->pid);
	return !file->st_uid || (!stat(path, &process) && process.st_uid == file->st_uid);
}

static void read_new_lines(struct perf_map *map, int fd, const struct stat *file)
{
	char text[CHUNK];
	ssize_t got;

	if (file->st_ino != map->inode || file->st_size < map->offset) {
		forget(map);
		map->inode = file->st_ino;
		map->offset = 0;
	}
	map->offset = MAX(map->offset, file->st_size - MOST_FILE_BYTES);
	map->new_links = 0;
	while (map->offset < file->st_size && map->new_links < MOST_LINKS_AT_ONCE &&
	       (got = pread(fd, text, CHUNK, map->offset)) > 0) {
		size_t taken = perf_map_add(map, text, got);

		if (!taken && got < CHUNK)
			break;
		map->offset += taken ?: CHUNK;
	}
}

static void update(struct perf_map *map)
{
	int fd = maps_open_in_root(map->pid, map->path);
	struct stat file;

	if (fd < 0)
		return;
	if (!fstat(fd, &file) && file.st_size != map->offset && is_trusted(map, &file))
		read_new_lines(map, fd, &file);
	close(fd);
}

/* A runtime that numbers the code that it generates never runs out of names. */
static const struct location *locate(const char *name)
{
	static struct name_pool names = NAME_POOL(MOST_NAME_BYTES);
	struct frame frame = { .name = name_pool_add(&names, name) ?: "[jit]", .kind = FRAME_JIT };

	return location_of(0, &frame, 1);
}

const struct location *perf_map_find(struct perf_map *map, uint64_t round, uint64_t address)
{
	if (map->pid && round != map->round)
		update(map);
	map->round = round;

	const struct link *link = hash_get(&map->by_page, address >> PAGE_SHIFT);

	for (int i = 0; link && i < MOST_SEARCHED; i++, link = link->older) {
		struct code *code = link->code;

		if (address - code->start >= code->size)
			continue;
		if (!code->location)
			code->location = locate(code->name);
		return code->location;
	}
	return NULL;
}
