/*
 * states: obeys lines of input, and says "done" before any that does not end.
 *
 * fork     forks a child that ends at once
 * vfork    waits, in state D, for a child that never execs
 * work     runs for a third of a second
 * spin     runs without end
 * touch    makes one more page resident
 */
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "common.h"

static char child_stack[1 << 16], pages[1 << 20];

static int hang(void *unused)
{
	return pause();
}

/* Its frame spans many pages, most of them never touched. */
static KEEP void spin(void)
{
	volatile char frame[40000];

	say("done");
	for (frame[0] = 1; frame[0];)
		STAY();
}

int main(void)
{
	size_t touched = 0;
	char line[32];

	say("ready");
	while (fgets(line, sizeof(line), stdin)) {
		if (!strcmp(line, "fork\n") && !fork())
			_exit(0);
		wait(NULL);
		if (!strcmp(line, "touch\n"))
			((volatile char *)pages)[touched += 4096] = 1;
		for (double end = microseconds() + 3e5;
		     !strcmp(line, "work\n") && microseconds() < end;)
			sched_yield();
		if (!strcmp(line, "spin\n"))
			spin();
		say("done");
		if (!strcmp(line, "vfork\n"))
			clone(hang, child_stack + sizeof(child_stack), CLONE_VFORK | SIGCHLD, NULL);
	}
	return 0;
}
