#include "proc/cgroup.h"

#include <dirent.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "proc/unit.h"
#include "util/file.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	CGROUP_FILE_BYTES = 16384,
	MOST_SEARCHED = 20000,
};

static bool list_has(const char *list, const char *word)
{
	for (size_t length; *list; list += length + (list[length] == ',')) {
		length = strcspn(list, ",");
		if (length == strlen(word) && !strncmp(list, word, length))
			return true;
	}
	return false;
}

static enum cgroup_hierarchy v1_hierarchy(const char *controllers)
{
	if (list_has(controllers, "pids"))
		return CGROUP_PIDS;
	return list_has(controllers, "name=systemd") ? CGROUP_SYSTEMD : CGROUP_OTHER;
}

/* mountinfo writes a blank, a tab, a newline and a backslash as three octal digits. */
static const char *unescape(char *path)
{
	char *out = path;

	for (const char *in = path; *in; out++) {
		bool escape = *in == '\\' && strspn(in + 1, "01234567") >= 3;

		*out = (char)(escape ? (in[1] & 3) << 6 | (in[2] & 7) << 3 | (in[3] & 7) : *in);
		in += escape ? 4 : 1;
	}
	*out = '\0';
	return intern(path);
}

bool cgroup_parse_mount(char *line, struct cgroup_mount *mount)
{
	char *after = strstr(line, " - cgroup"), *fields[5];

	if (!after)
		return false;
	*after = '\0';
	after += strlen(" - ");
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (!(fields[i] = strsep(&line, " ")))
			return false;

	const char *type = strsep(&after, " "), *source = strsep(&after, " ");
	const char *options = strsep(&after, "\n");

	if (!source || !options || (strcmp(type, "cgroup") != 0 && strcmp(type, "cgroup2") != 0))
		return false;
	mount->hierarchy = strcmp(type, "cgroup") ? CGROUP_UNIFIED : v1_hierarchy(options);
	mount->root = strcmp(fields[3], "/") ? unescape(fields[3]) : intern("");
	mount->directory = unescape(fields[4]);
	mount->options = intern(options);

	char *colon;
	unsigned int major = strtoul(fields[2], &colon, 10);

	mount->device = makedev(major, *colon ? strtoul(colon + 1, NULL, 10) : 0);
	return true;
}

void cgroup_read_mounts(cgroup_mounts *mounts)
{
	FILE *file = fopen("/proc/self/mountinfo", "re");
	struct cgroup_mount mount;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return;
	while (getline(&line, &size, file) > 0) {
		if (!cgroup_parse_mount(line, &mount))
			continue;

		size_t at = mounts->count;

		vec_push(mounts, mount);
		for (; at && mounts->at[at - 1].hierarchy > mount.hierarchy; at--)
			mounts->at[at] = mounts->at[at - 1];
		mounts->at[at] = mount;
	}
	free(line);
	fclose(file);
}

struct cgroup_place cgroup_parse_place(char *text)
{
	const char *paths[CGROUP_HIERARCHY_COUNT] = { 0 };
	struct cgroup_place place = { 0 };

	for (char *line; (line = strsep(&text, "\n"));) {
		strsep(&line, ":");

		const char *controllers = strsep(&line, ":");

		if (line && line[0] == '/')
			paths[*controllers ? v1_hierarchy(controllers) : CGROUP_UNIFIED] = line;
	}
	place.path = intern(paths[CGROUP_PIDS] ? paths[CGROUP_PIDS] : paths[CGROUP_UNIFIED]);
	for (size_t i = 0; i < ARRAY_SIZE(paths) && !place.unit; i++)
		place.unit = paths[i] ? unit_in(paths[i]) : NULL;
	return place;
}

struct cgroup_place cgroup_of(pid_t pid)
{
	char text[CGROUP_FILE_BYTES];

	file_read(text, sizeof(text), "/proc/%d/cgroup", pid);
	return cgroup_parse_place(text);
}

