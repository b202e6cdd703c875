#include "proc/maps.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "proc/name_pool.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/text.h"

enum {
	MOST_MAPPINGS = 1 << 18,
	MOST_THREADS_TRIED = 16,
	PROC_PATH = 80,
};

static bool take_number(char **text, int base, char follower, uint64_t *number)
{
	char *end;

	*number = strtoull(*text, &end, base);
	if (end == *text || *end != follower)
		return false;
	*text = end + 1;
	return true;
}

/* Files of data come and go far faster than those of code, so must not use up their room. */
static const char *keep_path(const char *path, bool executable)
{
	static struct name_pool code = NAME_POOL(2 << 20), data = NAME_POOL(256 << 10);
	static struct name_pool last_parts = NAME_POOL(1 << 20);
	const char *kept = name_pool_find(&code, path), *last_part = strrchr(path, '/') ?: path;

	if (kept)
		return kept;
	if (!executable && !strstr(last_part, ".so") && !text_ends_with(path, ".dll"))
		return name_pool_add(&data, path) ?: MAPS_UNNAMED;
	/* Runtimes and C libraries are known by the last part alone. */
	if (!(kept = name_pool_add(&code, path)))
		return name_pool_find(&last_parts, last_part) ?: MAPS_UNNAMED;
	name_pool_add(&last_parts, last_part);
	return kept;
}

bool maps_parse_line(char *line, struct mapping *mapping)
{
	static const char deleted[] = " (deleted)";
	uint64_t major, minor;

	if (!take_number(&line, 16, '-', &mapping->start) ||
	    !take_number(&line, 16, ' ', &mapping->end) || mapping->start >= mapping->end ||
	    strnlen(line, 5) < 5)
		return false;
	mapping->writable = line[1] == 'w';
	mapping->executable = line[2] == 'x';
	mapping->shared = line[3] == 's';
	line += 5;
	if (!take_number(&line, 16, ' ', &mapping->offset) ||
	    !take_number(&line, 16, ':', &major) || !take_number(&line, 16, ' ', &minor))
		return false;
	mapping->device = makedev(major, minor);
	mapping->inode = strtoull(line, &line, 10);
	if (!mapping->inode && !mapping->executable)
		return false;

	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	mapping->deleted = text_ends_with(line, deleted);
	if (mapping->deleted)
		line[strlen(line) - strlen(deleted)] = '\0';
	mapping->moved = false;
	mapping->path = keep_path(line, mapping->executable);
	return true;
}

static bool has_memory(pid_t tid)
{
	return file_read_number("/proc/%d/statm", tid) > 0;
}

pid_t maps_live_thread(pid_t pid)
{
	char path[PROC_PATH];
	pid_t found = 0;

	if (has_memory(pid))
		return pid;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *tasks = opendir(path);
	const struct dirent *entry;

	if (!tasks)
		return 0;
	for (int i = 0; !found && i < MOST_THREADS_TRIED && (entry = readdir(tasks)); i++) {
		pid_t tid = strtol(entry->d_name, NULL, 10);

		if (tid > 0 && tid != pid && has_memory(tid))
			found = tid;
	}
	closedir(tasks);
	return found;
}

static bool read_through(pid_t tid, mapping_vec *maps)
{
	char path[PROC_PATH], *line = NULL, byte;
	size_t room = 0;
	struct mapping mapping;

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);

	FILE *file = fopen(path, "re");

	if (!file)
		return false;
	while (maps->count < MOST_MAPPINGS && getline(&line, &room, file) > 0) {
		if (!maps_parse_line(line, &mapping))
			continue;
		/* The file is made in pieces, between which the mappings may change. */
		while (maps->count && maps->at[maps->count - 1].end > mapping.start)
			maps->count--;
		vec_push(maps, mapping);
	}

	/* A process that ends or execs meanwhile leaves a list that only looks complete. */
	bool whole = maps->count && !ferror(file) && pread(fileno(file), &byte, 1, 0) == 1;

	free(line);
	fclose(file);
	return whole;
}

bool maps_read_thread(pid_t tid, mapping_vec *maps)
{
	mapping_vec fresh = { 0 };

	if (!read_through(tid, &fresh)) {
		vec_free(&fresh);
		return false;
	}
	vec_free(maps);
	*maps = fresh;
	return true;
}

bool maps_read(pid_t pid, mapping_vec *maps)
{
	pid_t tid = maps_live_thread(pid);

	return tid && maps_read_thread(tid, maps);
}

const struct mapping *maps_find(const mapping_vec *maps, uint64_t address)
{
	size_t low = 0, high = maps->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (address < maps->at[middle].start)
			high = middle;
		else if (address >= maps->at[middle].end)
			low = middle + 1;
		else
			return &maps->at[middle];
	}
	return NULL;
}

