/* Copies 2 MB of its code to anonymous memory, and moves that over the original. */
#include <string.h>
#include <sys/mman.h>

#include "park.h"

#define MOVED __attribute__((section(".text.moved")))

enum {
	HUGE_PAGE = 2 << 20
};

extern char moved_code[];
__asm__(".pushsection .text.moved, \"ax\"; .balign 0x200000; moved_code: nop; .popsection");

FRAME MOVED void take_order(void)
{
	say("ready");
	park(); /* line: parks */
	sink++;
}

FRAME MOVED void serve(void)
{
	take_order();
	sink++;
}

__asm__(".pushsection .text.moved, \"ax\"; .balign 0x200000; .popsection");

int main(void)
{
	char *copy =
		mmap(NULL, HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, moved_code, HUGE_PAGE);
	mprotect(copy, HUGE_PAGE, PROT_READ | PROT_EXEC);
	if (mremap(copy, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, moved_code) !=
	    moved_code)
		return 1;
	serve();
	sink++;
}
