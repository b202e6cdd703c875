#include "object/spans.h"

enum {
	MOST_SPANS = 1 << 23,
	MOST_NESTED = 16,
};

void spans_add(span_vec *spans, uint64_t start, uint64_t size, uint32_t value)
{
	/* Linkers leave what they discarded at address 0. */
	if (start && size <= UINT32_MAX && spans->count < MOST_SPANS)
		vec_push(spans, (struct span){ start, size, value });
}

static int compare(const void *first, const void *second)
{
	const struct span *a = first, *b = second;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	return (a->value > b->value) - (a->value < b->value);
}

void spans_sort(span_vec *spans)
{
	if (spans->count)
		qsort(spans->at, spans->count, sizeof(*spans->at), compare);
}

const struct span *spans_find(const span_vec *spans, uint64_t address)
{
	size_t low = 0, high = spans->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (spans->at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t back = 1; back <= MIN(low, MOST_NESTED); back++) {
		const struct span *span = &spans->at[low - back];

		if (address - span->start < MAX(span->size, 1))
			return span;
	}
	return NULL;
}
