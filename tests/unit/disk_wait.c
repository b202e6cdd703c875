/* Waits in state D, from the registers that a thread of this process would have in them. */
#include "unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stack/target.h"

static char path[] = "/tmp/threadtop-disk-wait-XXXXXX";
static int fd;

static struct wait_reading read_wait(struct abi_registers registers)
{
	struct walker *walker = walker_new(NULL, NULL);
	struct target *target = target_open(walker, getpid());
	struct waiter waiter = { getpid(), getpid(), true, .registers = &registers };
	struct wait_reading reading;

	registers.pc = registers.pc ?: (uint64_t)read_wait;
	target_begin(target);
	target_read_wait(target, &waiter, &reading);
	target_close(target);
	walker_free(walker);
	return reading;
}

static void assert_waits_for(struct wait_reading reading, const char *file)
{
	assert_int_equal(reading.wait.kind, WAIT_FILE);
	assert_string_equal(reading.object, file);
}

static void calls_name_their_file(UNUSED void **state)
{
	assert_waits_for(
		read_wait((struct abi_registers){ .syscall = SYS_fdatasync, .arguments = { fd } }),
		path);
	assert_waits_for(read_wait((struct abi_registers){ .syscall = SYS_sendfile,
							   .arguments = { 1, fd } }),
			 path);
	assert_waits_for(read_wait((struct abi_registers){
				 .syscall = SYS_openat, .arguments = { 0, (uint64_t) "/mnt/a" } }),
			 "/mnt/a");
	assert_int_equal(read_wait((struct abi_registers){ .syscall = SYS_mmap }).wait.kind,
			 WAIT_OTHER);
}

static void a_fault_names_its_file_only_if_that_is_plain(UNUSED void **state)
{
	int another = memfd_create("another", 0);
	void *first = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);
	void *second = mmap(NULL, 4096, PROT_READ, MAP_SHARED, another, 0);
	struct abi_registers registers = { .syscall = -1, .r = { (uint64_t)path } };

	assert_waits_for(read_wait(registers), "");
	registers.r[1] = (uint64_t)first;
	assert_waits_for(read_wait(registers), path);
	registers.r[2] = (uint64_t)second;
	assert_waits_for(read_wait(registers), "");
	/* The instruction itself has not been read in. */
	registers.pc = (uint64_t)first;
	assert_waits_for(read_wait(registers), path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_name_their_file),
		cmocka_unit_test(a_fault_names_its_file_only_if_that_is_plain),
	};

	fd = mkstemp(path);

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	unlink(path);
	return failed;
}
