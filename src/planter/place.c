#include "planter/place.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "object/entry.h"
#include "object/image.h"
#include "proc/maps.h"
#include "util/hash.h"
#include "util/macros.h"
#include "util/text.h"

uint64_t place_identify(int fd)
{
	struct stat file;

	if (fstat(fd, &file))
		return 0;

	uint64_t parts[] = { file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec,
			     file.st_ctim.tv_nsec };

	return hash_bytes(parts, sizeof(parts)) | 1;
}

static bool read_code(int fd, uint64_t offset, uint32_t *code)
{
	return pread(fd, code, sizeof(*code), (off_t)offset) == sizeof(*code);
}

/* Every program is asked this, so its full symbol table, which may be huge, is left unread. */
static bool exports_entry(int fd)
{
	Elf *elf = image_open(fd);
	struct symbol_table table =
		elf ? image_symbols(elf, SHT_DYNSYM) : (struct symbol_table){ 0 };
	bool found = false;

	for (size_t i = 0; i < table.count && !found; i++)
		found = table.at[i].st_shndx != SHN_UNDEF &&
			!strcmp(image_symbol_name(&table, &table.at[i]), "pthread_create");
	elf_end(elf);
	return found;
}

bool place_locate(int fd, bool wrapper, struct place *place)
{
	struct entry_point entry;
	struct stat file;

	if (fstat(fd, &file) || (wrapper && !exports_entry(fd)) || !entry_find(fd, &entry))
		return false;
	*place = (struct place){
		.file = place_identify(fd),
		.inode = file.st_ino,
		.offset = entry.file_offset,
		.musl = entry.musl,
		.wrapper = wrapper,
	};
	return read_code(fd, place->offset, &place->code);
}

bool place_is_in_sanitizer(const char *path)
{
	static const char *const prefixes[] = { "libasan.", "libtsan.", "liblsan.", "libhwasan.",
						"libclang_rt." };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(text_basename(path), prefixes[i]))
			return true;
	return false;
}

bool place_load(int fd, const struct place *place)
{
	uint32_t code;

	return read_code(fd, place->offset, &code) && code == place->code;
}

static int open_if_defines(const char *path)
{
	int fd = maps_open_under(-1, path);
	struct entry_point entry;

	if (fd < 0 || entry_find(fd, &entry))
		return fd;
	close(fd);
	return -1;
}

/* glibc keeps its libraries beside its loader; musl's loader is its library. */
static int open_beside_loader(const char *loader)
{
	static const char *const siblings[] = { "libc.so.6", "libpthread.so.0" };
	char real[PATH_MAX];

	if (!realpath(loader, real))
		return -1;

	int fd = open_if_defines(real);

	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(siblings); i++) {
		char *path =
			xasprintf("%.*s%s", (int)(text_basename(real) - real), real, siblings[i]);

		fd = open_if_defines(path);
		free(path);
	}
	return fd;
}

int place_open_for_program(const char *path, bool *is_static)
{
	char loader[PATH_MAX];
	int fd = maps_open_under(-1, path);

	*is_static = fd >= 0 && !entry_interpreter(fd, loader, sizeof(loader));
	if (fd < 0 || *is_static)
		return fd;
	close(fd);
	return open_beside_loader(loader);
}

static bool is_changed_in(const struct place *place, pid_t tid, const struct mapping *mapping)
{
	uint64_t into = place->offset - mapping->offset;
	uint32_t code;
	struct iovec here = { &code, sizeof(code) };
	struct iovec there = { (void *)(mapping->start + into), sizeof(code) };

	if (mapping->inode != place->inode || !mapping->executable ||
	    into >= mapping->end - mapping->start)
		return false;
	/* Memory that cannot be read may hold one. */
	return process_vm_readv(tid, &here, 1, &there, 1, 0) != sizeof(code) || code != place->code;
}

bool place_has_breakpoint(const struct place *place, pid_t pid, int *fd)
{
	mapping_vec maps = { 0 };
	pid_t tid = maps_live_thread(pid);
	bool found = false;

	if (tid && maps_read(pid, &maps)) {
		vec_each(mapping, &maps) {
			if (!found && is_changed_in(place, tid, mapping)) {
				if (fd)
					*fd = maps_open(pid, mapping);
				found = true;
			}
		}
	}
	vec_free(&maps);
	return found;
}
