/* Names keep coming while one file cannot be read, as on a mount that has stalled. */
#include "unit.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stack/naming.h"
#include "util/intern.h"

enum {
	STALLED_MARK = O_NONBLOCK, /* copies of a descriptor share it */
};

static sem_t entered, cured;

/* Takes the place of the C library's. */
ssize_t pread(int fd, void *out, size_t size, off_t offset)
{
	if (fcntl(fd, F_GETFL) & STALLED_MARK) {
		sem_post(&entered);
		sem_wait(&cured);
		sem_post(&cured);
	}
	return syscall(SYS_pread64, fd, out, size, offset);
}

struct asked {
	struct namer_file *file;
	struct location *location;
};

static struct asked ask(struct namer *namer, int flags)
{
	extern const char __executable_start[]; /* NOLINT: the linker names it */
	struct elf_source source = { .fd = open("/proc/self/exe", O_RDONLY | flags),
				     .root = -1,
				     .path = intern("/namer.test") };
	uint64_t address = (uint64_t)ask - (uint64_t)__executable_start;
	struct asked asked = { namer_add_file(source.path),
			       location_new_pending(address, &(struct frame){ .name = "?" }) };

	namer_ask(namer, asked.file, &source,
		  (struct name_request){ address, asked.location, .brief = true });
	close(source.fd);
	return asked;
}

static const char *name_of(struct asked asked)
{
	return atomic_load(&asked.location->frames)->at[0].name;
}

static int stall(UNUSED void **state)
{
	return sem_init(&entered, 0, 0) || sem_init(&cured, 0, 0);
}

static void a_blocked_file_holds_up_no_other(UNUSED void **state)
{
	struct namer *namer = namer_new(NULL, NULL);
	struct asked stalled = ask(namer, STALLED_MARK);

	sem_wait(&entered);

	struct asked healthy = ask(namer, 0);

	namer_settle(namer);
	assert_true(namer_is_settled(namer));
	assert_string_equal(name_of(healthy), "ask");
	assert_true(stalled.location->pending);
	assert_int_equal(namer_lacks(stalled.file), LACKS_PROGRESS);
	assert_int_equal(namer_lacks(healthy.file), 0);

	sem_post(&cured);
	while (namer_lacks(stalled.file))
		usleep(1000);
	namer_settle(namer);
	assert_string_equal(name_of(stalled), "ask");
	namer_release_file(namer, stalled.file);
	namer_release_file(namer, healthy.file);
	namer_free(namer);
}

static void freeing_waits_for_no_thread(UNUSED void **state)
{
	struct namer *namer = namer_new(NULL, NULL);
	struct asked stalled = ask(namer, STALLED_MARK);

	sem_wait(&entered);
	namer_release_file(namer, stalled.file);
	namer_free(namer);
	assert_true(stalled.location->pending);
	sem_post(&cured);
	while (stalled.location->pending)
		usleep(1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_blocked_file_holds_up_no_other, stall),
		cmocka_unit_test_setup(freeing_waits_for_no_thread, stall),
	};

	alarm(60);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
