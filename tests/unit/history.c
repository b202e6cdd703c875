/* History, from snapshots to an archive in memory and back. */
#include <string.h>

#include "history/player.h"
#include "history/recorder.h"
#include "history/segment.h"
#include "unit.h"
#include "util/clock.h"

#define EPOCH_NS (1700000000 * NS_PER_S)

static struct archive *archive;
static struct recorder *recorder;
static struct cursor *cursor;
static struct table table;
static struct process *process;

static void start_recorder(uint64_t keep_ns, uint64_t max_bytes)
{
	if (recorder)
		recorder_free(recorder);
	recorder = recorder_new(archive,
				&(struct recorder_options){ keep_ns, max_bytes, NS_PER_S, true });
}

static int set_up(UNUSED void **state)
{
	archive = archive_in_memory();
	cursor = cursor_new(archive);
	recorder = NULL;
	start_recorder(NEVER, 1 << 30);
	process = xmalloc(sizeof(*process));
	process_init(process);
	process->id = process->service = 1;
	process->pid = 42;
	process->alive = true;
	table = (struct table){ .host = "web-3", .wall_ns = EPOCH_NS, .time_ns = NS_PER_S };
	vec_push(&table.processes, process);
	return 0;
}

static int tear_down(UNUSED void **state)
{
	process_free(process);
	vec_free(&table.processes);
	cursor_free(cursor);
	recorder_free(recorder);
	archive->ops->close(archive);
	return 0;
}

/* Each frame is known by the threads of the one process. */
static void record(int seconds)
{
	while (seconds--) {
		table.wall_ns += NS_PER_S;
		process->looked_ns = table.time_ns += NS_PER_S;
		process->threads++;
		assert_true(recorder_add(recorder, &table, 0, NULL));
	}
}

/* The frame that the cursor moves to; 0 if there is none. */
static int64_t move(enum seek how, uint64_t wall_ns, uint64_t *gap_ns)
{
	if (cursor_move(cursor, how, wall_ns, NULL) != CURSOR_MOVED)
		return 0;

	const struct table *snapshot = cursor_snapshot(cursor, NULL);
	int64_t frame = snapshot->processes.at[0]->threads;

	assert_true(snapshot->past);
	if (gap_ns)
		*gap_ns = snapshot->gap_ns;
	table_release(snapshot);
	return frame;
}

static void every_moment_is_found_in_any_order(UNUSED void **state)
{
	uint64_t seed = 0;

	record(8000);
	for (int i = 0; i < 100; i++) {
		int64_t frame = 2 + (int64_t)(unit_random(&seed) % 7998);

		assert_int_equal(move(SEEK_TIME, EPOCH_NS + frame * NS_PER_S + 5, NULL), frame);
		assert_int_equal(move(SEEK_BACK, 0, NULL), frame - 1);
		assert_int_equal(move(SEEK_FORWARD, 0, NULL), frame);
	}
	assert_int_equal(move(SEEK_TIME, EPOCH_NS, NULL), 0);
	assert_int_equal(move(SEEK_LATEST, 0, NULL), 8000);
	assert_int_equal(move(SEEK_FORWARD, 0, NULL), 0);
}

static void a_stepped_clock_and_a_reboot_are_gaps(UNUSED void **state)
{
	uint64_t gap_ns = 0;

	record(100);
	table.wall_ns -= 30 * NS_PER_S;
	record(10);
	start_recorder(NEVER, 1 << 30);
	table.time_ns = NS_PER_S;
	table.wall_ns += 500 * NS_PER_S;
	record(10);
	for (int64_t frame = 1; frame <= 120; frame++) {
		assert_int_equal(move(SEEK_FORWARD, 0, &gap_ns), frame);
		assert_int_equal(gap_ns, frame == 101	? 29 * NS_PER_S
					 : frame == 111 ? 501 * NS_PER_S
							: 0);
	}
	/* The clock showed the first twice, and the second only before it stepped. */
	assert_int_equal(move(SEEK_TIME, EPOCH_NS + 75 * NS_PER_S, NULL), 105);
	assert_int_equal(move(SEEK_TIME, EPOCH_NS + 95 * NS_PER_S, NULL), 95);
}

static byte_vec only_segment(struct segment_name *name)
{
	segment_name_vec names = { 0 };
	byte_vec bytes = { 0 };

	archive->ops->list(archive, &names, NULL);
	assert_int_equal(names.count, 1);
	*name = names.at[0];
	archive->ops->load(archive, name, &bytes, NULL);
	vec_free(&names);
	return bytes;
}

static void replace_segment(struct segment_name *name, const byte_vec *bytes)
{
	archive->ops->remove(archive, name);
	name->sequence++;
	archive->ops->create(archive, name, NULL);
	archive->ops->append(archive, bytes, NULL);
}

