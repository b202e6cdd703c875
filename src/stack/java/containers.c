#include "stack/java/containers.h"

#include <string.h>

enum {
	MOST_CLASSES = 1 << 16,
	MOST_SCOPES = 64,
	/* A set's table never shrinks, so may have many more bins than members. */
	STEPS_PER_THREAD = 8,

	/* A node of a ConcurrentHashMap that has a negative hash is no entry. */
	TREE_BIN = -2,
};

struct listing {
	const struct java_containers *containers;
	const struct java_heap *heap;
	java_object_vec *found;
	size_t most, steps_left;

	java_object_vec sets; /* of threads, yet to be read */
	struct hash seen;     /* sets */
	uint32_t hash_field, key_field, next_field, scopes_field;
};

typedef void member_fn(struct listing *listing, uint64_t member);

/* The loader puts each new class at the head of its list. */
static void find_classes(struct java_containers *containers)
{
	const struct java_vm *vm = containers->threads->heap->vm;
	const struct java_layout *layout = &vm->layout;
	uint64_t loader = memory_u64(vm->memory, containers->threads->class + layout->class_loader);
	uint64_t newest = memory_u64(vm->memory, loader + layout->loader_classes), class = newest;
	char name[JAVA_TEXT_SIZE];

	for (size_t i = 0; i < MOST_CLASSES && class != containers->newest_class &&
			   java_heap_class_name(vm, class, name);
	     i++) {
		if (!strcmp(name, "java.lang.VirtualThread"))
			containers->virtual_class = class;
		else if (!strcmp(name, "jdk.internal.vm.ThreadContainers"))
			containers->registry_class = class;
		else if (!strcmp(name, "jdk.internal.vm.ThreadContainers$RootContainer$"
				       "TrackingRootContainer"))
			containers->root_class = class;
		class = memory_u64(vm->memory, class + layout->class_next);
	}
	containers->newest_class = newest;
}

static bool take_step(struct listing *listing)
{
	if (!listing->steps_left || listing->found->count >= listing->most)
		return false;
	listing->steps_left--;
	return true;
}

static void each_in_bin(struct listing *listing, uint64_t node, member_fn *visit)
{
	const struct java_heap *heap = listing->heap;

	if (!listing->hash_field) {
		uint64_t class = java_heap_class_of(heap, node);

		listing->hash_field = java_heap_field(heap->vm, class, "hash");
		listing->key_field = java_heap_field(heap->vm, class, "key");
		listing->next_field = java_heap_field(heap->vm, class, "next");
	}
	if ((int32_t)memory_u32(heap->vm->memory, node + listing->hash_field) == TREE_BIN)
		node = java_heap_get(heap, node, "first");
	for (; node && take_step(listing);
	     node = java_heap_follow(heap, node + listing->next_field)) {
		uint64_t key = java_heap_follow(heap, node + listing->key_field);

		if (key)
			visit(listing, key);
	}
}

/* `set` is the key set of a ConcurrentHashMap, which has a second table while it grows. */
static void each_member(struct listing *listing, uint64_t set, member_fn *visit)
{
	static const char *const tables[] = { "table", "nextTable" };
	const struct java_heap *heap = listing->heap;
	uint64_t map = java_heap_get(heap, set, "map");

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		struct java_array bins = java_heap_array(heap, java_heap_get(heap, map, tables[i]));

		for (uint64_t bin = 0; bin < bins.length && take_step(listing); bin++) {
			uint64_t node = java_heap_follow(heap, bins.start + (bin << bins.shift));

			if (node)
				each_in_bin(listing, node, visit);
		}
	}
}

static void add_set(struct listing *listing, uint64_t set)
{
	if (set && !hash_put(&listing->seen, set, listing))
		vec_push(&listing->sets, set);
}

/* A StructuredTaskScope is not registered: it is on a stack of scopes that its owner has. */
static void add_scopes(struct listing *listing, uint64_t thread)
{
	const struct java_heap *heap = listing->heap;
	uint64_t scope = thread && listing->scopes_field
				 ? java_heap_follow(heap, thread + listing->scopes_field)
				 : 0;

	for (size_t i = 0; scope && i < MOST_SCOPES && take_step(listing); i++) {
		add_set(listing,
			java_heap_get(heap, java_heap_get(heap, scope, "flock"), "threads"));
		scope = java_heap_get(heap, scope, "previous");
	}
}

static bool add_scopes_of_platform_thread(void *context, uint64_t thread)
{
	struct listing *listing = context;

	add_scopes(listing, java_threads_object_of(listing->containers->threads, thread));
	return false;
}

static void add_container(struct listing *listing, uint64_t weak_reference)
{
	uint64_t container = java_heap_get(listing->heap, weak_reference, "referent");

	add_set(listing, java_heap_get(listing->heap, container, "threads"));
	add_set(listing, java_heap_get(listing->heap, container, "virtualThreads"));
}

static void add_thread(struct listing *listing, uint64_t thread)
{
	if (java_heap_class_of(listing->heap, thread) == listing->containers->virtual_class) {
		vec_push(listing->found, thread);
		add_scopes(listing, thread);
	}
}

static uint64_t static_object(const struct java_heap *heap, uint64_t class, const char *name)
{
	uint64_t field = java_heap_static(heap, class, name);

	return field ? java_heap_follow(heap, field) : 0;
}

static int compare_addresses(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* A thread is met twice if its bin was copied to a growing set's new table meanwhile. */
static void sort_without_repeats(java_object_vec *objects)
{
	size_t kept = 0;

	if (objects->count)
		qsort(objects->at, objects->count, sizeof(*objects->at), compare_addresses);
	for (size_t i = 0; i < objects->count; i++)
		if (!kept || objects->at[i] != objects->at[kept - 1])
			objects->at[kept++] = objects->at[i];
	objects->count = kept;
}

void java_containers_list(struct java_containers *containers, size_t most, java_object_vec *found)
{
	const struct java_heap *heap = containers->threads->heap;
	struct listing listing = { containers, heap, found, most,
				   .steps_left = STEPS_PER_THREAD * most };

	if (!java_has(heap->vm->layout.thread_virtual))
		return;
	find_classes(containers);
	if (!containers->virtual_class)
		return;
	listing.scopes_field =
		java_heap_field(heap->vm, containers->threads->class, "headStackableScopes");
	add_set(&listing, static_object(heap, containers->root_class, "VTHREADS"));
	each_member(&listing, static_object(heap, containers->registry_class, "CONTAINER_REGISTRY"),
		    add_container);
	java_threads_search(containers->threads, add_scopes_of_platform_thread, &listing);
	while (listing.sets.count && take_step(&listing))
		each_member(&listing, listing.sets.at[--listing.sets.count], add_thread);
	vec_free(&listing.sets);
	hash_free(&listing.seen, NULL);
	sort_without_repeats(found);
}
