#include "probe/types.h"

#include <string.h>
#include <unistd.h>

#include "util/hash.h"
#include "util/vec.h"

struct trimming {
	const struct btf *kernel;
	uint32_t *new_ids; /* by the kernel's id; 0 for those that are left out */
	VEC(uint32_t) kept;
};

typedef void reference_fn(struct trimming *trimming, uint32_t *id);

/* 0 for a type that relocations cannot start from. */
static uint64_t name_hash(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	if (!type->name_off || !(btf_is_composite(type) || btf_is_any_enum(type)))
		return 0;

	const char *name = btf__name_by_offset(btf, type->name_off), *version = strstr(name, "___");

	return hash_bytes(name, version ? (size_t)(version - name) : strlen(name));
}

/* The types that a value of this one holds. What it points at does not matter to a relocation. */
static void each_part(struct trimming *trimming, const struct btf_type *type, reference_fn *visit)
{
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++)
			visit(trimming, &btf_members(type)[i].type);
	} else if (btf_is_array(type)) {
		visit(trimming, &btf_array(type)->type);
		visit(trimming, &btf_array(type)->index_type);
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		visit(trimming, (uint32_t *)&type->type);
	}
}

static void keep(struct trimming *trimming, uint32_t *id) // NOLINT(readability-non-const-parameter)
{
	if (!*id || trimming->new_ids[*id])
		return;
	vec_push(&trimming->kept, *id);
	trimming->new_ids[*id] = trimming->kept.count;
}

static void renumber(struct trimming *trimming, uint32_t *id)
{
	*id = trimming->new_ids[*id];
}

static void choose(struct trimming *trimming, const struct btf *const *objects, size_t count)
{
	struct hash wanted = { 0 };
	uint64_t name;

	for (size_t i = 0; i < count; i++)
		for (uint32_t id = 1; id < btf__type_cnt(objects[i]); id++)
			if ((name = name_hash(objects[i], id)))
				hash_put(&wanted, name, &wanted);
	for (uint32_t id = 1, end = btf__type_cnt(trimming->kernel); id < end; id++)
		if ((name = name_hash(trimming->kernel, id)) && hash_get(&wanted, name))
			keep(trimming, &id);
	hash_free(&wanted, NULL);
	for (size_t i = 0; i < trimming->kept.count; i++)
		each_part(trimming, btf__type_by_id(trimming->kernel, trimming->kept.at[i]), keep);
}

static bool copy(struct trimming *trimming, struct btf *out)
{
	vec_each(id, &trimming->kept) {
		int added = btf__add_type(out, trimming->kernel,
					  btf__type_by_id(trimming->kernel, *id));

		if (added < 0)
			return false;

		struct btf_type *type = (struct btf_type *)btf__type_by_id(out, added);

		each_part(trimming, type, renumber);
		if (btf_is_ptr(type))
			type->type = 0;
	}
	return true;
}

bool types_write_needed(const struct btf *const *objects, size_t count, int fd)
{
	struct btf *kernel = btf__load_vmlinux_btf(), *out = btf__new_empty();
	struct trimming trimming = { .kernel = kernel };
	const void *data = NULL;
	uint32_t size = 0;

	if (kernel && out) {
		trimming.new_ids = xcalloc(btf__type_cnt(kernel), sizeof(*trimming.new_ids));
		choose(&trimming, objects, count);
		if (copy(&trimming, out))
			data = btf__raw_data(out, &size);
	}

	bool written = data && write(fd, data, size) == (ssize_t)size;

	free(trimming.new_ids);
	vec_free(&trimming.kept);
	btf__free(kernel);
	btf__free(out);
	return written;
}
