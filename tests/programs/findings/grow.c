/* Creates a thread every 50 ms for ever, and treats it as its argument says. */
#include <sys/mman.h>

#include "common.h"

static KEEP void keep_alive(void)
{
	pthread_t thread;

	MUST_CREATE(&thread, stack_of(64), park); /* kept */
}

static KEEP void forget_to_join(void)
{
	pthread_t thread;

	MUST_CREATE(&thread, stack_of(64), return_at_once); /* unjoined */
}

/* Each of these maps a new stack too, since the unjoined thread has taken the last one's. */
static KEEP void join_properly(void)
{
	pthread_t thread;

	MUST_CREATE(&thread, stack_of(64), return_at_once);
	pthread_join(thread, NULL);
}

/* With no guard between them the stacks make one mapping, as all do with glibc 2.42. */
static KEEP void forget_without_guard(void)
{
	pthread_attr_t attributes = *stack_of(1024);
	pthread_t thread;

	pthread_attr_setguardsize(&attributes, 0);
	MUST_CREATE(&thread, &attributes, return_at_once);
}

/* No leak of threads, though each stack is new, being too big to cache, and mappings pile up. */
static KEEP void join_and_map(void)
{
	pthread_t thread;

	MUST_CREATE(&thread, stack_of(64 << 10), return_at_once);
	pthread_join(thread, NULL);
	for (int i = 0; i < 2; i++)
		if (mmap(NULL, 4096, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
			err(1, "mmap");
}

int main(int argc, char **argv)
{
	await_go();
	while (argc == 2 && !usleep(50000)) {
		if (!strcmp(argv[1], "keep"))
			keep_alive();
		else if (!strcmp(argv[1], "forget"))
			forget_to_join();
		else if (!strcmp(argv[1], "mixed"))
			for (int i = 0; i < 4; i++)
				(i ? join_properly : forget_to_join)();
		else if (!strcmp(argv[1], "merge"))
			forget_without_guard();
		else
			join_and_map();
	}
}