/* False if the cgroup lies outside what is mounted. */
static bool directory_of(const struct cgroup_mount *mount, const char *path, char out[PATH_MAX])
{
	size_t length = strlen(mount->root);

	if (!text_starts_with(path, mount->root) || !strchr("/", path[length]) ||
	    text_starts_with(path + length, "/.."))
		return false;
	path = strcmp(path + length, "/") ? path + length : "";
	return snprintf(out, PATH_MAX, "%s%s", mount->directory, path) < PATH_MAX;
}

static const char *path_of(const struct cgroup_mount *mount, const char *directory)
{
	char *path = xasprintf("%s%s", mount->root, directory + strlen(mount->directory));
	const char *kept = intern(*path ? path : "/");

	free(path);
	return kept;
}

static bool go_up(const struct cgroup_mount *mount, char *directory)
{
	char *slash = strrchr(directory + strlen(mount->directory), '/');

	if (slash)
		*slash = '\0';
	return slash;
}

static uint64_t id_of(const char *directory)
{
	struct stat status;

	return stat(directory, &status) ? 0 : status.st_ino;
}

static const struct cgroup_mount *limiting_mount(const cgroup_mounts *mounts)
{
	return mounts->count && mounts->at[0].hierarchy <= CGROUP_UNIFIED ? &mounts->at[0] : NULL;
}

struct search {
	bool (*matches)(const struct dirent *entry, const void *wanted);
	const void *wanted;
	char *found[2]; /* the caller frees them */
};

typedef VEC(char *) directory_queue;

static void search_directory(struct search *search, const char *directory, directory_queue *queue)
{
	DIR *listing = opendir(directory);

	if (!listing)
		return;
	for (const struct dirent *entry; !search->found[1] && (entry = readdir(listing));) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;

		char *child = xasprintf("%s/%s", directory, entry->d_name);

		if (search->matches(entry, search->wanted))
			search->found[!!search->found[0]] = child;
		else
			vec_push(queue, child);
	}
	closedir(listing);
}

/* Level by level, to the end of the first level that has a match. */
static void search_tree(struct search *search, const char *top)
{
	directory_queue queue = { 0 };

	vec_push(&queue, xstrdup(top));
	for (size_t i = 0; i < MIN(queue.count, MOST_SEARCHED) && !search->found[0];)
		for (size_t level_end = MIN(queue.count, MOST_SEARCHED); i < level_end; i++)
			search_directory(search, queue.at[i], &queue);
	vec_each(directory, &queue)
		free(*directory);
	vec_free(&queue);
}

static bool has_id(const struct dirent *entry, const void *id)
{
	return entry->d_ino == *(const uint64_t *)id;
}

const char *cgroup_find(const cgroup_mounts *mounts, uint64_t id, const char *below)
{
	const struct cgroup_mount *mount = limiting_mount(mounts);
	struct search search = { .matches = has_id, .wanted = &id };
	char directory[PATH_MAX];

	if (!mount)
		return NULL;
	if (!below || !directory_of(mount, below, directory))
		text_copy(directory, sizeof(directory), mount->directory);
	do {
		if (id_of(directory) == id)
			return path_of(mount, directory);
	} while (go_up(mount, directory));
	search_tree(&search, mount->directory);

	const char *path = search.found[0] ? path_of(mount, search.found[0]) : NULL;

	free(search.found[0]);
	free(search.found[1]);
	return path;
}

void cgroup_read_usage(const cgroup_mounts *mounts, const char *path, struct usage *usage)
{
	const struct cgroup_mount *mount = limiting_mount(mounts);
	char directory[PATH_MAX];

	usage->cgroup_tasks = usage->cgroup_max = -1;
	usage->cgroup_id = usage->own_cgroup_id = 0;
	if (!mount || !path || !directory_of(mount, path, directory))
		return;
	usage->own_cgroup_id = id_of(directory);
	do {
		int64_t max = file_read_number("%s/pids.max", directory);
		int64_t tasks = max < 0 ? -1 : file_read_number("%s/pids.current", directory);

		if (tasks >= 0 &&
		    (!usage->cgroup_id || tasks * usage->cgroup_max > usage->cgroup_tasks * max)) {
			usage->cgroup_tasks = tasks;
			usage->cgroup_max = max;
			usage->cgroup_id = id_of(directory);
		}
	} while (go_up(mount, directory));
}

