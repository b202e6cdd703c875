#include "object/download.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/error.h"
#include "util/intern.h"

#ifdef HAVE_ELFUTILS_DEBUGINFOD_H
#include <elfutils/debuginfod.h>

/* Loaded only when needed, since libcurl and its thirty libraries cost megabytes. */
static struct {
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_find_debuginfo) *find_debuginfo;
	typeof(debuginfod_set_progressfn) *set_progressfn;
	typeof(debuginfod_set_user_data) *set_user_data;
	typeof(debuginfod_get_user_data) *get_user_data;
} library;

#define LOAD(handle, name) (library.name = dlsym(handle, "debuginfod_" #name))

static bool load_library(void)
{
	static void *handle;

	if (!handle && !(handle = dlopen("libdebuginfod.so.1", RTLD_NOW))) {
		error_debug("%s", dlerror());
		return false;
	}
	return LOAD(handle, begin) && LOAD(handle, end) && LOAD(handle, find_debuginfo) &&
	       LOAD(handle, set_progressfn) && LOAD(handle, set_user_data) &&
	       LOAD(handle, get_user_data);
}

static int should_stop(debuginfod_client *client, UNUSED long done, UNUSED long total)
{
	return *(const atomic_bool *)library.get_user_data(client);
}

static void remove_if_empty(const char *variable, const char *below, const struct build_id *id)
{
	const char *folder = getenv(variable);
	struct stat status;

	if (!folder || !*folder)
		return;

	char *path = xasprintf("%s%s/%s/debuginfo", folder, below, image_spell_build_id(id).text);

	if (!lstat(path, &status) && !status.st_size)
		unlink(path);
	free(path);
}

/*
 * Before 0.190, a download that was stopped leaves an empty file in the cache, which tells every
 * client for ten minutes that no server has it. debuginfod-client-config(7) lists these places.
 */
static void forget_miss(const struct build_id *id)
{
	remove_if_empty("DEBUGINFOD_CACHE_PATH", "", id);
	remove_if_empty("HOME", "/.debuginfod_client_cache", id);
	remove_if_empty("XDG_CACHE_HOME", "/debuginfod_client", id);
	remove_if_empty("HOME", "/.cache/debuginfod_client", id);
}

static const char *fetch(const struct build_id *id, const atomic_bool *stop)
{
	debuginfod_client *client = id->size && load_library() ? library.begin() : NULL;
	char *path = NULL;

	if (!client)
		return NULL;
	library.set_user_data(client, (void *)stop);
	library.set_progressfn(client, should_stop);

	int fd = library.find_debuginfo(client, id->bytes, id->size, &path);
	const char *kept = fd >= 0 ? intern(path) : NULL;

	if (fd >= 0)
		close(fd);
	else if (*stop)
		forget_miss(id);
	else
		error_debug("debuginfod: %s", strerror(-fd));
	free(path);
	library.end(client);
	return kept;
}
#else
static const char *fetch(UNUSED const struct build_id *id, UNUSED const atomic_bool *stop)
{
	return NULL;
}
#endif

bool download_is_wanted(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && *urls;
}

static const char *fetch_shared(const char *debug_file, const atomic_bool *stop)
{
	int fd = open(debug_file, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;

	Elf *elf = image_open(fd);
	struct build_id id = { 0 };
	const char *path;

	if (elf)
		debugfile_shared_id(elf, &id, &path);
	elf_end(elf);
	close(fd);
	return fetch(&id, stop);
}

void download_debug_files(struct elf_source *source, const atomic_bool *stop)
{
	Elf *elf = image_open(source->fd);

	if (!elf)
		return;

	struct build_id id = image_build_id(elf);

	elf_end(elf);
	source->fetched = fetch(&id, stop);
	if (source->fetched)
		source->fetched_shared = fetch_shared(source->fetched, stop);
}
