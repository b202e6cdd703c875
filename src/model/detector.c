#include "model/detector.h"

struct detectors {
	uint64_t runs;
};

struct detectors *detectors_new(void)
{
	return xcalloc(1, sizeof(struct detectors));
}

void detectors_free(struct detectors *detectors)
{
	free(detectors);
}

bool detectors_run(struct detectors *detectors, UNUSED struct table *table)
{
	detectors->runs++;
	return false;
}
