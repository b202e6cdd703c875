/*
 * ZGC's references. It moves objects while the program runs, and mends a reference only when that
 * is next used or marked. Until then its colour says that it may be out of date, and a forwarding
 * table says where the object went. Plain data.
 */
#pragma once

#include "stack/java/vm.h"

enum java_zgc_generation {
	JAVA_ZGC_YOUNG, /* or the only one */
	JAVA_ZGC_OLD,
	JAVA_ZGC_GENERATIONS,
};

/* Zeroed, it stands for any other collector, and leaves references as they are. */
struct java_zgc {
	struct memory *memory;
	const struct java_zgc_layout *layout;
	bool generational;
	uint64_t offset_mask;
	uint64_t bad_mask_at; /* of the colours that are out of date now */
	uint64_t tables[JAVA_ZGC_GENERATIONS];
};

void java_zgc_open(struct java_zgc *zgc, const struct java_vm *vm);
/* The address of the object that a reference stands for, or 0. */
uint64_t java_zgc_resolve(const struct java_zgc *zgc, uint64_t reference);
