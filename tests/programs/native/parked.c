/* Parks one thread in each kind of place that is hard to unwind, and says "ready". */
#include <alloca.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "park.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static inline __attribute__((always_inline)) void inlined_inner(int fd)
{
	char byte;

	sink = read(fd, &byte, 1); /* line: inner */
}

static inline __attribute__((always_inline)) void inlined_outer(int fd)
{
	inlined_inner(fd); /* line: outer */
	sink++;
}

FRAME void in_read(void)
{
	int fds[2];

	if (!pipe(fds))
		inlined_outer(fds[0]); /* line: in_read */
	sink++;
}

FRAME void in_accept(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (!bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, 1))
		sink = accept(fd, NULL, NULL);
}

FRAME void in_mutex(void)
{
	sink = pthread_mutex_lock(&mutex);
}

FRAME void in_condition(void)
{
	pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&own);
	for (;;)
		pthread_cond_wait(&never, &own);
}

FRAME void handler(int number)
{
	park();
	sink = number;
}

FRAME void in_handler(void)
{
	signal(SIGUSR1, handler);
	sink = raise(SIGUSR1);
}

FRAME void on_other_stack(void)
{
	static char room[1 << 17];

	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	sink = raise(SIGUSR2);
}

/* With both, GCC describes the frame by a DWARF expression. */
FRAME void realigned(void)
{
	_Alignas(256) volatile char aligned[256];
	volatile char *sized = alloca(sink + 64);

	aligned[0] = sized[0] = 1;
	park();
	sink = aligned[0] + sized[0];
}

static void (*leaf)(void) = park;

FRAME void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		leaf();
	sink++;
}

FRAME void deep(void)
{
	recurse(4000);
	sink++;
}

FRAME void too_deep(void)
{
	recurse(10000);
	sink++;
}

FRAME void wide(void)
{
	volatile unsigned char megabyte[1 << 20];

	megabyte[sink] = 1;
	leaf();
	sink = megabyte[sink];
}

FRAME void spin(void)
{
	for (;;)
		__asm__ volatile("");
}

struct place {
	const char *name;
	void (*function)(void);
};

FRAME void *run(void *argument)
{
	const struct place *place = argument;

	pthread_setname_np(pthread_self(), place->name);
	place->function();
	return NULL;
}

#define PLACE(function)                                                                            \
	{                                                                                          \
#function, function                                                                \
	}

/* With "spin", two threads run deep in their stacks. With "leave", the main thread exits. */
int main(int count, char **arguments)
{
	static struct place places[] = {
		PLACE(deep),	   PLACE(wide),		  PLACE(too_deep),  PLACE(in_read),
		PLACE(in_accept),  PLACE(in_mutex),	  PLACE(in_mutex),  PLACE(in_condition),
		PLACE(in_handler), PLACE(on_other_stack), PLACE(realigned),
	};
	const char *mode = count > 1 ? arguments[1] : "";
	size_t used = sizeof(places) / sizeof(places[0]);
	pthread_attr_t attributes;
	pthread_t thread;

	if (!strcmp(mode, "spin")) {
		leaf = spin;
		used = 2;
	}
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 4 << 20);
	pthread_mutex_lock(&mutex);
	for (size_t i = 0; i < used; i++)
		pthread_create(&thread, &attributes, run, &places[i]);
	say("ready");
	if (!strcmp(mode, "leave"))
		pthread_exit(NULL);
	sink = getchar();
	return 0;
}
