/* Calls through code that it made at run time, and names that in a perf map, as a JIT does. */
#include <string.h>
#include <sys/mman.h>

#include "park.h"

/* Each sets up a frame pointer and calls its argument. */
#ifdef __x86_64__
static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
static const unsigned int code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif

FRAME void called_back(void)
{
	say("ready");
	park();
	sink++;
}

/* With an argument, the code sets up no frame pointer, and so hides its caller. */
int main(int count, char **arguments)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	memcpy(page, code, sizeof(code));
#ifdef __x86_64__
	if (count > 1 && arguments[1])
		memcpy(page + 1, (unsigned char[]){ 0x48, 0x31, 0xed }, 3); /* xor %rbp,%rbp */
#else
	if (count > 1 && arguments[1])
		memcpy(page + 4, &(unsigned int){ 0xd280001d }, 4); /* mov x29, #0 */
#endif
	__builtin___clear_cache(page, page + sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	fprintf(map, "%lx 100 thrown away\nnonsense\n%lx %zx made here\n", (long)page, (long)page,
		sizeof(code));
	fclose(map);
	((void (*)(void (*)(void)))page)(called_back);
	return sink;
}
