#include "stack/binary.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "object/functions.h"
#include "object/rulebook.h"
#include "stack/naming.h"
#include "util/clock.h"
#include "util/text.h"

#define RULEBOOK_IDLE_NS (5 * NS_PER_S)
#define FILE_IDLE_NS (30 * NS_PER_S) /* an open file keeps its file system busy */

enum {
	MOST_FILES = 64,
	MOST_RULEBOOKS = 32,
	MOST_UNUSED = 512,
};

/* While it is open, no other file can get its inode number. */
struct open_file {
	int fd;
	dev_t device;
	uint64_t inode, version;
	struct binary *binary;
	uint64_t used_ns;
};

struct binaries {
	struct namer *namer;
	struct hash by_identity;
	VEC(struct open_file) files;
	VEC(struct binary *) with_rulebook;
	size_t most_files;
};

/* Where a symbol or a section lies. */
struct extent {
	uint64_t address, size;
};

struct binaries *binaries_new(struct namer *namer)
{
	struct binaries *cache = xcalloc(1, sizeof(*cache));
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	cache->namer = namer;
	cache->most_files = MIN(MOST_FILES, 2 + limit.rlim_cur / 16);
	return cache;
}

static void close_file(struct binaries *cache, struct open_file *file)
{
	close(file->fd);
	binary_release(file->binary);
	*file = cache->files.at[--cache->files.count];
}

static void close_rulebook(struct binaries *cache, struct binary **entry)
{
	struct binary *binary = *entry;

	rulebook_close(binary->rulebook);
	binary->rulebook = NULL;
	vec_free(&binary->functions);
	if (binary->root >= 0)
		close(binary->root);
	binary_release(binary);
	*entry = cache->with_rulebook.at[--cache->with_rulebook.count];
}

static void free_spots(struct hash *spots)
{
	struct spot *spot;

	hash_each(spot, spots)
		rule_free(&spot->rule);
	hash_free(spots, NULL);
}

static void free_binary(struct binaries *cache, struct binary *binary)
{
	free_spots(&binary->spots);
	free_spots(&binary->brief_spots);
	hash_free(&binary->extents, NULL);
	waiting_free(binary->waiting);
	arena_free(&binary->storage);
	namer_release_subject(cache->namer, binary->subject);
	free(binary);
}

void binaries_trim(struct binaries *cache, uint64_t now_ns)
{
	for (size_t i = cache->files.count; i--;)
		if (cache->files.at[i].used_ns + FILE_IDLE_NS < now_ns)
			close_file(cache, &cache->files.at[i]);
	for (size_t i = cache->with_rulebook.count; i--;)
		if (cache->with_rulebook.at[i]->used_ns + RULEBOOK_IDLE_NS < now_ns)
			close_rulebook(cache, &cache->with_rulebook.at[i]);
}

void binaries_free(struct binaries *cache)
{
	struct binary *binary;

	binaries_trim(cache, UINT64_MAX);
	hash_each(binary, &cache->by_identity)
		free_binary(cache, binary);
	hash_free(&cache->by_identity, NULL);
	vec_free(&cache->files);
	vec_free(&cache->with_rulebook);
	free(cache);
}

static void evict_unused(struct binaries *cache)
{
	struct binary *binary, *oldest = NULL;
	size_t unused = 0;

	hash_each(binary, &cache->by_identity) {
		unused += !binary->users;
		if (!binary->users && (!oldest || binary->used_ns < oldest->used_ns))
			oldest = binary;
	}
	if (oldest && unused >= MOST_UNUSED)
		free_binary(cache, hash_take(&cache->by_identity, oldest->identity));
}

/* Changes when the file is written to. */
static uint64_t version_of(int fd, struct stat *status)
{
	if (fstat(fd, status))
		memset(status, 0, sizeof(*status));
	return hash_mix(status->st_size, hash_bytes(&status->st_mtim, sizeof(status->st_mtim)));
}

/* Stripping keeps the build id but not the size, and one user's file must not name another's. */
static uint64_t identify(int fd, const struct build_id *id, const char *path)
{
	const char *name = text_basename(path);
	struct stat status;
	uint64_t version = version_of(fd, &status);
	uint64_t key = hash_mix(hash_bytes(name, strlen(name)), status.st_size);

	if (id->size)
		return hash_mix(hash_mix(key, status.st_uid), hash_bytes(id, sizeof(*id)));
	return hash_mix(hash_mix(hash_mix(key, status.st_dev), status.st_ino), version);
}

