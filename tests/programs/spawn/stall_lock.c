/*
 * stall_lock FILE
 *
 * ONLY FOR GUESTS. At a line of input, one thread waits for FILE's mount with the mmap lock held
 * for reading, and the main thread queues to write, which holds off all other readers too.
 */
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "common.h"

static int memory;

/* A fault that is taken on behalf of /proc/PID/mem may not drop the lock to wait. */
static void *read_through_proc(void *address)
{
	char byte;

	await_line();
	if (pread(memory, &byte, 1, (off_t)address) != 1)
		err(1, "cannot read");
	return NULL;
}

int main(int argc, char **argv)
{
	void *file = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(argv[1], O_RDONLY), 0);
	pthread_t reader;

	memory = open("/proc/self/mem", O_RDONLY);
	check(pthread_create(&reader, NULL, read_through_proc, file), "pthread_create");
	say("ready");
	for (; pthread_tryjoin_np(reader, NULL); usleep(50000))
		munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	return 0;
}
