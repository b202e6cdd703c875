/* A /tmp/perf-PID.map that arrives in two parts, as one does while it grows. */
#include <string.h>

#include "stack/perfmap.h"
#include "util/macros.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_map *map = perf_map_open(0);
	const char *text = (const char *)data;
	uint64_t address = 0;
	size_t taken = perf_map_add(map, text, size / 2);

	memcpy(&address, data, MIN(size, sizeof(address)));
	perf_map_find(map, 1, address);
	perf_map_add(map, text + taken, size - taken);
	for (address = 0x40; address < 0x400; address += 0x40) {
		perf_map_find(map, 2, address);
		perf_map_find(map, 2, UINT64_C(0x7f3a10000000) + address);
	}
	perf_map_close(map);
	return 0;
}