static struct binary *binary_of_file(struct binaries *cache, int fd, const char *path)
{
	Elf *elf = image_open(fd);

	if (!elf)
		return NULL;

	struct build_id id = image_build_id(elf);
	uint64_t identity = identify(fd, &id, path);
	struct binary *binary = hash_get(&cache->by_identity, identity);

	if (!binary) {
		evict_unused(cache);
		binary = xcalloc(1, sizeof(*binary));
		binary->identity = identity;
		binary->path = path;
		binary->build_id = id;
		binary->is_c_library = maps_is_c_library(path);
		binary->subject = namer_add_subject(path);
		layout_read(elf, &binary->layout);
		hash_put(&cache->by_identity, identity, binary);
	}
	elf_end(elf);
	return binary;
}

/* Every 64-bit process has the same vDSO as ours. Its section headers come last. */
static int open_vdso(void)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 && write(fd, image, image->e_shoff + image->e_shnum * image->e_shentsize) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}

static struct open_file *find_open_file(struct binaries *cache, const struct mapping *mapping)
{
	struct stat status;

	vec_each(file, &cache->files) {
		if (file->inode != mapping->inode || file->device != mapping->device)
			continue;
		if (file->version == version_of(file->fd, &status))
			return file;
		close_file(cache, file);
		break;
	}
	return NULL;
}

static void close_oldest_file(struct binaries *cache)
{
	struct open_file *oldest = cache->files.at;

	vec_each(file, &cache->files)
		if (file->used_ns < oldest->used_ns)
			oldest = file;
	close_file(cache, oldest);
}

static enum binary_status open_file(const struct mapped *mapped, struct open_file **opened)
{
	const struct mapping *mapping = mapped->mapping;
	struct binaries *cache = mapped->cache;
	struct open_file file = { .device = mapping->device, .inode = mapping->inode };
	struct stat status;

	*opened = find_open_file(cache, mapping);
	if (*opened)
		return BINARY_FOUND;
	if (cache->files.count >= cache->most_files)
		close_oldest_file(cache);
	file.fd = mapping->inode ? maps_open(mapped->pid, mapping) : open_vdso();
	if (file.fd < 0)
		return BINARY_UNREADABLE;
	file.version = version_of(file.fd, &status);
	file.binary = binary_of_file(cache, file.fd, mapping->path);
	if (!file.binary) {
		close(file.fd);
		return BINARY_FOREIGN;
	}
	file.binary->users++;
	vec_push(&cache->files, file);
	*opened = &cache->files.at[cache->files.count - 1];
	return BINARY_FOUND;
}

enum binary_status binary_acquire(struct mapped *mapped)
{
	struct open_file *file;

	/* .NET keeps its generated code in this, and changes the mappings all the time. */
	if (text_starts_with(mapped->mapping->path, "/memfd:doublemapper"))
		return BINARY_FOREIGN;
	if (!mapped->mapping->inode && strcmp(mapped->mapping->path, "[vdso]") != 0)
		return BINARY_FOREIGN;

	enum binary_status status = open_file(mapped, &file);

	if (status == BINARY_FOUND) {
		mapped->binary = file->binary;
		mapped->binary->users++;
		mapped->binary->used_ns = file->used_ns = clock_now();
	}
	return status;
}

void binary_release(struct binary *binary)
{
	if (binary)
		binary->users--;
}

/* The descriptor is the cache's, and holds until the next call. */
static int descriptor_of(const struct mapped *mapped)
{
	struct open_file *found = NULL;

	vec_each(file, &mapped->cache->files)
		if (file->binary == mapped->binary)
			found = file;
	if (!found &&
	    (open_file(mapped, &found) != BINARY_FOUND || found->binary != mapped->binary))
		return -1;
	mapped->binary->used_ns = found->used_ns = clock_now();
	return found->fd;
}

static void close_oldest_rulebook(struct binaries *cache)
{
	struct binary **oldest = cache->with_rulebook.at;

	vec_each(binary, &cache->with_rulebook)
		if ((*binary)->used_ns < (*oldest)->used_ns)
			oldest = binary;
	close_rulebook(cache, oldest);
}

