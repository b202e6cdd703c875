/* The text that names come from: maps, socket tables, perf maps, kallsyms and mangled symbols. */
#include <string.h>

#include "object/demangle.h"
#include "object/symbols.h"
#include "proc/maps.h"
#include "proc/sockets.h"
#include "stack/perfmap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void as_perf_map(const char *text)
{
	struct perf_map *map = perf_map_open(0);

	perf_map_add(map, text, strlen(text));
	perf_map_find(map, 0, strtoull(text, NULL, 16));
	perf_map_close(map);
}

static void as_kallsyms(char *text)
{
	FILE *file = fmemopen(text, strlen(text), "r");
	struct symbols *symbols = symbols_open_kernel(file);
	uint64_t start;

	symbols_find(symbols, -1, strtoull(text, NULL, 16), &start);
	symbols_close(symbols);
	if (file)
		fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	char *text = xstrndup((const char *)data + 1, size - 1);
	struct mapping mapping;
	struct socket_row row;

	switch (data[0] % 6) {
	case 0:
		maps_parse_line(text, &mapping);
		break;
	case 1:
	case 2:
		sockets_parse_line(data[0] % 2 ? "tcp" : "unix", text, &row);
		break;
	case 3:
		as_perf_map(text);
		break;
	case 4:
		as_kallsyms(text);
		break;
	default:
		demangle(text);
	}
	free(text);
	return 0;
}
