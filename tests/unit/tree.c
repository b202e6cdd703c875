#include "unit.h"

#include <stdio.h>
#include <string.h>

#include "model/tree.h"
#include "util/intern.h"

enum {
	DEEPEST = 6,
	SAMPLES = 400,
};

/* One letter a frame, outermost first. */
static struct sample *add(struct profile *profile, const char *letters, struct sample_labels labels,
			  uint64_t count)
{
	const struct location *at[DEEPEST];
	size_t depth = strlen(letters);

	for (size_t i = 0; i < depth; i++) {
		struct frame frame = { intern_n(&letters[i], 1), "src/a.c", NULL, count,
				       FRAME_NATIVE };

		at[depth - 1 - i] = location_of(0, &frame, 1);
	}
	return profile_add(profile, &labels, at, depth, count);
}

static const struct tree_node *find(const struct tree *tree, const char *letters)
{
	size_t at = 0;

	for (; *letters; letters++) {
		size_t end = at + 1 + tree->nodes[at].descendants;

		for (at++; at < end && tree->nodes[at].name[0] != *letters;)
			at += 1 + tree->nodes[at].descendants;
		if (at == end)
			return NULL;
	}
	return &tree->nodes[at];
}

struct made {
	char letters[DEEPEST + 1];
	struct sample_labels labels;
	uint64_t count;
};

static struct made make_sample(uint64_t *seed)
{
	struct made made = { .count = 1 + unit_random(seed) % 9 };
	size_t depth = 1 + unit_random(seed) % DEEPEST;

	made.labels.tid = 1 + unit_random(seed) % 30;
	made.labels.state = unit_random(seed) % 2;
	for (size_t i = 0; i < depth; i++)
		made.letters[i] = "aaabbc"[unit_random(seed) % 6];
	return made;
}

/* Checks one path against plain counting. Returns whether it is under the cut. */
static bool check_path(const struct tree *tree, const struct made *all, const char *path)
{
	const struct tree_node *node = find(tree, path);
	uint64_t total = 0, self = 0, running = 0, threads = 0;

	for (const struct made *made = all; made < all + SAMPLES; made++) {
		if (strncmp(made->letters, path, strlen(path)) != 0)
			continue;
		total += made->count;
		self += strcmp(made->letters, path) ? 0 : made->count;
		running += made->labels.state == SAMPLE_RUNNING ? made->count : 0;
		threads |= UINT64_C(1) << made->labels.tid;
	}
	assert_int_equal(node == NULL, 100 * total < tree->total);
	if (!node)
		return true;
	assert_int_equal(node->total, total);
	assert_int_equal(node->self, self);
	assert_int_equal(node->running, running);
	assert_int_equal(node->threads, __builtin_popcountll(threads));
	assert_int_equal(node->depth, strlen(path));
	return false;
}

static void check_order(const struct tree *tree)
{
	for (size_t i = 1; i < tree->count; i++) {
		size_t next = i + 1 + tree->nodes[i].descendants;

		if (next < tree->count && tree->nodes[next].parent == tree->nodes[i].parent)
			assert_true(tree->nodes[next].total <= tree->nodes[i].total);
	}
}

static void check_random_tree(uint64_t seed)
{
	struct tree_settings settings = TREE_SETTINGS_DEFAULT;
	struct profile *profile = profile_new();
	struct hash paths = { 0 };
	struct made all[SAMPLES];
	size_t omitted = 0;

	for (size_t i = 0; i < SAMPLES; i++) {
		all[i] = make_sample(&seed);
		add(profile, all[i].letters, all[i].labels, all[i].count);
	}
	settings.min_percent = 1;

	struct tree *tree = tree_build(profile, &settings);

	profile_free(profile);
	for (size_t i = 0; i < SAMPLES; i++)
		for (size_t depth = 1; depth <= strlen(all[i].letters); depth++) {
			const char *path = intern_n(all[i].letters, depth);

			if (!hash_put(&paths, (uintptr_t)path, tree))
				omitted += check_path(tree, all, path);
		}
	assert_int_equal(tree->omitted, omitted);
	assert_int_equal(tree->count, 1 + paths.count - omitted);
	check_order(tree);
	hash_free(&paths, NULL);
	tree_free(tree);
}

static void agrees_with_plain_counting(UNUSED void **state)
{
	for (uint64_t i = 0; i < 30; i++)
		check_random_tree(i << 32);
}

static void ids_survive_a_change_of_order(UNUSED void **state)
{
	struct profile *profile = profile_new();
	struct sample *rising = add(profile, "ab", (struct sample_labels){ 0 }, 1);

	add(profile, "cb", (struct sample_labels){ 0 }, 5);

	struct tree *before = tree_build(profile, &TREE_SETTINGS_DEFAULT);

	profile_add_again(profile, rising, 10);

	struct tree *after = tree_build(profile, &TREE_SETTINGS_DEFAULT);

	assert_ptr_not_equal(before->nodes[1].name, after->nodes[1].name);
	assert_int_equal(find(before, "ab")->id, find(after, "ab")->id);
	assert_int_not_equal(find(after, "ab")->id, find(after, "cb")->id);
	tree_free(before);
	tree_free(after);
	profile_free(profile);
}