uint64_t maps_code_start(pid_t tid)
{
	enum {
		FIELDS_AFTER_NAME = 24
	};
	char text[1024];

	/* The file of a whole process would add up all its threads. */
	file_read(text, sizeof(text), "/proc/%d/task/%d/stat", tid, tid);

	const char *field = strrchr(text, ')');

	for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

static bool is_loader(const char *path)
{
	return text_starts_with(text_basename(path), "ld-") && strstr(text_basename(path), ".so");
}

const struct mapping *maps_find_program(const mapping_vec *maps, uint64_t code_start)
{
	const struct mapping *start = maps_find(maps, code_start);

	if (start && start->executable && start->inode && !is_loader(start->path))
		return start;
	/* The process has gone, or was started through its loader. */
	vec_each(mapping, maps)
		if (mapping->executable && mapping->inode &&
		    !strstr(text_basename(mapping->path), ".so"))
			return mapping;
	return NULL;
}

/*
 * Turns an O_PATH descriptor, which it closes, into one that reads. Opening a FIFO or a device
 * outright could block or have effects. An `inode` of 0 stands for any.
 */
static int reopen_regular(int handle, uint64_t inode)
{
	char path[PROC_PATH];
	struct stat status;
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", handle);
	if (!fstat(handle, &status) && S_ISREG(status.st_mode) &&
	    (!inode || status.st_ino == inode))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	else
		errno = ENOENT;

	int cause = errno;

	close(handle);
	errno = cause;
	return fd;
}

/* For sandboxes that refuse openat2(): follows no link at all, and no "..". */
static int find_step_by_step(int root, const char *path)
{
	char *copy = xstrdup(path), *rest = copy;
	int handle = fcntl(root, F_DUPFD_CLOEXEC, 0);

	for (const char *name; handle >= 0 && (name = strsep(&rest, "/"));) {
		if (!*name)
			continue;

		int parent = handle;

		handle = strcmp(name, "..") != 0
				 ? openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC)
				 : -1;
		close(parent);
	}
	free(copy);
	return handle;
}

static int find_under(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	if (root < 0)
		return open(path, O_PATH | O_CLOEXEC);

	int handle = syscall(SYS_openat2, root, path, &how, sizeof(how));

	if (handle < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		return find_step_by_step(root, path);
	return handle;
}

static int find_in_proc(pid_t tid, const char *name)
{
	char path[PROC_PATH];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	return open(path, O_PATH | O_CLOEXEC);
}

static int find_in_root(pid_t tid, const char *path)
{
	int root = find_in_proc(tid, "root");

	if (root < 0)
		return -1;

	int handle = find_under(root, path);

	close(root);
	return handle;
}

int maps_open_under(int root, const char *path)
{
	return reopen_regular(find_under(root, path), 0);
}

int maps_open_in_root(pid_t pid, const char *path)
{
	return reopen_regular(find_in_root(maps_live_thread(pid), path), 0);
}

static bool is_our_root(int root)
{
	struct statx theirs, ours;
	unsigned int wanted = STATX_INO | STATX_MNT_ID;

	return !statx(root, "", AT_EMPTY_PATH, wanted, &theirs) &&
	       !statx(AT_FDCWD, "/", 0, wanted, &ours) && (ours.stx_mask & STATX_MNT_ID) &&
	       theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino;
}

int maps_open_root(pid_t pid)
{
	int root = find_in_proc(maps_live_thread(pid), "root");

	if (root >= 0 && is_our_root(root)) {
		close(root);
		return -1;
	}
	return root;
}

static void link_path(char out[PROC_PATH], pid_t tid, const struct mapping *mapping)
{
	snprintf(out, PROC_PATH, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
		 mapping->end);
}

bool maps_read_path(pid_t tid, const struct mapping *mapping, char *out, size_t size)
{
	char link[PROC_PATH];

	link_path(link, tid, mapping);

	ssize_t length = readlink(link, out, size - 1);

	out[MAX(length, 0)] = '\0';
	return length > 0;
}

static bool has_same_path(pid_t tid, const struct mapping *mapping)
{
	char path[PATH_MAX];

	return maps_read_path(tid, mapping, path, sizeof(path)) &&
	       text_starts_with(path, mapping->path);
}

/* Only inode numbers are compared: on overlayfs and btrfs, stat() gives another device. */
static int open_while_alive(pid_t tid, const struct mapping *mapping)
{
	char link[PROC_PATH];

	link_path(link, tid, mapping);

	int fd = reopen_regular(open(link, O_PATH | O_CLOEXEC), mapping->inode);

	/* Before Linux 6.8, overlayfs may show the underlying file's inode number in maps. */
	if (fd < 0 && has_same_path(tid, mapping))
		fd = reopen_regular(open(link, O_PATH | O_CLOEXEC), 0);
	/* Following map_files takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
	if (fd < 0)
		fd = reopen_regular(find_in_root(tid, mapping->path), mapping->inode);
	if (fd < 0)
		fd = reopen_regular(find_in_proc(tid, "exe"), mapping->inode);
	return fd;
}

int maps_open(pid_t pid, const struct mapping *mapping)
{
	if (!mapping->inode)
		return -1;

	pid_t tid = maps_live_thread(pid);
	int fd = tid ? open_while_alive(tid, mapping) : -1;

	if (fd < 0 && mapping->path[0] == '/')
		fd = reopen_regular(find_under(-1, mapping->path), mapping->inode);
	return fd;
}

/* What the kernel has cached will do, so a server that has stalled is not asked. */
static uint64_t version_at(int folder, const char *path)
{
	struct statx status;

	/* Before Linux 4.11 glibc stands in for the call, and refuses that flag. */
	if (statx(folder, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status) &&
	    (errno != EINVAL || statx(folder, path, AT_EMPTY_PATH, STATX_BASIC_STATS, &status)))
		return 0;

	uint64_t facts[] = { status.stx_dev_major,    status.stx_dev_minor,
			     status.stx_ino,	      status.stx_size,
			     status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec,
			     status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec };

	return hash_bytes(facts, sizeof(facts)) | 2;
}

uint64_t maps_file_version(int fd)
{
	return version_at(fd, "");
}

uint64_t maps_stamp(pid_t pid, const struct mapping *mapping)
{
	char link[PROC_PATH];

	link_path(link, pid, mapping);
	return version_at(AT_FDCWD, link) ?: errno == EPERM && has_same_path(pid, mapping);
}

bool maps_is_c_library(const char *path)
{
	static const char *const prefixes[] = { "libc.so", "libc-2.", "libc.musl", "libpthread",
						"ld-musl" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(text_basename(path), prefixes[i]))
			return true;
	return false;
}
