/* An archive on disk: one file for each segment, and nothing else of ours. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "history/archive.h"
#include "history/segment.h"
#include "proc/caller.h"
#include "util/clock.h"
#include "util/i18n.h"

struct folder {
	struct archive archive;
	bool as_caller;
	DIR *directory; /* a recorder holds a lock on it */
	int file;	/* the segment that is being written; or -1 */
	off_t size;
};

struct file_name {
	char text[64];
};

static struct file_name spell(const struct segment_name *name)
{
	struct file_name file;

	snprintf(file.text, sizeof(file.text), "%08" PRIu64 "-%" PRIu64 ".history", name->sequence,
		 name->wall_ns / NS_PER_S);
	return file;
}

static bool parse(const char *text, struct segment_name *name)
{
	char *rest;

	name->sequence = strtoull(text, &rest, 10);
	name->wall_ns = *rest == '-' ? strtoull(rest + 1, NULL, 10) * NS_PER_S : 0;
	return name->sequence && !strcmp(text, spell(name).text);
}

static bool enter(const struct folder *folder, struct error *err)
{
	return !folder->as_caller || caller_rights_begin(err);
}

static void leave(const struct folder *folder)
{
	if (folder->as_caller)
		caller_rights_end();
}

static int open_file(const struct folder *folder, const struct segment_name *name, int flags)
{
	if (!enter(folder, NULL))
		return -1;

	int fd = openat(dirfd(folder->directory), spell(name).text,
			flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);

	leave(folder);
	return fd;
}

static void close_archive(struct archive *archive)
{
	struct folder *folder = (struct folder *)archive;

	if (folder->file >= 0)
		close(folder->file);
	if (folder->directory)
		closedir(folder->directory);
	free(folder);
}

static int by_sequence(const void *left, const void *right)
{
	const struct segment_name *a = left, *b = right;

	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static bool list(struct archive *archive, segment_name_vec *names, struct error *err)
{
	const struct folder *folder = (struct folder *)archive;
	struct segment_name name;
	struct stat status;

	names->count = 0;
	if (!enter(folder, err))
		return false;
	rewinddir(folder->directory);
	for (const struct dirent *entry; (entry = readdir(folder->directory));) {
		if (!parse(entry->d_name, &name) ||
		    fstatat(dirfd(folder->directory), entry->d_name, &status,
			    AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		name.size = status.st_size;
		vec_push(names, name);
	}
	leave(folder);
	if (names->count)
		qsort(names->at, names->count, sizeof(*names->at), by_sequence);
	return true;
}

static bool cannot_read(const char *path, struct error *err)
{
	if (errno == EACCES)
		return error_set(
			err,
			_("%s cannot be read: history is private to whoever recorded it, so "
			  "run this with sudo"),
			path);
	return error_set_errno(err, _("cannot read the history in %s"), path);
}

static bool load(struct archive *archive, const struct segment_name *name, byte_vec *bytes,
		 struct error *err)
{
	int fd = open_file((struct folder *)archive, name, O_RDONLY);
	size_t size = MIN(name->size, SEGMENT_MOST_BYTES);

	bytes->count = 0;
	/* The recorder may just have removed it for its age. */
	if (fd < 0)
		return errno == ENOENT || cannot_read(archive->title, err);
	vec_reserve(bytes, size + 1);

	ssize_t got = read(fd, bytes->at, size);
	bool loaded = got >= 0 || cannot_read(archive->title, err);

	close(fd);
	bytes->count = MAX(got, 0);
	return loaded;
}

static bool cannot_write(const char *path, struct error *err)
{
	if (errno == ENOSPC || errno == EDQUOT)
		return error_set(
			err,
			_("the disk that holds %s is full, so recording has stopped. What was "
			  "stored is whole. Free some space, or give a smaller --max-size."),
			path);
	return error_set_errno(err, _("cannot write history in %s (choose another --dir)"), path);
}

static bool create(struct archive *archive, const struct segment_name *name, struct error *err)
{
	struct folder *folder = (struct folder *)archive;

	if (folder->file >= 0)
		close(folder->file);
	folder->file = open_file(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_APPEND);
	folder->size = 0;
	return folder->file >= 0 || cannot_write(archive->title, err);
}

/* A record that is cut short would do no harm, but it would take room on a disk that has none. */
static bool append(struct archive *archive, const byte_vec *bytes, struct error *err)
{
	struct folder *folder = (struct folder *)archive;

	for (size_t done = 0; done < bytes->count;) {
		ssize_t wrote = write(folder->file, bytes->at + done, bytes->count - done);

		if (wrote < 0) {
			cannot_write(archive->title, err);
			if (ftruncate(folder->file, folder->size))
				error_debug("cannot take back a record: %s", strerror(errno));
			return false;
		}
		done += wrote;
	}
	folder->size += (off_t)bytes->count;
	return true;
}

static void remove_segment(struct archive *archive, const struct segment_name *name)
{
	const struct folder *folder = (struct folder *)archive;

	if (!enter(folder, NULL))
		return;
	unlinkat(dirfd(folder->directory), spell(name).text, 0);
	leave(folder);
}

static bool open_directory(struct folder *folder, const char *path, enum folder_use use,
			   struct error *err)
{
	if (use == FOLDER_WRITE && mkdir(path, 0700) && errno != EEXIST)
		return cannot_write(path, err);
	folder->directory = opendir(path);
	if (!folder->directory && use == FOLDER_READ && errno == ENOENT)
		return error_set(
			err, _("there is no history in %s: start threadtop record, or give --dir"),
			path);
	if (!folder->directory)
		return use == FOLDER_READ ? cannot_read(path, err) : cannot_write(path, err);
	if (use == FOLDER_READ || !flock(dirfd(folder->directory), LOCK_EX | LOCK_NB))
		return true;
	if (errno != EWOULDBLOCK)
		return cannot_write(path, err);
	return error_set(
		err, _("another threadtop record is writing to %s: stop it, or give another --dir"),
		path);
}

struct archive *archive_in_folder(const char *path, enum folder_use use, bool as_caller,
				  struct error *err)
{
	static const struct archive_ops ops = { close_archive, list,   load,
						create,	       append, remove_segment };
	struct folder *folder = xcalloc(1, sizeof(*folder));

	*folder = (struct folder){ .archive = { &ops, path }, .as_caller = as_caller, .file = -1 };
	if (enter(folder, err)) {
		bool opened = open_directory(folder, path, use, err);

		leave(folder);
		if (opened)
			return &folder->archive;
	}
	close_archive(&folder->archive);
	return NULL;
}
