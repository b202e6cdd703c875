#include "proc/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "proc/maps.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/vec.h"

enum {
	PAGE = 4096,
	MOST_PAGES = 2048,
	MOST_PIECES = 256,
};

struct page {
	uint64_t number;
	bool readable;
	uint8_t bytes[PAGE];
};

struct memory {
	pid_t pid, tid;
	memory_read_fn *read;
	void *context;

	struct hash by_number;
	const struct page *latest;
	VEC(struct page *) pages; /* those from `used` on are spare */
	size_t used;
};

static ssize_t read_through(pid_t tid, uint64_t address, void *out, size_t size)
{
	struct iovec here = { out, size }, there = { (void *)address, size };

	return process_vm_readv(tid, &here, 1, &there, 1, 0);
}

static size_t read_start(struct memory *memory, uint64_t address, void *out, size_t size)
{
	ssize_t got = read_through(memory->tid, address, out, size);

	if (got < 0 && errno == ESRCH) {
		pid_t live = maps_live_thread(memory->pid);

		if (live) {
			memory->tid = live;
			got = read_through(live, address, out, size);
		}
	}
	return MAX(got, 0);
}

static bool read_process(void *memory, uint64_t address, void *out, size_t size)
{
	return read_start(memory, address, out, size) == size;
}

struct memory *memory_open_custom(memory_read_fn *read, void *context)
{
	struct memory *memory = xcalloc(1, sizeof(*memory));

	memory->read = read;
	memory->context = context;
	return memory;
}

struct memory *memory_open(pid_t pid)
{
	struct memory *memory = memory_open_custom(read_process, NULL);

	memory->context = memory;
	memory->pid = memory->tid = pid;
	return memory;
}

void memory_close(struct memory *memory)
{
	if (!memory)
		return;
	vec_each(page, &memory->pages)
		free(*page);
	vec_free(&memory->pages);
	hash_free(&memory->by_number, NULL);
	free(memory);
}

bool memory_read_now(struct memory *memory, uint64_t address, void *out, size_t size)
{
	return address + size >= address && memory->read(memory->context, address, out, size);
}

size_t memory_read_some(struct memory *memory, uint64_t address, void *out, size_t size)
{
	if (memory->read == read_process)
		return read_start(memory, address, out, size);
	return memory_read_now(memory, address, out, size) ? size : 0;
}

/* How many of the first pieces one system call has read whole. */
static size_t read_leading(struct memory *memory, struct memory_piece *pieces, size_t count)
{
	struct iovec here[MOST_PIECES] = { 0 }, there[MOST_PIECES] = { 0 };
	size_t done = 0;

	count = MIN(count, MOST_PIECES);
	for (size_t i = 0; i < count; i++) {
		here[i] = (struct iovec){ pieces[i].out, pieces[i].size };
		there[i] = (struct iovec){ (void *)pieces[i].address, pieces[i].size };
	}
	for (ssize_t left = process_vm_readv(memory->tid, here, count, there, count, 0);
	     done < count && left > 0 && (size_t)left >= pieces[done].size; done++) {
		left -= (ssize_t)pieces[done].size;
		pieces[done].read = true;
	}
	return done;
}

void memory_read_pieces(struct memory *memory, struct memory_piece *pieces, size_t count)
{
	for (size_t at = 0, done; at < count; at += MAX(done, 1)) {
		struct memory_piece *next = &pieces[at];

		done = memory->read == read_process ? read_leading(memory, next, count - at) : 0;
		if (!done)
			next->read = memory_read_now(memory, next->address, next->out, next->size);
	}
}

void memory_forget(struct memory *memory)
{
	/* The next round is likely to need as many pages as this one did. */
	while (memory->pages.count > memory->used)
		free(memory->pages.at[--memory->pages.count]);
	hash_free(&memory->by_number, NULL);
	memory->latest = NULL;
	memory->used = 0;
}

static const struct page *fetch_page(struct memory *memory, uint64_t number)
{
	if (memory->used == MOST_PAGES)
		memory_forget(memory);
	if (memory->used == memory->pages.count)
		vec_push(&memory->pages, xmalloc(sizeof(struct page)));

	struct page *page = memory->pages.at[memory->used++];

	page->number = number;
	page->readable = memory_read_now(memory, number * PAGE, page->bytes, PAGE);
	hash_put(&memory->by_number, number, page);
	return page;
}

/* What is kept from `address` to the end of its page, or NULL. */
static const uint8_t *bytes_at(struct memory *memory, uint64_t address)
{
	uint64_t number = address / PAGE;
	const struct page *page = memory->latest;

	if (!page || page->number != number)
		page = hash_get(&memory->by_number, number);
	if (!page)
		page = fetch_page(memory, number);
	memory->latest = page;
	return page->readable ? page->bytes + address % PAGE : NULL;
}

bool memory_read(struct memory *memory, uint64_t address, void *out, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		const uint8_t *bytes = bytes_at(memory, address + done);

		if (!bytes)
			return false;
		part = MIN(size - done, PAGE - (address + done) % PAGE);
		memcpy((uint8_t *)out + done, bytes, part);
	}
	return true;
}

uint64_t memory_u64(struct memory *memory, uint64_t address)
{
	uint64_t value;

	return memory_read(memory, address, &value, sizeof(value)) ? value : 0;
}

uint32_t memory_u32(struct memory *memory, uint64_t address)
{
	uint32_t value;

	return memory_read(memory, address, &value, sizeof(value)) ? value : 0;
}

bool memory_string(struct memory *memory, uint64_t address, char *out, size_t size)
{
	size_t done = 0;

	if (!size)
		return false;
	for (size_t part; done < size - 1; done += part) {
		const uint8_t *bytes = bytes_at(memory, address + done);

		if (!bytes) {
			out[0] = '\0';
			return false;
		}
		part = MIN(size - 1 - done, PAGE - (address + done) % PAGE);
		if (memccpy(out + done, bytes, '\0', part))
			return true;
	}
	out[done] = '\0';
	return true;
}
