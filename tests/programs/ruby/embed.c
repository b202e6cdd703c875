/* embed LIBRUBY ARGUMENT...: loads Ruby with dlopen(), as a host of plug-ins does, and runs it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
	void (*init)(void);
	void *(*options)(int argc, char **argv);
	int (*run)(void *node);

	if (!library) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}
	init = dlsym(library, "ruby_init");
	options = dlsym(library, "ruby_options");
	run = dlsym(library, "ruby_run_node");
	init();
	return run(options(argc - 1, argv + 1));
}
