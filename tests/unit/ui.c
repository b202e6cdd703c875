/* What the screens rest on and needs no terminal: folds, keys, and the breaking of lines. */
#include <locale.h>
#include <string.h>

#include "format/base64.h"
#include "format/field.h"
#include "ui/action.h"
#include "ui/outline.h"
#include "ui/pen.h"
#include "unit.h"

enum {
	NODES = 300
};

static void set_random_shape(struct outline *outline, uint64_t seed)
{
	outline_shape shape = { 0 };

	for (uint32_t node = 0; node < NODES; node++) {
		uint32_t parent = node ? node - 1 : 0;

		while (parent && unit_random(&seed) % 2)
			parent = shape.at[parent].parent;
		outline_shape_add(&shape, hash_mix(7, node), parent);
	}
	outline_shape_finish(&shape);
	outline_set_shape(outline, &shape);
	outline_filter(outline, NULL, NULL, false);
}

static void folds_survive_a_rebuild(void **state UNUSED)
{
	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		struct outline outline = { 0 };
		uint8_t before[NODES];

		set_random_shape(&outline, round * 1000);
		for (int step = 0; step < 60; step++) {
			size_t node = unit_random(&seed) % (step % 2 ? NODES : 8);
			bool open = unit_random(&seed) % 2;

			if (unit_random(&seed) % 3)
				outline_fold(&outline, node, open);
			else
				outline_fold_subtree(&outline, node, open);
		}
		memcpy(before, outline.open, NODES);
		set_random_shape(&outline, round * 1000);
		assert_memory_equal(before, outline.open, NODES);
		outline_free(&outline);
	}
}

static void every_key_has_one_meaning(void **state UNUSED)
{
	const struct binding *binding;

	for (size_t i = 0; (binding = action_binding(i)); i++)
		for (size_t k = 0; k < ARRAY_SIZE(binding->keys) && binding->keys[k]; k++)
			assert_int_equal(action_of_key(binding->keys[k]).action, binding->action);
}

static void text_is_measured_and_broken_in_columns(void **state UNUSED)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	assert_int_equal(pen_measure("线程e\u0301\033\xff"), 7);
	assert_int_equal(field_wrap("one two three", 7), strlen("one two"));
	assert_int_equal(field_wrap("one two three", 6), strlen("one"));
	assert_int_equal(field_wrap("unbroken", 3), 3);
	assert_int_equal(field_wrap("创建线程", 5), strlen("创建"));
	assert_int_equal(field_wrap("创建。线程", 5), strlen("创"));
	assert_int_equal(field_wrap("线程", 0), strlen("线"));
}

static void base64_pads(void **state UNUSED)
{
	static const char *const encoded[] = { "", "/w==", "//4=", "//4A", "//4AYQ==" };

	for (size_t size = 0; size < ARRAY_SIZE(encoded); size++) {
		char *text = base64_encode("\xff\xfe\0a", size);

		assert_string_equal(text, encoded[size]);
		free(text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(folds_survive_a_rebuild),
		cmocka_unit_test(every_key_has_one_meaning),
		cmocka_unit_test(text_is_measured_and_broken_in_columns),
		cmocka_unit_test(base64_pads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
