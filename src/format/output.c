#include "format/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/caller.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/i18n.h"
#include "util/text.h"

static bool is_standard(const char *path)
{
	return !strcmp(path, "-");
}

static bool fail(const struct output *output, struct error *err)
{
	if (is_standard(output->path))
		return error_set_errno(err, _("cannot write to standard output"));
	return error_set_errno(err, _("cannot write %s"), output->path);
}

/* Takes one block now, so that a full disk is found before the work rather than after. */
static bool has_room(int fd)
{
	return !fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, 1) || (errno != ENOSPC && errno != EDQUOT);
}

struct descriptor_path {
	char text[32];
};

static struct descriptor_path path_of(int fd)
{
	struct descriptor_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

/* NFS has no such files, and without /proc one could never be given its name. */
static int open_nameless(const char *path, int folder_length)
{
	char *folder = xasprintf("%.*s.", folder_length, path);
	int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	struct stat status;

	free(folder);
	if (fd < 0 || !stat(path_of(fd).text, &status))
		return fd;
	close(fd);
	return -1;
}

static int open_aside(struct output *output)
{
	int folder = text_basename(output->path) - output->path;
	int fd = open_nameless(output->path, folder);

	output->aside = xasprintf("%.*s.threadtop-%016" PRIx64, folder, output->path,
				  hash_mix(clock_now(), getpid()));
	if (fd >= 0)
		return fd;
	fd = open(output->aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	output->aside_exists = fd >= 0;
	return fd;
}

static int open_descriptor(struct output *output)
{
	struct stat status;

	if (is_standard(output->path))
		return fflush(stdout) ? -1 : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (lstat(output->path, &status))
		return errno == ENOENT && *output->path ? open_aside(output) : -1;
	if (S_ISREG(status.st_mode))
		return open_aside(output);
	/* Not truncated yet: a link's target must survive a recording that never starts. */
	return open(output->path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, 0600);
}

bool output_open(struct output *output, const char *path, struct error *err)
{
	*output = (struct output){ 0 };
	if (!caller_rights_begin(err))
		return false;
	output->path = xstrdup(path);

	int fd = open_descriptor(output);

	caller_rights_end();
	if (fd >= 0 && (!output->aside || has_room(fd)))
		output->stream = fdopen(fd, "w");
	if (output->stream)
		return true;
	fail(output, err);
	if (fd >= 0)
		close(fd);
	output_abandon(output);
	return false;
}

/* Drops what is left of the earlier content of a link's target. */
static bool cut_to_length(const struct output *output)
{
	int fd = fileno(output->stream);
	struct stat status;

	return is_standard(output->path) || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	       !ftruncate(fd, ftello(output->stream));
}

static bool link_as(const struct output *output, const char *name)
{
	return !linkat(AT_FDCWD, path_of(fileno(output->stream)).text, AT_FDCWD, name,
		       AT_SYMLINK_FOLLOW);
}

/* A link cannot replace a file, so that takes the hidden name for the time of one more call. */
static bool give_name(struct output *output)
{
	if (!output->aside_exists) {
		if (link_as(output, output->path))
			return true;
		if (errno != EEXIST || !link_as(output, output->aside))
			return false;
	}
	output->aside_exists = rename(output->aside, output->path) != 0;
	return !output->aside_exists;
}

static bool put_in_place(struct output *output, struct error *err)
{
	/* Without the sync, a crash could leave an empty file where a good one was. */
	if (fsync(fileno(output->stream)) && errno != EINVAL)
		return fail(output, err);
	if (!caller_rights_begin(err))
		return false;

	bool named = give_name(output);

	caller_rights_end();
	return named || fail(output, err);
}

bool output_commit(struct output *output, struct error *err)
{
	bool done;

	if (fflush(output->stream) || ferror(output->stream))
		done = fail(output, err);
	else if (output->aside)
		done = put_in_place(output, err);
	else
		done = cut_to_length(output) || fail(output, err);
	output_abandon(output);
	return done;
}

void output_abandon(struct output *output)
{
	int cause = errno;

	if (output->stream)
		fclose(output->stream);
	if (output->aside && output->aside_exists && caller_rights_begin(NULL)) {
		unlink(output->aside);
		caller_rights_end();
	}
	free(output->aside);
	free(output->path);
	*output = (struct output){ 0 };
	errno = cause;
}

bool output_finish(struct output *output, struct error *err)
{
	struct error failure;

	return output_commit(output, &failure) || errno == EPIPE ||
	       error_set(err, "%s", failure.text);
}
