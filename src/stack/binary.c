#include "stack/binary.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "object/functions.h"
#include "object/infer.h"
#include "object/rulebook.h"
#include "stack/naming.h"
#include "util/clock.h"
#include "util/text.h"

#define RULEBOOK_IDLE_NS (5 * NS_PER_S)
#define FILE_IDLE_NS (2 * NS_PER_S) /* an open file keeps its file system busy */

enum {
	MOST_FILES = 64,
	MOST_RULEBOOKS = 32,
	MOST_UNUSED = 512,
	MOST_VERSIONS = 1 << 14,
	LOAD_SHARE = 200, /* a rulebook is kept for so many times as long as it took to load */
};

/* While it is open, no other file can get its inode number. */
struct open_file {
	int fd;
	int root; /* as from maps_open_root() */
	dev_t device;
	uint64_t inode, version;
	struct binary *binary;
	uint64_t used_ns;
};

struct binaries {
	struct namer *namer;
	struct hash by_identity;
	struct hash identities; /* by maps_file_version(), so that known files are not opened */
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
	if (file->root >= 0)
		close(file->root);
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
	binary->rulebook_ns = 0;
	binary_release(binary);
	*entry = cache->with_rulebook.at[--cache->with_rulebook.count];
}

static void free_points(struct hash *points)
{
	struct code_point *point;

	hash_each(point, points)
		rule_free(&point->rule);
	hash_free(points, NULL);
}

static void free_binary(struct binaries *cache, struct binary *binary)
{
	free_points(&binary->points);
	free_points(&binary->brief_points);
	hash_free(&binary->fp_offsets, NULL);
	hash_free(&binary->extents, NULL);
	waiting_free(binary->waiting);
	arena_free(&binary->storage);
	namer_release_file(cache->namer, binary->names);
	free(binary);
}

static uint64_t rulebook_expiry(const struct binary *binary)
{
	return binary->used_ns + MAX(RULEBOOK_IDLE_NS, LOAD_SHARE * binary->rulebook_ns);
}

void binaries_trim(struct binaries *cache, uint64_t now_ns)
{
	for (size_t i = cache->files.count; i--;)
		if (cache->files.at[i].used_ns + FILE_IDLE_NS < now_ns)
			close_file(cache, &cache->files.at[i]);
	for (size_t i = cache->with_rulebook.count; i--;)
		if (rulebook_expiry(cache->with_rulebook.at[i]) < now_ns)
			close_rulebook(cache, &cache->with_rulebook.at[i]);
}

