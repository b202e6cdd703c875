#include "probe/perf_ring.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/macros.h"

int perf_open(struct perf_event_attr event, pid_t tid, int cpu)
{
	event.type = PERF_TYPE_SOFTWARE;
	event.size = PERF_ATTR_SIZE_VER5;
	return (int)syscall(SYS_perf_event_open, &event, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool perf_ring_map(struct perf_ring *ring, int fd, size_t size)
{
	if (fd < 0)
		return false;

	void *page = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED) {
		int cause = errno;

		close(fd);
		errno = cause;
		return false;
	}
	*ring = (struct perf_ring){ fd, page, size };
	return true;
}

void perf_ring_close(struct perf_ring *ring)
{
	munmap(ring->page, getpagesize() + ring->size);
	close(ring->fd);
}

/* A record may run over the ring's end. */
static void copy_out(const struct perf_ring *ring, uint64_t position, void *out, size_t size)
{
	const uint8_t *records = (const uint8_t *)ring->page + getpagesize();
	size_t offset = position & (ring->size - 1), first = MIN(size, ring->size - offset);

	memcpy(out, records + offset, first);
	memcpy((uint8_t *)out + first, records, size - first);
}

bool perf_ring_take(struct perf_ring *ring, void *out, size_t room)
{
	uint64_t tail = ring->page->data_tail;
	struct perf_event_header header;

	if (__atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) == tail)
		return false;
	copy_out(ring, tail, &header, sizeof(header));
	copy_out(ring, tail, out, MIN(header.size, room));
	__atomic_store_n(&ring->page->data_tail, tail + header.size, __ATOMIC_RELEASE);
	return true;
}