/* Without links or dots, if it is a directory of a cgroup file system; else NULL. */
static char *as_cgroup(const char *directory)
{
	struct statfs system;
	struct stat status;

	if (stat(directory, &status) || !S_ISDIR(status.st_mode) || statfs(directory, &system) ||
	    (system.f_type != CGROUP_SUPER_MAGIC && system.f_type != CGROUP2_SUPER_MAGIC))
		return NULL;
	return realpath(directory, NULL);
}

static char *resolve_path(const cgroup_mounts *mounts, const char *typed)
{
	char *path = xasprintf("/%s", typed + strspn(typed, "/")), *found = NULL;
	char directory[PATH_MAX];

	vec_each(mount, mounts)
		if (!found && directory_of(mount, path, directory))
			found = as_cgroup(directory);
	free(path);
	return found;
}

static bool has_name(const struct dirent *entry, const void *typed)
{
	return unit_is_called(entry->d_name, typed);
}

static char *resolve_name(const cgroup_mounts *mounts, const char *typed, struct error *err)
{
	struct search search = { .matches = has_name, .wanted = typed };

	vec_each(mount, mounts)
		if (!search.found[0] && !strchr(typed, '/'))
			search_tree(&search, mount->directory);
	if (search.found[1]) {
		error_set(err, _("'%s' could be %s or %s; give the whole path"), typed,
			  search.found[0], search.found[1]);
		free(search.found[0]);
		free(search.found[1]);
		return NULL;
	}
	if (!search.found[0])
		error_set(
			err,
			_("there is no cgroup '%s'; give a path as in /proc/PID/cgroup, a running "
			  "unit or a container's id"),
			typed);
	return search.found[0];
}

char *cgroup_resolve(const char *typed, struct error *err)
{
	cgroup_mounts mounts = { 0 };
	char *found = as_cgroup(typed);

	if (found)
		return found;
	cgroup_read_mounts(&mounts);
	found = resolve_path(&mounts, typed);
	if (!found)
		found = resolve_name(&mounts, typed, err);
	vec_free(&mounts);
	return found;
}

/* The number of the v1 hierarchy that is mounted with these options, or 0. */
static uint32_t number_hierarchy(const char *options)
{
	char text[CGROUP_FILE_BYTES], *rest = text;

	file_read(text, sizeof(text), "/proc/self/cgroup");
	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *number = strsep(&line, ":"), *controller = strsep(&line, ",:");

		if (controller && *controller && list_has(options, controller))
			return strtoul(number, NULL, 10);
	}
	return 0;
}

bool cgroup_identify(const char *directory, struct cgroup_identity *identity, struct error *err)
{
	cgroup_mounts mounts = { 0 };
	struct statfs system;
	struct stat status;

	if (stat(directory, &status) || statfs(directory, &system))
		return error_set_errno(err, _("cannot read the cgroup %s"), directory);
	*identity = (struct cgroup_identity){ .id = status.st_ino };
	if (system.f_type == CGROUP_SUPER_MAGIC)
		cgroup_read_mounts(&mounts);
	vec_each(mount, &mounts)
		if (mount->device == status.st_dev)
			identity->hierarchy = number_hierarchy(mount->options);
	vec_free(&mounts);
	return (S_ISDIR(status.st_mode) &&
		(system.f_type == CGROUP2_SUPER_MAGIC || identity->hierarchy)) ||
	       error_set(err, _("%s is not a cgroup: name a directory under /sys/fs/cgroup"),
			 directory);
}
