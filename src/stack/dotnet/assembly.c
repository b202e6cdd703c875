#include "stack/dotnet/assembly.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "model/note.h"
#include "stack/dotnet/clr.h"
#include "stack/dotnet/names.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	MOST_ASSEMBLIES = 4096,
	MOST_PDB_BYTES = 128 << 20, /* for all of a process's together */
};

static const char *path_beside(const char *path, const char *name)
{
	char joined[PATH_MAX];

	snprintf(joined, sizeof(joined), "%.*s%s", (int)(text_basename(path) - path), path, name);
	return intern(joined);
}

/* The file mapped at an address, or "". */
static const char *mapped_path(struct target *target, uint64_t address)
{
	const struct mapping *mapping = maps_find(target_maps(target), address);
	mapping_vec fresh = { 0 };
	const char *path;

	/* It may have been loaded just now, and a walk is no time to change the target's list. */
	if (!mapping && maps_read(target_pid(target), &fresh))
		mapping = maps_find(&fresh, address);
	path = mapping && !clr_owns_mapping(mapping) ? mapping->path : "";
	vec_free(&fresh);
	return path;
}

static const char *find_path(struct target *target, const struct assembly *assembly)
{
	const char *path = mapped_path(target, assembly->image.bytes.start);

	/* Otherwise it is one of many in a single-file program, or was loaded from bytes. */
	if (text_ends_with(path, ".dll"))
		return path;
	return path_beside(path, text_basename(names_module(&assembly->metadata)));
}

static struct pdb *read_pdb_file(struct target *target, const char *path, const uint8_t *id,
				 size_t most)
{
	int fd = maps_open_in_root(target_pid(target), path);
	struct pdb *pdb;
	const char *note;

	if (fd < 0)
		return NULL;
	pdb = pdb_read(fd, most);
	close(fd);
	if (pdb && pdb_has_id(pdb, id))
		return pdb;

	note = note_make(pdb ? N_("%s gives no line numbers: it is from another build. Deploy the "
				  "PDB that was built with the assembly.")
			     : N_("%s gives no line numbers: it is damaged or too large."),
			 path);
	target_add_note(target, note);
	pdb_free(pdb);
	return NULL;
}

static struct pdb *find_pdb(struct assembly_set *set, const struct assembly *assembly)
{
	size_t most = MOST_PDB_BYTES - set->pdb_bytes;
	struct pe_symbols symbols;

	pe_find_symbols(&assembly->image, &symbols);
	if (symbols.embedded.size)
		return pdb_inflate(symbols.embedded, symbols.inflated_size, most);
	if (!symbols.file[0] || assembly->path[0] != '/')
		return NULL;
	return read_pdb_file(set->target, path_beside(assembly->path, symbols.file), symbols.id,
			     most);
}

static struct assembly *load(struct assembly_set *set, const struct pe_image *image)
{
	struct assembly *assembly = xcalloc(1, sizeof(*assembly));

	assembly->image = *image;
	if (!metadata_parse(&assembly->metadata, pe_metadata(image)) ||
	    !names_build(&assembly->metadata, assembly->build)) {
		free(assembly);
		return NULL;
	}
	assembly->path = find_path(set->target, assembly);
	assembly->pdb = find_pdb(set, assembly);
	if (assembly->pdb)
		set->pdb_bytes += pdb_size(assembly->pdb);
	hash_put(&set->by_address, image->bytes.start, assembly);
	return assembly;
}

static void release(void *item)
{
	struct assembly *assembly = item;

	pdb_free(assembly->pdb);
	free(assembly);
}

/* An assembly can be unloaded, and another put at its address. */
static bool is_still_loaded(const struct assembly *assembly)
{
	uint8_t build[METADATA_GUID_SIZE];

	return names_build(&assembly->metadata, build) &&
	       !memcmp(build, assembly->build, sizeof(build));
}

const struct assembly *assembly_get(struct assembly_set *set, const struct pe_image *image)
{
	struct assembly *known = hash_get(&set->by_address, image->bytes.start);

	if (known && is_still_loaded(known))
		return known;
	if (known) {
		set->pdb_bytes -= known->pdb ? pdb_size(known->pdb) : 0;
		release(hash_take(&set->by_address, image->bytes.start));
	}
	if (set->by_address.count >= MOST_ASSEMBLIES)
		assembly_set_free(set);
	return load(set, image);
}

void assembly_set_free(struct assembly_set *set)
{
	hash_free(&set->by_address, release);
	set->pdb_bytes = 0;
}
