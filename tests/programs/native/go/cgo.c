/* Calls back into Go, which calls this again. The Go tool leaves it out without cgo. */

#include <unistd.h>

void callback(int depth);
void c_outer(int depth);

void c_outer(int depth)
{
	if (depth)
		callback(depth - 1);
	for (;;)
		pause();
}