static void assert_summary(const struct tree *tree, const char *path, const char *expected)
{
	char *summary = tree_summary(tree, find(tree, path));

	assert_string_equal(summary, expected);
	free(summary);
}

static void the_summary_gives_the_busiest_line_and_wait(UNUSED void **state)
{
	struct tree_settings settings = TREE_SETTINGS_DEFAULT;
	struct profile *profile = profile_new();

	add(profile, "a", (struct sample_labels){ .tid = 1, .state = SAMPLE_RUNNING }, 1);
	add(profile, "ab", (struct sample_labels){ .tid = 2, .wait = intern("read") }, 99);
	add(profile, "ac", (struct sample_labels){ .tid = 3, .wait = intern("futex") }, 900);

	struct tree *tree = tree_build(profile, &settings);

	assert_summary(tree, "a", "a.c:900  3 threads  1% running  90% waiting in futex");
	assert_summary(tree, "ab", "a.c:99  1 thread  all waiting in read");
	tree_free(tree);

	settings.tid = 1;
	tree = tree_build(profile, &settings);
	assert_int_equal(tree->count, 2);
	assert_summary(tree, "a", "a.c:1  1 thread  all running");
	tree_free(tree);
	profile_free(profile);
}

static void parked_stacks_have_shares_of_their_own(UNUSED void **state)
{
	struct tree_settings settings = TREE_SETTINGS_DEFAULT;
	struct profile *profile = profile_new();

	add(profile, "a", (struct sample_labels){ 0 }, 1);
	add(profile, "a", (struct sample_labels){ .state = SAMPLE_PARKED }, 7500);
	add(profile, "b", (struct sample_labels){ .state = SAMPLE_PARKED }, 2500);
	settings.parked = true;

	struct tree *tree = tree_build(profile, &settings);

	assert_int_equal(tree->nodes[0].total, 1);
	assert_ptr_equal(find(tree, "a"), &tree->nodes[1]);
	assert_true(tree_percent(tree, find(tree, "a"), 1) == 100);
	assert_true(tree_percent(tree, find(tree, "[b"), 2500) == 25);
	tree_free(tree);
	profile_free(profile);
}

static void a_name_that_arrives_later_is_used(UNUSED void **state)
{
	struct location *location = location_new_pending(16, &(struct frame){ .name = "lib+0x10" });
	struct tree_settings settings = TREE_SETTINGS_DEFAULT;
	struct profile *profile = profile_new();

	settings.rules = category_rules_new();
	settings.category = CATEGORY_WEB;
	profile_add(profile, &(struct sample_labels){ 0 }, &(const struct location *){ location },
		    1, 1);

	struct tree *before = tree_build(profile, &settings);

	location_resolve(
		location,
		(struct frame[]){ { .name = "inlined" }, { .name = "ap_process_request" } }, 2);

	struct tree *after = tree_build(profile, &settings);

	assert_int_equal(before->total, 0);
	assert_int_equal(find(after, "ai")->self, 1);
	tree_free(before);
	tree_free(after);
	category_rules_free(settings.rules);
	profile_free(profile);
}

static void too_many_nodes_raise_the_cut(UNUSED void **state)
{
	static const struct location *at[1 << 16];
	struct tree_settings settings = TREE_SETTINGS_DEFAULT;
	struct profile *profile = profile_new();
	size_t deep = TREE_MOST_NODES / ARRAY_SIZE(at) + 1;

	at[0] = location_of(0, &(struct frame){ .name = "again" }, 1);
	for (size_t i = 1; i < ARRAY_SIZE(at); i++)
		at[i] = at[0];
	for (size_t i = 0; i < deep; i++) {
		char name[32];

		snprintf(name, sizeof(name), "%zu", i);
		at[ARRAY_SIZE(at) - 1] = location_of(0, &(struct frame){ .name = name }, 1);
		profile_add(profile, &(struct sample_labels){ 0 }, at, ARRAY_SIZE(at), 1);
	}
	add(profile, "ab", (struct sample_labels){ 0 }, 1000 - deep);

	struct tree *tree = tree_build(profile, &settings);

	assert_true(tree->settings.min_percent == 0.5);
	assert_int_equal(tree->count, 3);
	assert_int_equal(tree->omitted, deep * ARRAY_SIZE(at));
	tree_free(tree);
	profile_free(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_plain_counting),
		cmocka_unit_test(ids_survive_a_change_of_order),
		cmocka_unit_test(the_summary_gives_the_busiest_line_and_wait),
		cmocka_unit_test(parked_stacks_have_shares_of_their_own),
		cmocka_unit_test(a_name_that_arrives_later_is_used),
		cmocka_unit_test(too_many_nodes_raise_the_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
