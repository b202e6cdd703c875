#include "object/debugfile.h"

#include <limits.h>
#include <lzma.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "proc/maps.h"
#include "util/text.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MOST_SUMMED_BYTES (INT64_C(2) << 30)

enum {
	CHUNK = 1 << 15,
	MOST_MINI_BYTES = 1 << 27,
};

/* How to know the right file: by its build id if it has one, else by its checksum. */
struct search {
	const struct elf_source *source;
	struct build_id id;
	uint32_t checksum;
};

static bool has_checksum(int fd, uint32_t wanted)
{
	uint8_t bytes[CHUNK];
	uint32_t sum = 0;
	ssize_t got;

	for (off_t at = 0; at < MOST_SUMMED_BYTES && (got = pread(fd, bytes, CHUNK, at)) > 0;
	     at += got)
		sum = crc32(sum, bytes, got);
	return sum == wanted;
}

static bool is_same_file(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static bool is_wanted(const struct search *search, int fd)
{
	Elf *elf = is_same_file(fd, search->source->fd) ? NULL : image_open(fd);

	if (!elf)
		return false;

	struct build_id id = image_build_id(elf);

	elf_end(elf);
	return search->id.size ? !memcmp(&id, &search->id, sizeof(id))
			       : has_checksum(fd, search->checksum);
}

static int try_under(const struct search *search, int root, const char *path)
{
	int fd = path ? maps_open_under(root, path) : -1;

	if (fd >= 0 && !is_wanted(search, fd)) {
		close(fd);
		return -1;
	}
	return fd;
}

/* A process that has gone leaves no root to tell by. */
static bool is_in_our_root(const struct elf_source *source)
{
	int fd = source->root < 0 ? maps_open_under(-1, source->path) : -1;
	bool same = fd >= 0 && is_same_file(fd, source->fd);

	if (fd >= 0)
		close(fd);
	return same;
}

/* A path that the target chose leads nowhere in our root but into the folder of debug files. */
static int try_path(const struct search *search, char *path)
{
	const struct elf_source *source = search->source;
	int fd = source->root >= 0 ? try_under(search, source->root, path) : -1;
	bool among_ours = text_starts_with(path, DEBUG_FOLDER "/") && !strstr(path, "/../");

	if (fd < 0 && (among_ours || is_in_our_root(source)))
		fd = try_under(search, -1, path);
	free(path);
	return fd;
}

static int try_build_id(const struct search *search)
{
	struct build_id_text hex = image_spell_build_id(&search->id);

	if (search->id.size < 2)
		return -1;
	return try_path(search,
			xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2));
}

static int try_beside(const struct search *search, const char *above, const char *below,
		      const char *name)
{
	const char *path = search->source->path;
	int folder = text_basename(path) - path;

	return try_path(search, xasprintf("%s%.*s%s%s", above, folder, path, below, name));
}

/* The section holds a name, padding to four bytes, and a checksum. */
static int try_link(struct search *search, Elf *elf)
{
	const Elf_Data *link = image_data(image_section(elf, ".gnu_debuglink", NULL));

	if (!link || link->d_size < 8 || link->d_size > NAME_MAX + 8)
		return -1;

	const char *name = link->d_buf;
	size_t room = link->d_size - sizeof(search->checksum);

	if (!memchr(name, '\0', room) || strchr(name, '/'))
		return -1;
	memcpy(&search->checksum, name + room, sizeof(search->checksum));

	int fd = try_beside(search, "", "", name);

	if (fd < 0)
		fd = try_beside(search, "", ".debug/", name);
	return fd < 0 ? try_beside(search, DEBUG_FOLDER, "", name) : fd;
}

int debugfile_open(const struct elf_source *source, Elf *elf)
{
	struct search search = { .source = source, .id = image_build_id(elf) };
	int fd = try_under(&search, -1, source->fetched);

	if (fd < 0)
		fd = try_build_id(&search);
	return fd < 0 ? try_link(&search, elf) : fd;
}

Elf *debugfile_with_dwarf(const struct elf_source *source, const char *name, int *separate)
{
	Elf *elf = image_open(source->fd);

	*separate = -1;
	if (!elf || image_has_dwarf(elf, name))
		return elf;
	*separate = debugfile_open(source, elf);
	elf_end(elf);
	return image_open(*separate);
}

bool debugfile_shared_id(Elf *elf, struct build_id *id, const char **path)
{
	const Elf_Data *link = image_data(image_section(elf, ".gnu_debugaltlink", NULL));

	if (!link)
		return false;

	size_t length = strnlen(link->d_buf, link->d_size) + 1;

	if (length > PATH_MAX || length >= link->d_size ||
	    link->d_size - length > sizeof(id->bytes))
		return false;
	*path = link->d_buf;
	*id = (struct build_id){ .size = link->d_size - length };
	memcpy(id->bytes, *path + length, id->size);
	return true;
}

int debugfile_open_shared(const struct elf_source *source, Elf *elf)
{
	struct search search = { .source = source };
	const char *path;

	if (!debugfile_shared_id(elf, &search.id, &path))
		return -1;

	int fd = try_under(&search, -1, source->fetched_shared);

	if (fd < 0)
		fd = try_build_id(&search);
	if (fd < 0)
		fd = path[0] == '/' ? try_path(&search, xstrdup(path))
				    : try_beside(&search, "", "", path);
	/* Fedora's links climb from the debug file to this folder. */
	if (fd < 0)
		fd = try_path(&search, xasprintf(DEBUG_FOLDER "/.dwz/%s", text_basename(path)));
	return fd;
}

static bool inflate_xz(const Elf_Data *packed, int fd)
{
	lzma_stream stream = { .next_in = packed->d_buf, .avail_in = packed->d_size };
	lzma_ret status = lzma_stream_decoder(&stream, MOST_MINI_BYTES, 0);
	uint8_t bytes[CHUNK];

	while (status == LZMA_OK && stream.total_out < MOST_MINI_BYTES) {
		stream.next_out = bytes;
		stream.avail_out = CHUNK;
		status = lzma_code(&stream, LZMA_FINISH);

		ssize_t made = CHUNK - stream.avail_out;

		if (write(fd, bytes, made) != made)
			status = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

int debugfile_open_mini(Elf *elf)
{
	const Elf_Data *packed = image_data(image_section(elf, ".gnu_debugdata", NULL));
	int fd = packed ? memfd_create("symbols", MFD_CLOEXEC) : -1;

	if (fd >= 0 && !inflate_xz(packed, fd)) {
		close(fd);
		return -1;
	}
	return fd;
}
