/* Its only DWARF is nested blocks, each of which names its first child as its sibling too. */
#include "park.h"

FRAME void tangled(void)
{
	say("in");
	sink = getchar();
}

/* clang-format off */
__asm__(".pushsection .debug_abbrev\n"
	".byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x06, 0, 0\n" /* a unit: its start and size */
	".byte 2, 0x0b, 1, 0x01, 0x13, 0, 0, 0\n"          /* a block: its sibling */
	".section .debug_info\n"
	"1: .long 2f - 1b - 4; .short 4; .long 0; .byte 8\n"
	".byte 1; .quad tangled; .long 256\n"
	".rept 100; .byte 2; .long . + 4 - 1b; .endr\n"
	".fill 101\n"
	"2: .popsection");
/* clang-format on */

int main(void)
{
	tangled();
	return 0;
}
