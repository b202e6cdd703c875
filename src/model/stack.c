#include "model/stack.h"

#include <string.h>

struct wanted {
	const struct location *const *at;
	size_t depth;
};

static bool is_same(const void *item, const void *context)
{
	const struct stack *stack = item;
	const struct wanted *wanted = context;

	return stack->depth == wanted->depth &&
	       (!stack->depth || !memcmp(stack->at, wanted->at, stack->depth * sizeof(*stack->at)));
}

const struct stack *stack_pool_find(const struct stack_pool *pool, const struct location *const *at,
				    size_t depth)
{
	return hash_find(&pool->stacks, hash_bytes(at, depth * sizeof(*at)), is_same,
			 &(struct wanted){ at, depth });
}

const struct stack *stack_pool_add(struct stack_pool *pool, const struct location *const *at,
				   size_t depth)
{
	size_t size = depth * sizeof(*at);
	uint64_t key = hash_bytes(at, size);
	struct stack *stack = hash_find(&pool->stacks, key, is_same, &(struct wanted){ at, depth });

	if (stack)
		return stack;
	stack = arena_alloc(&pool->storage, sizeof(*stack) + size);
	stack->id = pool->stacks.count;
	stack->depth = depth;
	if (depth)
		memcpy(stack->at, at, size);
	hash_add(&pool->stacks, key, stack);
	pool->locations += depth;
	return stack;
}

void stack_pool_free(struct stack_pool *pool)
{
	hash_free(&pool->stacks, NULL);
	arena_free(&pool->storage);
	pool->locations = 0;
}

bool stack_is_cut(const struct stack *stack)
{
	return stack->depth && stack->at[stack->depth - 1] == location_cut();
}

bool stack_is_pending(const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (stack->at[i]->pending)
			return true;
	return false;
}

bool stack_has_managed(const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (frame_kind_is_managed(stack->at[i]->frames->at[0].kind))
			return true;
	return false;
}