void binaries_free(struct binaries *cache)
{
	struct binary *binary;

	binaries_trim(cache, UINT64_MAX);
	hash_each(binary, &cache->by_identity)
		free_binary(cache, binary);
	hash_free(&cache->by_identity, NULL);
	hash_free(&cache->identities, NULL);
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

/* Stripping keeps the build id but not the size, and one user's file must not name another's. */
static uint64_t identify(int fd, const struct build_id *id, const char *path)
{
	const char *name = text_basename(path);
	struct stat status = { 0 };

	fstat(fd, &status);

	uint64_t key = hash_mix(hash_bytes(name, strlen(name)), status.st_size);

	if (id->size)
		return hash_mix(hash_mix(key, status.st_uid), hash_bytes(id, sizeof(*id)));
	return hash_mix(key, maps_file_version(fd));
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
		binary->names = namer_add_file(path);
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

/* For a process that has gone. Snapshots of one subvolume cannot be told apart then. */
static struct open_file *find_by_inode(struct binaries *cache, const struct mapping *mapping)
{
	struct open_file *found = NULL;

	vec_each(file, &cache->files) {
		if (file->inode != mapping->inode || file->device != mapping->device ||
		    file->version != maps_file_version(file->fd))
			continue;
		if (found && found->binary != file->binary)
			return NULL;
		found = file;
	}
	return found;
}

static struct open_file *find_by_version(struct binaries *cache, uint64_t version)
{
	vec_each(file, &cache->files)
		if (file->version == version)
			return file;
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

/* One file may have several names, and each is a binary of its own. */
static uint64_t key_of(uint64_t version, const struct mapping *mapping)
{
	return hash_mix(version, (uintptr_t)mapping->path);
}

static enum binary_status open_file(const struct mapped *mapped, struct open_file **opened)
{
	const struct mapping *mapping = mapped->mapping;
	struct binaries *cache = mapped->cache;
	struct open_file file = { .device = mapping->device, .inode = mapping->inode };

	*opened = !mapping->inode || !maps_live_thread(mapped->pid) ? find_by_inode(cache, mapping)
								    : NULL;
	if (*opened)
		return BINARY_FOUND;
	if (cache->files.count >= cache->most_files)
		close_oldest_file(cache);
	file.fd = mapping->inode ? maps_open(mapped->pid, mapping) : open_vdso();
	if (file.fd < 0)
		return BINARY_UNREADABLE;
	file.version = maps_file_version(file.fd);
	*opened = find_by_version(cache, file.version);
	if (*opened) {
		close(file.fd);
		return BINARY_FOUND;
	}
	file.binary = binary_of_file(cache, file.fd, mapping->path);
	if (!file.binary) {
		close(file.fd);
		return BINARY_FOREIGN;
	}
	if (cache->identities.count >= MOST_VERSIONS)
		hash_free(&cache->identities, NULL);
	if (mapping->inode && file.version)
		hash_put(&cache->identities, key_of(file.version, mapping),
			 (void *)(uintptr_t)file.binary->identity);
	file.root = maps_open_root(mapped->pid);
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

	struct binaries *cache = mapped->cache;

	mapped->stamp = mapped->mapping->inode ? maps_stamp(mapped->pid, mapped->mapping) : 0;

	void *identity = hash_get(&cache->identities, key_of(mapped->stamp, mapped->mapping));
	struct binary *binary = hash_get(&cache->by_identity, (uintptr_t)identity);

	if (!binary) {
		enum binary_status status = open_file(mapped, &file);

		if (status != BINARY_FOUND)
			return status;
		binary = file->binary;
		file->used_ns = clock_now();
	}
	mapped->binary = binary;
	binary->users++;
	if (!binary->rulebook)
		binary->used_ns = clock_now();
	return BINARY_FOUND;
}

void binary_release(struct binary *binary)
{
	if (binary)
		binary->users--;
}

/* It holds until the next call. */
static const struct open_file *file_of(const struct mapped *mapped)
{
	struct open_file *found = NULL;

	vec_each(file, &mapped->cache->files)
		if (file->binary == mapped->binary)
			found = file;
	if (!found &&
	    (open_file(mapped, &found) != BINARY_FOUND || found->binary != mapped->binary))
		return NULL;
	mapped->binary->used_ns = found->used_ns = clock_now();
	return found;
}

static int descriptor_of(const struct mapped *mapped)
{
	const struct open_file *file = file_of(mapped);

	return file ? file->fd : -1;
}

static void charge_rulebook(struct binary *binary, uint64_t began_ns)
{
	uint64_t cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns;

	binary->rulebook_ns = MAX(binary->rulebook_ns, cost_ns);
}

static void close_oldest_rulebook(struct binaries *cache)
{
	struct binary **oldest = cache->with_rulebook.at;

	vec_each(binary, &cache->with_rulebook)
		if (rulebook_expiry(*binary) < rulebook_expiry(*oldest))
			oldest = binary;
	close_rulebook(cache, oldest);
}

static bool open_rulebook(const struct mapped *mapped, struct elf_source *source)
{
	struct binaries *cache = mapped->cache;
	struct binary *binary = mapped->binary;
	const struct open_file *file = file_of(mapped);

	if (!file)
		return false;
	*source = (struct elf_source){ .fd = file->fd, .root = file->root, .path = binary->path };
	if (!binary->rulebook) {
		if (cache->with_rulebook.count >= MIN(MOST_RULEBOOKS, cache->most_files))
			close_oldest_rulebook(cache);
		binary->rulebook = rulebook_open(source->fd);
		binary->users++;
		vec_push(&cache->with_rulebook, binary);
	}
	return true;
}

static const struct location *locate(const struct mapped *mapped, const struct elf_source *source,
				     uint64_t address, const struct rule *rule, bool brief)
{
	struct frame frame = { .name = "[signal]", .module = source->path };

	/* No call leads to these trampolines, so the byte before each is another function's. */
	if (rule->kind == RULE_FIBER)
		frame.name = "[fiber]";
	if (rule->kind == RULE_SIGNAL || rule->kind == RULE_FIBER)
		return location_of(address, &frame, 1);
	frame = naming_by_offset(source->path, address);

	struct location *location = location_new_pending(address, &frame);

	namer_ask(mapped->cache->namer, mapped->binary->names, source,
		  (struct name_request){ address, location, brief });
	return location;
}

const struct code_point *binary_point(const struct mapped *mapped, uint64_t address, bool brief)
{
	struct binary *binary = mapped->binary;
	struct hash *points = brief ? &binary->brief_points : &binary->points;
	struct code_point *point = hash_get(points, address);
	struct elf_source source;

	if (point)
		return point;

	uint64_t began_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (!open_rulebook(mapped, &source))
		return NULL;
	point = arena_alloc(&binary->storage, sizeof(*point));
	point->rule = rulebook_find(binary->rulebook, &source, address);
	rule_measure(&point->rule);
	charge_rulebook(binary, began_ns);
	point->ends_call = rulebook_ends_call(binary->rulebook, source.fd, address);
	point->location = locate(mapped, &source, address, &point->rule, brief);
	hash_put(points, address, point);
	return point;
}

static const struct span *find_function(const struct mapped *mapped, uint64_t address,
					struct elf_source *source)
{
	span_vec *functions = &mapped->binary->functions;

	if (!open_rulebook(mapped, source))
		return NULL;
	if (!functions->count) {
		Elf *elf = image_open(source->fd);

		if (elf)
			functions_read(elf, functions);
		elf_end(elf);
	}
	return spans_find(functions, address);
}

uint64_t binary_function_start(const struct mapped *mapped, uint64_t address)
{
	struct elf_source source;
	const struct span *function = find_function(mapped, address, &source);

	return function ? function->start : 0;
}

int64_t binary_fp_offset(const struct mapped *mapped, uint64_t address)
{
	struct binary *binary = mapped->binary;
	int64_t *offset = hash_get(&binary->fp_offsets, address);
	struct elf_source source;

	if (offset)
		return *offset;

	const struct span *function = find_function(mapped, address, &source);

	if (!function)
		return -1;
	offset = arena_alloc(&binary->storage, sizeof(*offset));
	*offset = infer_fp_offset(&binary->layout, source.fd, function, address);
	hash_put(&binary->fp_offsets, address, offset);
	return *offset;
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
