/* Loads, enters and unloads each library in turn. With "fork" first, a child does so. */
#include <dlfcn.h>
#include <string.h>
#include <sys/wait.h>

#include "park.h"

int main(int count, char **arguments)
{
	int first = 1 + !strcmp(arguments[1], "fork");

	say("ready");
	sink = getchar();
	if (first > 1 && fork())
		return wait(NULL) < 0;
	for (int i = first; i < count; i++) {
		void *library = dlopen(arguments[i], RTLD_NOW);
		void (*enter)(void) = (void (*)(void))dlsym(library, "enter");

		printf("%p ", (void *)enter);
		enter();
		dlclose(library);
	}
	park();
}
