/* What the screens rest on and needs no terminal: folds, keys, and the breaking of lines. */
#include <locale.h>
#include <string.h>

#include "format/base64.h"
#include "format/field.h"
#include "ui/action.h"
#include "ui/names.h"
#include "ui/outline.h"
#include "ui/pen.h"
#include "ui/time_axis.h"
#include "unit.h"
#include "util/clock.h"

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

static void names_give_way_from_their_start(void **state UNUSED)
{
	static const char java[] = "org.apache.catalina.core.StandardEngineValve.invoke";
	static const struct {
		const char *name;
		int width;
		const char *expected;
	} cases[] = {
		{ java, 51, java },
		{ java, 40, "o.a.c.core.StandardEngineValve.invoke" },
		{ java, 30, "StandardEngineValve.invoke" },
		{ java, 13, "…Valve.invoke" },
		{ java, 4, "inv…" },
		{ "db::store::Cache<std::pair<int, int>>::evict", 25, "db::store::Cache<>::evict" },
		{ "github.com/acme/shop.(*Cart).Add", 20, "g.c/a/s.(*Cart).Add" },
		{ "shop.cart.Cart.add (cart.py:12)", 26, "s.c.Cart.add (cart.py:12)" },
		{ "libcrypto.so.3+0x1a2b", 12, "libcrypto.s…" },
	};

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(names_shorten(cases[i].name, cases[i].width).text,
				    cases[i].expected);
	assert_string_equal(names_brief(&(struct frame){ .name = java, .line = 31 }, 40).text,
			    "StandardEngineValve.invoke:31");
	assert_string_equal(names_cut_middle("http-nio-8080-exec-12", 12).text, "http-n…ec-12");
}

static void any_name_fits_any_width(void **state UNUSED)
{
	static const char *const pieces[] = { "a", "bc", ".", "::", "/",   "<",
					      ">", "(",	 ")", "线", "\xff" };

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (uint64_t round = 0, seed = 1; round < 20000; round++) {
		char name[256] = "", *end = name;
		int width = (int)(unit_random(&seed) % 30);

		for (size_t count = unit_random(&seed) % 60; count; count--)
			end = stpcpy(end, pieces[unit_random(&seed) % ARRAY_SIZE(pieces)]);
		assert_in_range(pen_measure(names_shorten(name, width).text), 0, width);
	}
}

static void the_time_axis_keeps_its_cursor_in_sight(void **state UNUSED)
{
	struct timeline timeline = { .interval_ns = 100 * NS_PER_MS, .end_ns = 60 * NS_PER_S };
	struct time_axis axis = { .width = 61 };

	time_axis_settle(&axis, &timeline, 0);
	assert_int_equal(axis.cell_ns, NS_PER_S);
	for (uint64_t round = 0, seed = 1; round < 5000; round++) {
		if (round % 3)
			time_axis_move(&axis, (long)(unit_random(&seed) % 101) - 50);
		else
			time_axis_zoom(&axis, &timeline, unit_random(&seed) % 2 ? 1 : -1);
		timeline.end_ns += unit_random(&seed) % NS_PER_S;
		timeline.begin_ns = timeline.end_ns - MIN(timeline.end_ns, 900 * NS_PER_S);
		time_axis_settle(&axis, &timeline, 0);
		assert_in_range(time_axis_column(&axis, axis.cursor_ns), 0, axis.width - 1);
		assert_in_range(axis.cursor_ns, timeline.begin_ns, timeline.end_ns - 1);
		assert_true(axis.cell_ns >= timeline.interval_ns);
	}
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
		cmocka_unit_test(names_give_way_from_their_start),
		cmocka_unit_test(any_name_fits_any_width),
		cmocka_unit_test(the_time_axis_keeps_its_cursor_in_sight),
		cmocka_unit_test(base64_pads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
