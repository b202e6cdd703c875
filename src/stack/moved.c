#include "stack/moved.h"

#include <unistd.h>

#include "util/text.h"

enum {
	HUGE_PAGE = 2 << 20,
};

/* Anonymous memory; or, with reserved huge pages, a file that has no name any more. */
static bool may_be_copy(const struct mapping *mapping)
{
	if (!mapping->executable)
		return false;
	if (mapping->inode)
		return mapping->deleted && !(mapping->start % HUGE_PAGE) &&
		       !(mapping->end % HUGE_PAGE);
	return !mapping->path[0] || text_starts_with(mapping->path, "[anon:");
}

/* Programs also map parts of their files a second time, as V8 does beside its compiled code. */
static bool is_loaded_at(const mapping_vec *maps, const struct mapped *mapped, uint64_t bias)
{
	const struct layout *layout = &mapped->binary->layout;
	const struct segment *last = &layout->segments[layout->count - 1];
	const struct mapping *data = maps_find(maps, bias + last->address);

	return data && data->inode == mapped->mapping->inode &&
	       data->offset + (bias + last->address - data->start) == last->offset;
}

/* Whether `copy` lies where the file of its neighbour has code. If so, becomes a part of that. */
static bool adopt(struct mapped mapped, const mapping_vec *maps, struct mapping *copy)
{
	const struct mapping *neighbour = mapped.mapping;
	const struct segment *code = NULL;
	uint64_t address;

	if (!neighbour->inode || neighbour->inode == copy->inode || neighbour->moved ||
	    binary_acquire(&mapped) != BINARY_FOUND)
		return false;

	const struct layout *layout = &mapped.binary->layout;

	if (layout_address(layout, neighbour->offset, neighbour->executable, &address) &&
	    is_loaded_at(maps, &mapped, neighbour->start - address)) {
		address += copy->start - neighbour->start;
		/* A segment may start within a page. */
		code = layout_segment(layout, address + getpagesize() - 1)
			       ?: layout_segment(layout, address);
	}

	bool adopted = code && code->executable;

	if (adopted) {
		copy->offset = address - code->address + code->offset;
		copy->device = neighbour->device;
		copy->inode = neighbour->inode;
		copy->path = neighbour->path;
		copy->deleted = neighbour->deleted;
		copy->moved = true;
	}
	binary_release(mapped.binary);
	return adopted;
}

void moved_restore(struct binaries *cache, pid_t pid, mapping_vec *maps)
{
	/* A file's data follows its code, so the last mapping is no such copy. */
	for (size_t i = 0; i + 1 < maps->count; i++) {
		struct mapping *copy = &maps->at[i];
		struct mapped before = { cache, .pid = pid, .mapping = i ? copy - 1 : NULL };
		struct mapped after = { cache, .pid = pid, .mapping = copy + 1 };

		if (!may_be_copy(copy) ||
		    (i && copy->start - copy[-1].end < HUGE_PAGE && adopt(before, maps, copy)))
			continue;
		/* A mapping from the start of a file has none of that file before it. */
		if (copy[1].offset && copy[1].start - copy->end <= HUGE_PAGE)
			adopt(after, maps, copy);
	}
}
