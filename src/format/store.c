#include "format/store.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/load.h"
#include "format/pprof.h"
#include "proc/caller.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

#define SUFFIX ".pb.gz"

/* The caller frees it. */
static char *find_directory(const char *directory, struct error *err)
{
	char *path = directory ? xstrdup(directory) : caller_state_path("profiles");

	if (!path)
		error_set(err, _("there is no home directory to keep profiles in; set "
				 "XDG_STATE_HOME, or give a file with -o"));
	return path;
}

static struct store_entry read_entry(const char *path, const struct stat *status)
{
	struct store_entry entry = {
		.path = path,
		.collected_ns = status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec,
		.bytes = status->st_size,
	};
	struct error problem;
	struct profile *profile = load_summary(path, &problem);

	if (!profile) {
		bool named = text_starts_with(problem.text, path);

		entry.problem = intern(problem.text + (named ? strlen(path) + strlen(": ") : 0));
		return entry;
	}
	entry.host = profile->host;
	entry.command = profile->command;
	entry.duration_ns = profile->duration_ns;
	entry.samples = profile->total;
	if (profile->collected_ns)
		entry.collected_ns = profile->collected_ns;
	profile_free(profile);
	return entry;
}

static bool is_profile_name(const char *name)
{
	static const char *const suffixes[] = { ".gz", ".pb", ".pprof", ".prof", ".folded" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (text_ends_with(name, suffixes[i]))
			return name[0] != '.';
	return false;
}

static bool read_directory(const char *directory, store_entry_vec *entries, struct error *err)
{
	DIR *listing = opendir(directory);
	struct stat status;

	if (!listing)
		return errno == ENOENT || error_set_errno(err, _("cannot list %s"), directory);
	for (const struct dirent *file; (file = readdir(listing));) {
		if (!is_profile_name(file->d_name) ||
		    fstatat(dirfd(listing), file->d_name, &status, 0) || !S_ISREG(status.st_mode))
			continue;

		char *path = xasprintf("%s/%s", directory, file->d_name);

		vec_push(entries, read_entry(intern(path), &status));
		free(path);
	}
	closedir(listing);
	return true;
}

static int compare_newest_first(const void *left, const void *right)
{
	const struct store_entry *a = left, *b = right;

	if (a->collected_ns != b->collected_ns)
		return a->collected_ns > b->collected_ns ? -1 : 1;
	return strcmp(a->path, b->path);
}

bool store_list(const char *directory, store_entry_vec *entries, struct error *err)
{
	char *path = find_directory(directory, err);
	bool listed = false;

	*entries = (store_entry_vec){ 0 };
	if (path && caller_rights_begin(err)) {
		listed = read_directory(path, entries, err);
		caller_rights_end();
	}
	free(path);
	if (entries->count)
		qsort(entries->at, entries->count, sizeof(*entries->at), compare_newest_first);
	return listed;
}

bool store_delete(const struct store_entry *entry, struct error *err)
{
	if (!caller_rights_begin(err))
		return false;

	bool deleted = !unlink(entry->path) || errno == ENOENT;

	caller_rights_end();
	return deleted || error_set_errno(err, _("cannot delete %s"), entry->path);
}

static bool make_directories(char *path, struct error *err)
{
	bool made = true;

	if (!caller_rights_begin(err))
		return false;
	for (char *end = path; made && *end;) {
		end = strchrnul(end + 1, '/');

		char kept = *end;

		*end = '\0';
		if (mkdir(path, 0700) && errno != EEXIST)
			made = error_set_errno(err, _("cannot create the directory %s"), path);
		*end = kept;
	}
	caller_rights_end();
	return made;
}

/* "20260131-140211-java-3f9a1c.pb.gz". The last part keeps apart those of the same second. */
static char *name_file(const char *directory, const char *subject)
{
	unsigned int unique = hash_mix(clock_now(), getpid()) & 0xffffff;
	time_t now = time(NULL);
	char stamp[32], word[33];
	struct tm local;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
	text_copy(word, sizeof(word), subject && *subject ? subject : "profile");
	for (char *c = word; *c; c++)
		if (!isascii(*c) || (!isalnum(*c) && !strchr(".-", *c)))
			*c = '_';
	return xasprintf("%s/%s-%s-%06x" SUFFIX, directory, stamp, word, unique);
}

bool store_open(struct output *output, const char *directory, const char *subject,
		struct error *err)
{
	char *folder = find_directory(directory, err);
	bool opened = false;

	*output = (struct output){ 0 };
	if (folder && make_directories(folder, err)) {
		char *path = name_file(folder, subject);

		opened = output_open(output, path, err);
		free(path);
	}
	free(folder);
	return opened;
}

static const char *write_out(struct output *output, const struct profile *profile,
			     struct category_rules *rules, struct error *err)
{
	const char *path = intern(output->path);

	pprof_write(profile, NULL, rules, output->stream);
	return output_commit(output, err) ? path : NULL;
}

/* A recording cannot be made again, so where its disk has filled meanwhile, another is tried. */
static void rescue(const struct profile *profile, struct category_rules *rules, struct error *err)
{
	const char *folder = getenv("TMPDIR"), *path;
	struct output output;

	if (!store_open(&output, folder && *folder ? folder : P_tmpdir, "threadtop", NULL))
		return;
	path = write_out(&output, profile, rules, NULL);
	if (path && err) {
		struct error cause = *err;

		error_set(err, _("%s; the profile was saved as %s instead"), cause.text, path);
	}
}

const char *store_save(struct output *output, const struct profile *profile,
		       struct category_rules *rules, struct error *err)
{
	bool to_file = output->aside;
	const char *path = write_out(output, profile, rules, err);

	if (!path && to_file)
		rescue(profile, rules, err);
	return path;
}
