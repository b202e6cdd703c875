/* Files, lines and inlined calls from DWARF. Opening may take seconds. It holds no descriptor. */
#pragma once

#include "model/location.h"
#include "object/debugfile.h"

struct lines;

/* NULL where there is no DWARF; errno is then EFBIG if there is more than memory has room for. */
struct lines *lines_open(const struct elf_source *source);
void lines_close(struct lines *lines);

/*
 * Writes the name, file and line of each frame at an address, innermost first, and returns how
 * many. A name may be NULL. The strings are interned.
 */
size_t lines_find(struct lines *lines, uint64_t address, struct frame *frames, size_t most);
