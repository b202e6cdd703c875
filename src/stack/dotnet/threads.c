#include "stack/dotnet/threads.h"

#include <stdlib.h>

#include "util/clock.h"
#include "util/text.h"

enum {
	MOST_THREADS = 1 << 16,
	SPARE_LINKS = 64, /* for threads that start while the list is read */

	FIRST_LINK_TO_COUNT = 24, /* ThreadStore::m_ThreadCount */
	MANAGED_ID_TO_LINK = 96,
	OS_ID_TO_HANDLE = 8, /* Thread::m_ExposedObject, which leads to the managed Thread */
	THREAD_NAME = 24,    /* System.Threading.Thread._name */
	STRING_LENGTH = 8,
	STRING_CHARACTERS = 12,
};

/* The flags of a MethodTable whose objects hold items of two bytes. */
#define ITEM_SIZE_MASK 0x8000ffffU
#define ITEM_SIZE_TWO 0x80000002U

/* Following the list costs a read for each thread, so a long one is followed less often. */
#define PAUSE_PER_THREAD_NS (100 * NS_PER_US)
/*
 * A thread that is not listed may be a new one, or a native one that has yet to call managed code.
 * It is looked for again at intervals that grow up to this.
 */
#define LONGEST_ABSENCE_NS (5 * NS_PER_S)

struct entry {
	uint64_t os_id; /* the address of that field in its Thread; 0 if it is not listed */
	uint64_t missed_since_ns, retry_ns;
};

static struct entry *remember(struct clr_threads *threads, uint32_t tid, struct entry entry)
{
	struct entry *copy = xmalloc(sizeof(*copy));

	*copy = entry;
	free(hash_put(&threads->by_tid, tid, copy));
	return copy;
}

static bool drop_outdated(void *item, void *now_ns)
{
	struct entry *entry = item;

	if (!entry->os_id && *(uint64_t *)now_ns < entry->retry_ns + LONGEST_ABSENCE_NS)
		return false;
	free(entry);
	return true;
}

static uint64_t first_link(const struct clr *clr)
{
	uint64_t store = clr_pointer(clr, clr_global(clr, clr->layout->thread_store_slot), 0);

	return clr_pointer(clr, store, clr->layout->store_first_link);
}

/* The number of threads that the store counts, dead ones included, bounds a list that loops. */
static unsigned most_links(const struct clr *clr)
{
	uint64_t store = clr_pointer(clr, clr_global(clr, clr->layout->thread_store_slot), 0);
	uint64_t count =
		clr_field(clr, store, clr->layout->store_first_link + FIRST_LINK_TO_COUNT, 4);

	return MIN(count + SPARE_LINKS, MOST_THREADS);
}

uint64_t clr_threads_find_managed(const struct clr *clr, uint32_t id)
{
	uint64_t link = first_link(clr);

	for (unsigned left = most_links(clr); link && left;
	     link = clr_pointer(clr, link, 0), left--)
		if (memory_u32(clr->memory, link - MANAGED_ID_TO_LINK) == id)
			return link + clr->layout->link_to_os_id;
	return 0;
}

static void scan(struct clr_threads *threads, const struct clr *clr, uint64_t now_ns)
{
	uint64_t link = first_link(clr);
	unsigned most = most_links(clr);
	unsigned count = 0;

	hash_remove_if(&threads->by_tid, drop_outdated, &now_ns);
	/* New threads come last, so they replace dead ones that had the same id. */
	for (; link && count < most; link = clr_pointer(clr, link, 0), count++) {
		uint64_t os_id = link + clr->layout->link_to_os_id;

		remember(threads, memory_u32(clr->memory, os_id), (struct entry){ .os_id = os_id });
	}
	threads->next_scan_ns = now_ns + count * PAUSE_PER_THREAD_NS;
}

uint64_t clr_threads_find(struct clr_threads *threads, const struct clr *clr, uint32_t tid,
			  uint64_t now_ns)
{
	struct entry *entry = hash_get(&threads->by_tid, tid);

	if (entry && entry->os_id && memory_u32(clr->memory, entry->os_id) == tid)
		return entry->os_id;
	if (now_ns < threads->next_scan_ns || (entry && now_ns < entry->retry_ns))
		return 0;

	scan(threads, clr, now_ns);
	entry = hash_get(&threads->by_tid, tid);
	if (!entry)
		entry = remember(threads, tid, (struct entry){ .missed_since_ns = now_ns });
	if (!entry->os_id)
		entry->retry_ns = now_ns + MIN(now_ns - entry->missed_since_ns, LONGEST_ABSENCE_NS);
	return entry->os_id;
}

/* The collector may have moved it, so it must still look like a string. */
static const char *read_string(const struct clr *clr, uint64_t string, char *text)
{
	uint64_t type = clr_pointer(clr, string, 0) & ~UINT64_C(7);
	size_t count = MIN(clr_field(clr, string, STRING_LENGTH, 4), CLR_NAME_CHARACTERS);
	uint16_t units[CLR_NAME_CHARACTERS];

	if ((clr_field(clr, type, 0, 4) & ITEM_SIZE_MASK) != ITEM_SIZE_TWO || !count ||
	    !memory_read(clr->memory, string + STRING_CHARACTERS, units, 2 * count) || !units[0])
		return NULL;
	text_from_utf16(units, count, text);
	return text;
}

const char *clr_threads_name(struct clr_threads *threads, const struct clr *clr, pid_t own_tid,
			     uint64_t now_ns)
{
	uint64_t os_id = clr_threads_find(threads, clr, own_tid, now_ns);
	uint64_t thread = clr_pointer(clr, clr_pointer(clr, os_id, OS_ID_TO_HANDLE), 0);

	return read_string(clr, clr_pointer(clr, thread, THREAD_NAME), threads->name);
}

void clr_threads_free(struct clr_threads *threads)
{
	hash_free(&threads->by_tid, free);
}
