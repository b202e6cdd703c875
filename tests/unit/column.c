#include "model/service.h"
#include "model/settings.h"
#include "model/title.h"
#include "unit.h"
#include "util/clock.h"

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

static bool has(const struct column_place *places, size_t count, enum column_id id)
{
	while (count && places[count - 1].id != id)
		count--;
	return count;
}

static void only_the_screen_gains_columns(UNUSED void **state)
{
	struct column_place places[COLUMN_COUNT];
	size_t count = column_layout_screen(79, COLUMN_RATE, places);

	assert_true(has(places, count, COLUMN_CPU) && has(places, count, COLUMN_STUCK) &&
		    has(places, count, COLUMN_P50) && has(places, count, COLUMN_TREND));
	assert_int_equal(column_layout(250, COLUMN_RATE, places), COLUMN_COUNT - 2);
	assert_true(has(places, column_layout(78, COLUMN_STUCK, places), COLUMN_STUCK));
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
	rows[3].own = true;
	rows[0].fork_rate = 40;
	assert_order(&table, COLUMN_RATE, false, "53124");
	vec_free(&table.processes);
}

static void a_service_adds_up_what_is_known_of_its_living(UNUSED void **state)
{
	struct process rows[4];
	struct table table = { .time_ns = 200 * NS_PER_S };
	struct services services = { 0 };
	struct settings settings = settings_default();
	struct cell cell;

	for (int i = 0; i < 4; i++) {
		process_init(&rows[i]);
		rows[i].id = rows[i].pid = i + 1;
		rows[i].service = i < 3 ? 1 : 4;
		rows[i].alive = i > 0;
		rows[i].threads = 10;
		rows[i].total.spawned = 5;
		vec_push(&table.processes, &rows[i]);
	}
	rows[2].stuck = (struct stuck){ 7, 50 * NS_PER_S };
	services_fold(&services, &table);

	const struct process *sum = table_find(services.table, 1);

	assert_int_equal(services.table->processes.count, 2);
	assert_int_equal(services_size(&services, 1), 2);
	assert_true(sum->alive && sum->pid == 2 && sum->cpu_percent < 0);
	assert_true(sum->threads == 20 && sum->total.spawned == 15);
	column_cell(COLUMN_STUCK, sum, &(struct column_view){ services.table, &settings }, &cell);
	assert_string_equal(cell.text, "7  2m");
	services_free(&services);
	vec_free(&table.processes);
}

static void interpreters_are_named_by_what_they_run(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "java -XX:OnOutOfMemoryError=kill -9 %p org.acme.Peer zoo.cfg", "Peer" },
		{ "java -XX:OnError=sh /bin/stop.sh now -jar my-shop.jar", "my-shop.jar" },
		{ "java -Dlevel=1 Ledger", "Ledger" },
		{ "/usr/bin/java -Xmx1g -cp a.jar:b @options org.apache.Bootstrap start",
		  "Bootstrap" },
		{ "java --add-opens java.base/java.io=ALL -jar /srv/shop-1.2.jar", "shop-1.2.jar" },
		{ "java -p mods -m com.acme/com.acme.Main", "Main" },
		{ "python3.11 -W ignore -u /srv/manage.py runserver", "manage.py" },
		{ "python3 -m http.server 80", "http.server" },
		{ "python3 -c import os", "" },
		{ "dotnet exec --depsfile a.json /app/Web.dll", "Web.dll" },
		{ "node --require tracing server.js", "server.js" },
		{ "javac Main.java", "" },
		{ "ruby -I", "" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(title_of_command(cases[i][0]).text, cases[i][1]);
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
		cmocka_unit_test(only_the_screen_gains_columns),
		cmocka_unit_test(a_service_adds_up_what_is_known_of_its_living),
		cmocka_unit_test(interpreters_are_named_by_what_they_run),
		cmocka_unit_test(cells_are_true_or_marked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
