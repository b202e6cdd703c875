/* Faults in a PLT stub, and waits in the handler. With -z now, no data shares the GOT's page. */
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#include "park.h"

extern char got[] __asm__("_DYNAMIC"); /* the GOT follows it */
static int (*volatile wait_without_stub)(void) = pause;

FRAME void handler(int number)
{
	for (sink = number;;)
		wait_without_stub();
}

int main(void)
{
	uintptr_t page = getpagesize();

	signal(SIGSEGV, handler);
	say("in");
	sink = mprotect((void *)((uintptr_t)got & -page), page, PROT_NONE);
	sink = getppid();
	return 0;
}
