#include "cli/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "util/macros.h"

enum {
	LONGEST = 40,
};

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Letters added, dropped, changed or swapped with the next. */
static size_t edits(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[LONGEST + 1][LONGEST + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					 cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[a_length][b_length];
}

void spelling_offer(struct spelling *spelling, const char *right)
{
	size_t typed_length = strnlen(spelling->typed, LONGEST), length = strnlen(right, LONGEST);
	size_t distance = edits(spelling->typed, typed_length, right, length);
	bool part = MIN(typed_length, length) >= 4 &&
		    (strcasestr(right, spelling->typed) || strcasestr(spelling->typed, right));

	if (!part && distance > (MAX(typed_length, length) + 1) / 3)
		return;
	if (!spelling->nearest || distance < spelling->distance) {
		spelling->nearest = right;
		spelling->distance = distance;
	}
}
