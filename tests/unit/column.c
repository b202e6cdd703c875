#include "model/settings.h"
#include "unit.h"

static void layout_fits_every_width(UNUSED void **state)
{
	struct column_place places[COLUMN_COUNT];

	for (int width = column_get(COLUMN_RSS)->width; width < 300; width++) {
		size_t count = column_layout(width, COLUMN_RSS, places);
		bool kept = false;

		for (size_t i = 0; i < count; i++)
			kept |= places[i].id == COLUMN_RSS;
		assert_true(kept);
		assert_true(places[count - 1].x + places[count - 1].width <= width);
	}
	assert_int_equal(column_layout(78, COLUMN_RATE, places), 10);
	assert_int_equal(column_layout_screen(250, COLUMN_RATE, places), COLUMN_COUNT);
}

static void assert_order(const struct table *table, enum column_id by, bool inverted,
			 const char *pids)
{
	process_vec rows = { 0 };
	char order[8] = "";

	column_sort(table, by, inverted, &rows);
	for (size_t i = 0; i < rows.count; i++)
		order[i] = (char)('0' + rows.at[i]->pid);
	assert_string_equal(order, pids);
	vec_free(&rows);
}

static void ties_go_by_findings_then_spawns_then_threads(UNUSED void **state)
{
	struct finding stuck = { .id = FINDING_FAILING };
	struct process rows[] = {
		{ .pid = 1, .threads = 1, .rss = 10 },
		{ .pid = 2, .threads = 9, .rss = -1 },
		{ .pid = 3, .threads = 1, .rss = 30, .recent.spawned = 4 },
		{ .pid = 4, .threads = 1, .rss = 20, .findings = { &stuck, 1, 1 } },
		{ .pid = 5, .threads = 1, .rss = 40, .spawn_rate = 1 },
		{ .pid = 6, .zombie = true },
	};
	struct table table = { .refreshes = 1 };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		vec_push(&table.processes, &rows[i]);
	assert_order(&table, COLUMN_RATE, false, "54321");
	assert_order(&table, COLUMN_RSS, false, "53412");
	assert_order(&table, COLUMN_RSS, true, "14352");
	assert_ptr_equal(column_gravest(&table), &rows[3]);
	vec_free(&table.processes);
}

static void cells_are_true_or_marked(UNUSED void **state)
{
	struct settings settings = settings_default();
	struct table table = { .sight = SIGHT_COUNTS };
	struct process process = { .comm = "a\033b", .limit = { LIMIT_CGROUP_PIDS, 498, 512 } };
	static const char *const expected[COLUMN_COUNT] = {
		[COLUMN_COMMAND] = "a?b", [COLUMN_RATE] = "-",	      [COLUMN_P50] = "-",
		[COLUMN_FAIL] = "-",	  [COLUMN_LIMIT] = "97% pid", [COLUMN_UNIT] = "-",
	};
	struct cell cell;

	for (enum column_id id = 0; id < COLUMN_COUNT; id++) {
		column_cell(id, &process, &(struct column_view){ &table, &settings }, &cell);
		if (expected[id])
			assert_string_equal(cell.text, expected[id]);
	}
	assert_int_equal(column_latency_tone(99999, &settings), TONE_GOOD);
	assert_int_equal(column_latency_tone(100000, &settings), TONE_WARNING);
	assert_int_equal(column_latency_tone(1000000, &settings), TONE_WARNING);
	assert_int_equal(column_latency_tone(1000001, &settings), TONE_BAD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(layout_fits_every_width),
		cmocka_unit_test(ties_go_by_findings_then_spawns_then_threads),
		cmocka_unit_test(cells_are_true_or_marked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
