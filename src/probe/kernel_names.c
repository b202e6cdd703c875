#include "probe/kernel_names.h"

#include <string.h>

#include "probe/loader.h"
#include "util/alloc.h"
#include "util/intern.h"
#include "util/text.h"

#include <names.skel.h>

struct kernel_names {
	struct names_bpf *bpf;
};

struct kernel_names *kernel_names_open(void)
{
	struct names_bpf *bpf = names_bpf__open_and_load();

	if (!bpf)
		return NULL;

	struct kernel_names *names = xcalloc(1, sizeof(*names));

	names->bpf = bpf;
	return names;
}

void kernel_names_close(struct kernel_names *names)
{
	if (names)
		names_bpf__destroy(names->bpf);
	free(names);
}

const char *kernel_names_find(struct kernel_names *names, uint64_t address)
{
	const char *text = names->bpf->bss->name;

	/* The text is "name", "name [module]", or else the address, which must not get out. */
	if (loader_run(names->bpf->progs.name_address, &address, 1, -1) <= 0 ||
	    text_starts_with(text, "0x"))
		return NULL;
	return intern_n(text, strcspn(text, " "));
}
