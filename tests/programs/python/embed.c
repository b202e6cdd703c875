/* A program of its own that runs a script, with nothing in its name to say so. */
#include <Python.h>

int main(int argc, char **argv)
{
	FILE *script = argc > 1 ? fopen(argv[1], "r") : NULL;

	if (!script)
		return 2;
	Py_Initialize();
	return PyRun_SimpleFileEx(script, argv[1], 1) ? 1 : 0;
}
