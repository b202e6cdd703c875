/* The text of /proc: mountinfo, cgroup, status, stat, fdinfo, maps, socket tables and kallsyms. */
#include <string.h>

#include "object/symbols.h"
#include "probe/proc_thread.h"
#include "probe/procfs.h"
#include "proc/cgroup.h"
#include "proc/descriptor.h"
#include "proc/limit_users.h"
#include "proc/limits.h"
#include "proc/maps.h"
#include "proc/sockets.h"
#include "proc/tasks.h"
#include "proc/unit.h"

static void parse_stream(FILE *stream)
{
	struct symbols *symbols = symbols_open_kernel(stream);
	uint64_t start;

	symbols_find(symbols, -1, UINT64_C(0xffffffff81000100), &start);
	symbols_close(symbols);
	rewind(stream);
	limits_parse_stacks(stream, &(struct stack_survey){ 0 });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup((const char *)data, size), *copy = xstrdup(text);
	size_t bytes = strlen(text) + 1;
	FILE *stream = fmemopen((void *)data, size, "r");

	if (stream) {
		parse_stream(stream);
		fclose(stream);
	}
	procfs_parse_stat(text, &(struct procfs_stat){ 0 });
	proc_thread_parse_status(text, &(struct abi_thread){ 0 });
	proc_thread_parse_syscall(text, &(struct raw_sample){ 0 });
	limit_users_parse_status(text, &(struct limit_user){ 0 });
	tasks_parse_ids(text, &(struct task_ids){ 0 });
	unit_title(text);

	/* These change their text. */
	maps_parse_line(memcpy(copy, text, bytes), &(struct mapping){ 0 });
	sockets_parse_line(SOCKET_TCP, memcpy(copy, text, bytes), &(struct socket){ 0 });
	sockets_parse_line(SOCKET_UNIX, memcpy(copy, text, bytes), &(struct socket){ 0 });
	descriptor_parse_info(memcpy(copy, text, bytes), &(struct descriptor_info){ 0 });
	cgroup_parse_mount(memcpy(copy, text, bytes), &(struct cgroup_mount){ 0 });
	cgroup_parse_place(memcpy(copy, text, bytes));
	free(text);
	free(copy);
	return 0;
}