static bool open_rulebook(const struct mapped *mapped, struct elf_source *source)
{
	struct binaries *cache = mapped->cache;
	struct binary *binary = mapped->binary;

	*source = (struct elf_source){ .fd = descriptor_of(mapped), .path = binary->path };
	if (source->fd < 0)
		return false;
	if (!binary->rulebook) {
		if (cache->with_rulebook.count >= MIN(MOST_RULEBOOKS, cache->most_files))
			close_oldest_rulebook(cache);
		binary->root = maps_open_root(mapped->pid);
		binary->rulebook = rulebook_open(source->fd);
		binary->users++;
		vec_push(&cache->with_rulebook, binary);
	}
	source->root = binary->root;
	return true;
}

static const struct location *locate(const struct mapped *mapped, const struct elf_source *source,
				     uint64_t address, const struct rule *rule, bool brief)
{
	struct frame frame = { .name = "[signal]", .module = source->path };

	/* No call leads to a signal's trampoline, so the byte before it is another function's. */
	if (rule->kind == RULE_SIGNAL)
		return location_of(address, &frame, 1);
	frame = naming_by_offset(source->path, address);

	struct location *location = location_new_pending(address, &frame);

	namer_ask(mapped->cache->namer, mapped->binary->subject, source,
		  (struct request){ address, location, brief });
	return location;
}

const struct spot *binary_spot(const struct mapped *mapped, uint64_t address, bool brief)
{
	struct binary *binary = mapped->binary;
	struct hash *spots = brief ? &binary->brief_spots : &binary->spots;
	struct spot *spot = hash_get(spots, address);
	struct elf_source source;

	if (spot || !open_rulebook(mapped, &source))
		return spot;

	spot = arena_alloc(&binary->storage, sizeof(*spot));
	spot->rule = rulebook_find(binary->rulebook, &source, address);
	rule_measure(&spot->rule);
	spot->ends_call = rulebook_ends_call(binary->rulebook, source.fd, address);
	spot->location = locate(mapped, &source, address, &spot->rule, brief);
	hash_put(spots, address, spot);
	return spot;
}

uint64_t binary_function_start(const struct mapped *mapped, uint64_t address)
{
	span_vec *functions = &mapped->binary->functions;
	struct elf_source source;

	if (!open_rulebook(mapped, &source))
		return 0;
	if (!functions->count) {
		Elf *elf = image_open(source.fd);

		if (elf)
			functions_read(elf, functions);
		elf_end(elf);
	}

	const struct span *function = spans_find(functions, address);

	return function ? function->start : 0;
}

const struct waiting_functions *binary_waiting_functions(const struct mapped *mapped)
{
	struct binary *binary = mapped->binary;
	int fd = binary->waiting ? -1 : descriptor_of(mapped);

	if (fd >= 0)
		binary->waiting = waiting_read(fd);
	return binary->waiting;
}

static struct extent read_extent(int fd, const char *name, bool section)
{
	Elf *elf = image_open(fd);
	struct extent extent = { 0 };
	GElf_Shdr header;
	Elf64_Sym symbol;

	if (elf && section && image_section(elf, name, &header))
		extent = (struct extent){ header.sh_addr, header.sh_size };
	else if (elf && !section && image_find_symbol(elf, name, &symbol))
		extent = (struct extent){ symbol.st_value, symbol.st_size };
	elf_end(elf);
	return extent;
}

/* Runtime modules ask for the same few names of every process, so misses are remembered too. */
static uint64_t find_extent(const struct mapped *mapped, const char *name, bool section,
			    uint64_t *size)
{
	struct binary *binary = mapped->binary;
	uint64_t key = hash_mix(hash_bytes(name, strlen(name)), section);
	struct extent *extent = hash_get(&binary->extents, key);

	if (!extent) {
		int fd = descriptor_of(mapped);

		if (fd < 0)
			return 0;
		extent = arena_alloc(&binary->storage, sizeof(*extent));
		*extent = read_extent(fd, name, section);
		hash_put(&binary->extents, key, extent);
	}
	if (size)
		*size = extent->size;
	return extent->address;
}

uint64_t binary_symbol(const struct mapped *mapped, const char *name, uint64_t *size)
{
	return find_extent(mapped, name, false, size);
}

uint64_t binary_section(const struct mapped *mapped, const char *name, uint64_t *size)
{
	return find_extent(mapped, name, true, size);
}
