/* A library, or with main() a program, whose one function is named by -DNAME. */
#include "park.h"

void enter(void) __attribute__((noinline));

FRAME void NAME(void)
{
	say("in");
	sink = getchar(); /* line: wait */
}

void enter(void)
{
	NAME();
	sink++;
}

#ifdef PROGRAM
/* Given a program, becomes it after one line of input. */
int main(int count, char **arguments)
{
	enter();
	if (count > 1)
		execv(arguments[1], arguments + 1);
	return 0;
}
#endif