static void cut_at_any_byte_it_has_every_whole_frame(UNUSED void **state)
{
	struct segment_name name;
	record_vec records = { 0 };

	record(12);

	byte_vec whole = only_segment(&name), cut = whole;

	segment_list(&whole, &records);
	assert_int_equal(records.count, 12);
	for (cut.count = 0; cut.count <= whole.count; cut.count++) {
		int64_t fit = 0;

		vec_each(each, &records)
			fit += each->bytes + each->size <= whole.at + cut.count;
		replace_segment(&name, &cut);
		assert_int_equal(move(SEEK_LATEST, 0, NULL), fit);
	}
	vec_free(&records);
	vec_free(&whole);
}

static void a_damaged_frame_costs_those_up_to_the_next_key_frame(UNUSED void **state)
{
	struct segment_name name;
	record_vec records = { 0 };
	uint64_t gap_ns = 0;

	record(400);

	byte_vec bytes = only_segment(&name);

	segment_list(&bytes, &records);
	bytes.at[records.at[200].bytes - bytes.at] ^= 1;
	replace_segment(&name, &bytes);
	assert_int_equal(move(SEEK_TIME, EPOCH_NS + 250 * NS_PER_S, NULL), 200);
	assert_int_equal(move(SEEK_FORWARD, 0, &gap_ns), 301);
	assert_int_equal(gap_ns, 101 * NS_PER_S);
	vec_free(&records);
	vec_free(&bytes);
}

static void it_is_bounded_by_age_and_by_size(UNUSED void **state)
{
	segment_name_vec names = { 0 };

	start_recorder(1600 * NS_PER_S, 1 << 30);
	record(5000);
	assert_in_range(move(SEEK_FORWARD, 0, NULL), 5000 - 1800, 5000 - 1600);

	start_recorder(NEVER, 32 << 10);
	for (int i = 0; i < 2000; i++) {
		uint64_t total = 0;

		record(1);
		archive->ops->list(archive, &names, NULL);
		vec_each(name, &names)
			total += name->size;
		assert_in_range(total, i < 1000 ? 0 : 24 << 10, 32 << 10);
	}
	vec_free(&names);
}

static void set_thread(const char *function, enum activity activity)
{
	const struct location *at = location_of(0, &(struct frame){ .name = function }, 1);
	struct stack_pool pool = { 0 };
	struct thread_list *list = thread_list_new();

	thread_list_add(list, &(struct thread){ .tid = 43,
						.name = "worker",
						.state = 'S',
						.activity = activity,
						.stack = stack_pool_add(&pool, &at, 1) });
	thread_list_finish(list);
	thread_list_release(process->thread_list);
	process->thread_list = list;
	memset(process->activities, 0, sizeof(process->activities));
	process->activities[activity] = 1;
	stack_pool_free(&pool);
}

static uint64_t samples_in(const struct profile *profile, const char *function)
{
	uint64_t count = 0;

	vec_each(sample, &profile->samples)
		if (!strcmp((*sample)->stack->at[0]->frames->at[0].name, function))
			count += (*sample)->count;
	return count;
}

static void a_finding_brings_the_threads_from_before_it(UNUSED void **state)
{
	struct finding_words words = { (char *)"stuck", (char *)"Evidence.", (char *)"Remedy." };
	struct player *player = player_new(archive);
	struct source *source = player_source(player);

	set_thread("take", ACTIVITY_IDLE);
	record(50);
	set_thread("query", ACTIVITY_IO);
	record(10);
	findings_add(&process->findings, finding_from_words(FINDING_STUCK, &words));
	record(5);
	findings_clear(&process->findings);
	record(50);

	assert_true(source->ops->seek(source, SEEK_LATEST, 0, NULL));

	const struct table *late = source_snapshot(source);

	assert_true(late->processes.at[0]->thread_list->not_kept);
	assert_true(source->ops->seek(source, SEEK_EARLIER_FINDING, 0, NULL));

	const struct table *then = source_snapshot(source);

	assert_int_equal(then->processes.at[0]->threads, 61);
	assert_string_equal(then->processes.at[0]->thread_list->threads.at[0].name, "worker");
	source->ops->sample(source, &(struct focus){ .process_id = then->processes.at[0]->id },
			    NULL);

	struct profile *profile = source->ops->take_samples(source);

	assert_int_equal(samples_in(profile, "query"), 11);
	assert_int_equal(profile->total, 11);
	assert_false(source->ops->seek(source, SEEK_EARLIER_FINDING, 0, NULL));
	profile_free(profile);
	table_release(late);
	table_release(then);
	player_free(player);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_moment_is_found_in_any_order),
		TEST(a_stepped_clock_and_a_reboot_are_gaps),
		TEST(cut_at_any_byte_it_has_every_whole_frame),
		TEST(a_damaged_frame_costs_those_up_to_the_next_key_frame),
		TEST(it_is_bounded_by_age_and_by_size),
		TEST(a_finding_brings_the_threads_from_before_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
