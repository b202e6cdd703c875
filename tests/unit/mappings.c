/* Which file a mapping is of, and what is kept of it. */
#include "unit.h"

#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "stack/binary.h"

static struct mapping parse(const char *rights, const char *path)
{
	struct mapping mapping;
	char line[256];

	snprintf(line, sizeof(line), "1000-2000 %s 00000000 08:01 12 %s\n", rights, path);
	assert_true(maps_parse_line(line, &mapping));
	return mapping;
}

static void the_program_need_not_be_lowest(UNUSED void **state)
{
	struct mapping at[] = { parse("r-xp", "/lib/plugin"), parse("r-xp", "/lib/ld-2.31.so"),
				parse("r-xp", "/bin/shop") };
	mapping_vec maps = { at, ARRAY_SIZE(at), 0 }, own = { 0 };

	for (size_t i = 0; i < maps.count; i++)
		at[i].end = (at[i].start = (i + 1) << 20) + 4096;
	assert_ptr_equal(maps_find_program(&maps, at[2].start), &at[2]);
	/* Started through its loader. */
	at[0].path = "/lib/libc.so.6";
	assert_ptr_equal(maps_find_program(&maps, at[1].start), &at[2]);

	assert_true(maps_read(getpid(), &own));
	assert_ptr_equal(maps_find(&own, maps_code_start(getpid())),
			 maps_find(&own, (uint64_t)parse));
	vec_free(&own);
}

/* So it is in the maps file for two snapshots of a btrfs subvolume; map_files tells them apart. */
static void files_may_share_device_and_inode(UNUSED void **state)
{
	struct namer *namer = namer_new(NULL, NULL);
	struct binaries *cache = binaries_new(namer);
	mapping_vec maps = { 0 };

	assert_true(maps_read(getpid(), &maps));

	struct mapping ours = *maps_find(&maps, (uint64_t)parse);
	struct mapping other = *maps_find(&maps, (uint64_t)elf_begin);
	struct mapped first = { cache, .pid = getpid(), .mapping = &ours };
	struct mapped second = { cache, .pid = getpid(), .mapping = &other };

	other.device = ours.device;
	other.inode = ours.inode;
	assert_int_equal(binary_acquire(&first), BINARY_FOUND);
	assert_int_equal(binary_acquire(&second), BINARY_FOUND);
	assert_true(binary_symbol(&first, "main", NULL));
	assert_true(binary_symbol(&second, "elf_begin", NULL));
	assert_false(binary_symbol(&second, "main", NULL));
	binaries_free(cache);
	namer_free(namer);
	vec_free(&maps);
}

static void meet_temporary_files(const char *rights, int first, int count)
{
	char path[128];

	for (int i = first; i < first + count; i++) {
		snprintf(path, sizeof(path), "/var/tmp/the-shop/a-folder-of-its-own/part-%d", i);
		parse(rights, path);
	}
}

static size_t bytes_in_use(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static void endless_paths_take_bounded_memory(UNUSED void **state)
{
	meet_temporary_files("rw-s", 0, 30000);
	assert_string_equal(parse("r-xp", "/opt/17/libjvm.so").path, "/opt/17/libjvm.so");
	meet_temporary_files("r-xp", 0, 30000);

	size_t before = bytes_in_use();

	meet_temporary_files("rw-s", 30000, 30000);
	meet_temporary_files("r-xp", 30000, 30000);
	assert_true(bytes_in_use() < before + 4096);
	assert_string_equal(parse("r--p", "/opt/17/libjvm.so").path, "/opt/17/libjvm.so");
	assert_string_equal(
		parse("r-xp", "/opt/a-long-way-from-all-that-was-seen-before/libjvm.so").path,
		"/libjvm.so");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_program_need_not_be_lowest),
		cmocka_unit_test(files_may_share_device_and_inode),
		cmocka_unit_test(endless_paths_take_bounded_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
