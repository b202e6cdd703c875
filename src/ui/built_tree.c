#include "ui/built_tree.h"

void built_tree_make(struct built_tree *built, const struct samples *samples,
		     const struct tree_settings *settings)
{
	struct tree *tree = samples->baseline
				    ? tree_build_diff(samples->baseline, samples->profile, settings)
				    : tree_build(samples->profile, settings);
	struct hash first_use = { 0 };

	*built = (struct built_tree){ tree, .name_of = xcalloc(tree->count, sizeof(uint32_t)) };
	vec_reserve(&built->shape, tree->count);
	for (size_t i = 0; i < tree->count; i++) {
		const struct tree_node *node = &tree->nodes[i];
		const uint32_t *known = hash_get(&first_use, (uintptr_t)node->name);

		outline_shape_add(&built->shape, node->id, node->parent);
		built->name_of[i] = known ? *known : built->names.count;
		if (!known) {
			hash_put(&first_use, (uintptr_t)node->name, &built->name_of[i]);
			vec_push(&built->names, node->name);
		}
	}
	outline_shape_finish(&built->shape);
	hash_free(&first_use, NULL);
}

void built_tree_free(struct built_tree *built)
{
	if (built->tree)
		tree_free(built->tree);
	vec_free(&built->shape);
	vec_free(&built->names);
	free(built->name_of);
	*built = (struct built_tree){ 0 };
}
