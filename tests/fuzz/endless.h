/* An address space that is the input over and over, so that every pointer leads somewhere. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "util/macros.h"

/* By doubling, since every turn of a loop costs a fuzzer dearly. `size` must not be 0. */
static inline void endless_read(const uint8_t *data, size_t size, uint64_t address, uint8_t *out,
				size_t wanted)
{
	size_t offset = address % size, first = MIN(wanted, size - offset);

	memcpy(out, data + offset, first);
	memcpy(out + first, data, MIN(wanted - first, offset));
	for (size_t done = size; done < wanted; done *= 2)
		memcpy(out + done, out, MIN(done, wanted - done));
}
