/*
 * The C library's functions in which threads wait for each other, by the symbols that a file
 * has itself. Unlike the names of frames, they are known at once.
 */
#pragma once

#include "model/wait.h"
#include "object/spans.h"

enum libc_flavour {
	LIBC_FLAVOUR_NONE,
	LIBC_FLAVOUR_GLIBC,
	LIBC_FLAVOUR_MUSL,
};

struct waiting_functions {
	enum libc_flavour flavour;
	span_vec spans; /* empty in a static program that is stripped */
};

struct waiting_functions *waiting_read(int fd);
void waiting_free(struct waiting_functions *functions);
/*
 * What a thread waits for in the function at an address of the file. WAIT_FUTEX for one that keeps
 * no lock of the library's, such as syscall(); WAIT_NONE for any other function.
 */
enum wait_kind waiting_find(const struct waiting_functions *functions, uint64_t address);
