#include "reader/tick.h"

void tick_release(struct tick *tick)
{
	vec_each(process, &tick->processes) {
		vec_free(&process->suspects);
		vec_free(&process->parked);
		vec_free(&process->notes);
		vec_free(&process->stripped);
	}
	vec_free(&tick->processes);
	vec_free(&tick->samples);
	stack_pool_free(&tick->stacks);
	arena_free(&tick->storage);
}
