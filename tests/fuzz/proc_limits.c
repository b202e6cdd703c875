/* The text of /proc that limits are read from: mountinfo, cgroup, status and maps. */
#include "proc/census.h"
#include "proc/cgroup.h"
#include "proc/limits.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup((const char *)data, size), *line = xstrdup(text);
	FILE *maps = fmemopen((void *)data, size, "r");

	if (maps) {
		limits_parse_stacks(maps, &(struct stack_survey){ 0 });
		fclose(maps);
	}
	census_parse_status(text, &(struct census_status){ 0 });
	cgroup_title(text);
	cgroup_parse_mount(line, &(struct cgroup_mount){ 0 });
	cgroup_parse_place(text);
	free(text);
	free(line);
	return 0;
}
