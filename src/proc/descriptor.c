#include "proc/descriptor.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

static const struct {
	const char *prefix;
	enum descriptor_type type;
} types[] = {
	{ "socket:[", DESCRIPTOR_SOCKET },
	{ "pipe:[", DESCRIPTOR_PIPE },
	{ "/dev/pts/", DESCRIPTOR_TERMINAL },
	{ "/dev/ptmx", DESCRIPTOR_TERMINAL },
	{ "/dev/tty", DESCRIPTOR_TERMINAL },
	{ "/dev/hvc", DESCRIPTOR_TERMINAL },
	{ "/dev/console", DESCRIPTOR_TERMINAL },
	{ "/dev/shm/", DESCRIPTOR_PATH },
	{ "/dev/", DESCRIPTOR_DEVICE },
	{ "/proc/", DESCRIPTOR_DEVICE },
	{ "/sys/", DESCRIPTOR_DEVICE },
	{ "/", DESCRIPTOR_PATH },
	{ "", DESCRIPTOR_ANONYMOUS },
};

bool descriptor_read_at(int folder, const char *number, struct descriptor *out)
{
	static const char anonymous[] = "anon_inode:";
	ssize_t length = readlinkat(folder, number, out->name, sizeof(out->name) - 1);
	size_t i = 0;

	out->fd = (int)strtol(text_basename(number), NULL, 10);
	out->type = DESCRIPTOR_CLOSED;
	out->inode = 0;
	out->name[MAX(length, 0)] = '\0';
	if (length <= 0)
		return false;
	while (!text_starts_with(out->name, types[i].prefix))
		i++;
	out->type = types[i].type;
	if (out->type == DESCRIPTOR_SOCKET || out->type == DESCRIPTOR_PIPE)
		out->inode = strtoull(out->name + strlen(types[i].prefix), NULL, 10);
	if (text_starts_with(out->name, anonymous))
		memmove(out->name, out->name + strlen(anonymous), length - strlen(anonymous) + 1);
	return true;
}

bool descriptor_read(pid_t tid, int fd, struct descriptor *out)
{
	char link[64];

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", tid, fd);
	return descriptor_read_at(AT_FDCWD, link, out);
}

/* "1: POSIX  ADVISORY  WRITE 380 08:01:1234 0 EOF" */
static bool parse_lock(char *text, struct file_lock *lock)
{
	enum {
		STYLE = 1,
		MODE = 3,
		TAKER,
		FIRST = 6,
		LAST,
		FIELDS
	};
	char *fields[FIELDS], *rest;

	for (size_t i = 0; i < FIELDS; i++)
		if (!(fields[i] = strtok_r(i ? NULL : text, " \t", &rest)))
			return false;
	if (!strcmp(fields[STYLE], "FLOCK"))
		lock->style = FILE_LOCK_FLOCK;
	else if (!strcmp(fields[STYLE], "POSIX"))
		lock->style = FILE_LOCK_POSIX;
	else if (!strcmp(fields[STYLE], "OFDLCK"))
		lock->style = FILE_LOCK_OFD;
	else
		return false;
	lock->exclusive = !strcmp(fields[MODE], "WRITE");
	lock->taker = (pid_t)strtol(fields[TAKER], NULL, 10);
	lock->first = strtoull(fields[FIRST], NULL, 10);
	lock->last = strcmp(fields[LAST], "EOF") ? strtoull(fields[LAST], NULL, 10) : UINT64_MAX;
	return true;
}

static void parse_field(const char *name, char *value, struct descriptor_info *info)
{
	if (!strcmp(name, "flags")) {
		unsigned long flags = strtoul(value, NULL, 8);

		info->readable = !(flags & O_PATH) && (flags & O_ACCMODE) != O_WRONLY;
		info->writable = !(flags & O_PATH) && (flags & O_ACCMODE) != O_RDONLY;
	} else if (!strcmp(name, "pos")) {
		info->position = strtoull(value, NULL, 10);
	} else if (!strcmp(name, "mnt_id")) {
		info->mount_id = strtoull(value, NULL, 10);
	} else if (!strcmp(name, "ino")) {
		info->inode = strtoull(value, NULL, 10);
	} else if (!strcmp(name, "Pid")) {
		info->pid = (pid_t)strtol(value, NULL, 10);
	} else if (!strcmp(name, "lock") && info->lock_count < ARRAY_SIZE(info->locks)) {
		info->lock_count += parse_lock(value, &info->locks[info->lock_count]);
	}
}

void descriptor_parse_info(char *text, struct descriptor_info *info)
{
	*info = (struct descriptor_info){ 0 };
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *name = strsep(&line, ":");

		if (line)
			parse_field(name, line, info);
	}
}

bool descriptor_read_info(pid_t tid, int fd, struct descriptor_info *info)
{
	char text[2048];
	ssize_t length = file_read(text, sizeof(text), "/proc/%d/fdinfo/%d", tid, fd);
	char *last = strrchr(text, '\n');

	/* The line that did not fit would give a wrong range. */
	*(last ?: text) = '\0';
	descriptor_parse_info(text, info);
	return length > 0;
}

dev_t descriptor_device(pid_t tid, uint64_t mount_id)
{
	char path[48], *line = NULL, *rest;
	size_t room = 0;
	dev_t device = 0;

	snprintf(path, sizeof(path), "/proc/%d/mountinfo", tid);

	FILE *file = fopen(path, "re");

	if (!file)
		return 0;
	/* "36 35 98:0 ...": the mount, its parent, and its device. */
	while (!device && getline(&line, &room, file) > 0) {
		if (strtoull(line, &rest, 10) != mount_id || !*rest ||
		    !(rest = strchr(rest + 1, ' ')))
			continue;

		unsigned int major = strtoul(rest, &rest, 10);

		if (*rest == ':')
			device = makedev(major, strtoul(rest + 1, NULL, 10));
	}
	free(line);
	fclose(file);
	return device;
}
