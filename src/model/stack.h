/* Call stacks, one copy of each. A pool owns its stacks; they never change or move. */
#pragma once

#include "model/location.h"
#include "util/alloc.h"
#include "util/hash.h"

struct stack {
	uint32_t id; /* counts from 0 within the pool */
	uint32_t depth;
	const struct location *at[]; /* innermost first */
};

/* A zeroed pool is empty. */
struct stack_pool {
	struct hash stacks;
	struct arena storage;
	size_t locations; /* of all its stacks */
};

/* NULL if it is not there. */
const struct stack *stack_pool_find(const struct stack_pool *pool, const struct location *const *at,
				    size_t depth);
const struct stack *stack_pool_add(struct stack_pool *pool, const struct location *const *at,
				   size_t depth);
void stack_pool_free(struct stack_pool *pool);

bool stack_is_cut(const struct stack *stack);
/* Whether any location still awaits its name. */
bool stack_is_pending(const struct stack *stack);
bool stack_has_managed(const struct stack *stack);
