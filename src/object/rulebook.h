/*
 * All that one file says about unwinding, in memory. It is large, so callers keep the rules that
 * they get and close it when it is idle. It holds no descriptor.
 */
#pragma once

#include "object/debugfile.h"
#include "object/rule.h"

struct rulebook;

/* Never fails: a file that cannot be read has no rules. */
struct rulebook *rulebook_open(int fd);
void rulebook_close(struct rulebook *book);
/* For a caller's frame, `address` is the return address minus one. */
struct rule rulebook_find(struct rulebook *book, const struct elf_source *source, uint64_t address);
/* Whether the byte at the address can be the last of a call instruction. */
bool rulebook_ends_call(const struct rulebook *book, int fd, uint64_t address);
