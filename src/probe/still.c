#include "probe/still.h"

#include <errno.h>
#include <sys/uio.h>

#include "util/macros.h"

/* A read that meets an unmapped page returns what lay before it. */
static bool copy_from(struct still_stack *copy, uint64_t address, uint64_t top,
		      struct raw_sample *sample)
{
	size_t size = top ? MIN(top - address, sizeof(copy->bytes)) : sizeof(copy->bytes);
	struct iovec here = { copy->bytes, size }, there = { (void *)address, size };
	ssize_t got = process_vm_readv(sample->tid, &here, 1, &there, 1, 0);

	sample->stack_address = address;
	sample->stack = copy->bytes;
	sample->stack_size = MAX(got, 0);
	return got > 0 || errno == EFAULT;
}

bool still_copy_stack(struct still_stack *copy, uint64_t top, struct raw_sample *sample)
{
	uint64_t sp = sample->registers.r[ABI_SP];

	return copy_from(copy, sp - ABI_RED_ZONE, top, sample) &&
	       (sample->stack_size || copy_from(copy, sp, top, sample));
}
