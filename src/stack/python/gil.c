#include "stack/python/gil.h"

#include "stack/interp.h"

uint64_t python_gil_awaited(struct python_threads *threads, const struct abi_registers *registers)
{
	const struct python_roots *roots = &threads->roots;
	uint64_t futex = interp_futex(registers);

	if (!futex)
		return 0;
	if (roots->gil_semaphore)
		return futex == python_word(threads->lasting, roots->gil_semaphore, 0) ? futex : 0;
	if (roots->current)
		return python_range_holds(&roots->gil_statics, futex) ? roots->current : 0;
	vec_each(interp, python_interps(threads))
		if (interp->gil && futex - interp->gil < (uint64_t)threads->heap->at.gil_size)
			return interp->gil;
	return 0;
}

uint64_t python_gil_copied_holder(const struct python_threads *threads,
				  const struct abi_python_gil *copy)
{
	/* The current state is null while the GIL is free; its last holder is not. */
	return threads->roots.current || copy->locked == 1 ? copy->holder : 0;
}

uint64_t python_gil_holder(struct python_threads *threads, uint64_t gil)
{
	uint64_t address = threads->roots.current ?: gil + threads->heap->at.gil_holder;
	struct abi_python_gil copy;

	return python_read(threads->lasting, address, &copy, sizeof(copy))
		       ? python_gil_copied_holder(threads, &copy)
		       : 0;
}
