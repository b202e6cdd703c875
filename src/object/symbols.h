/* The names of a file's functions, or the kernel's, sorted by address. It holds no descriptor. */
#pragma once

#include <stdio.h>

#include "object/debugfile.h"

struct symbols;

/* From .dynsym, .symtab, a separate debug file or MiniDebugInfo, and the PLT. Never fails. */
struct symbols *symbols_open(const struct elf_source *source);
/* From text as /proc/kallsyms gives it. `file` may be NULL. */
struct symbols *symbols_open_kernel(FILE *file);
void symbols_close(struct symbols *symbols);

/*
 * The demangled and interned name of the function that holds the address, or NULL. Either way
 * `start` is where that function starts, or the address itself where nothing tells.
 */
const char *symbols_find(struct symbols *symbols, int fd, uint64_t address, uint64_t *start);
/* Whether only the exported functions have names. */
bool symbols_are_stripped(const struct symbols *symbols);
