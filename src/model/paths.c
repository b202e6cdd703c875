#include "model/paths.h"

struct wanted {
	const struct step *steps;
	struct path path;
};

static bool is_same(const void *item, const void *context)
{
	const struct counted_path *counted = item;
	const struct wanted *wanted = context;

	return path_equal(wanted->steps, counted->path, wanted->path);
}

struct counted_path *paths_add(struct paths *paths, const struct selection *selection,
			       const struct sample *sample, struct path path, bool old)
{
	struct wanted wanted = { selection_steps(selection, NULL), path };
	uint64_t key = path_hash(wanted.steps, path);
	struct counted_path *counted = hash_find(&paths->index, key, is_same, &wanted);

	if (!counted) {
		counted = arena_alloc(&paths->storage, sizeof(*counted));
		counted->path = path;
		hash_add(&paths->index, key, counted);
		vec_push(&paths->all, counted);
	}
	*(old ? &counted->old_count : &counted->count) += sample->count;
	return counted;
}

void paths_free(struct paths *paths)
{
	vec_free(&paths->all);
	hash_free(&paths->index, NULL);
	arena_free(&paths->storage);
}
