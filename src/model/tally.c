#include "model/tally.h"

#include "util/macros.h"

void tally_add(struct tally *sum, const struct tally *more)
{
	for (int i = 0; i < TALLY_FIELDS; i++)
		sum->fields[i] += more->fields[i];
}

void tally_subtract(struct tally *sum, const struct tally *less)
{
	for (int i = 0; i < TALLY_FIELDS; i++)
		sum->fields[i] -= MIN(sum->fields[i], less->fields[i]);
}

bool tally_is_empty(const struct tally *tally)
{
	for (int i = 0; i < TALLY_FIELDS; i++)
		if (tally->fields[i])
			return false;
	return true;
}
