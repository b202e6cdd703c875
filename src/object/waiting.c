#include "object/waiting.h"

#include <string.h>

#include "object/image.h"
#include "util/text.h"

/* Without leading underscores. */
static const struct {
	const char *prefix;
	enum wait_kind kind;
} known[] = {
	{ "pthread_mutex_", WAIT_MUTEX },    { "pthread_rwlock_", WAIT_RWLOCK },
	{ "pthread_cond_", WAIT_CONDITION }, { "pthread_barrier_wait", WAIT_CONDITION },
	{ "pthread_join", WAIT_JOIN },	     { "pthread_timedjoin", WAIT_JOIN },
	{ "pthread_clockjoin", WAIT_JOIN },  { "sem_wait", WAIT_SEMAPHORE },
	{ "sem_timedwait", WAIT_SEMAPHORE }, { "sem_clockwait", WAIT_SEMAPHORE },
	{ "new_sem_wait", WAIT_SEMAPHORE },
};

static enum wait_kind kind_of(const char *name)
{
	name += strspn(name, "_");
	if (!strcmp(name, "syscall"))
		return WAIT_FUTEX;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (text_starts_with(name, known[i].prefix))
			return known[i].kind;
	return WAIT_NONE;
}

static void add_symbols(struct waiting_functions *functions, struct symbol_table table)
{
	for (const Elf64_Sym *symbol = table.at; symbol && symbol < table.at + table.count;
	     symbol++) {
		if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF)
			continue;

		enum wait_kind kind = kind_of(image_symbol_name(&table, symbol));

		if (kind != WAIT_NONE)
			spans_add(&functions->spans, symbol->st_value, symbol->st_size, kind);
	}
}

struct waiting_functions *waiting_read(int fd)
{
	struct waiting_functions *functions = xcalloc(1, sizeof(*functions));
	Elf *elf = image_open(fd);

	if (!elf)
		return functions;
	if (image_is_musl(elf))
		functions->flavour = LIBC_FLAVOUR_MUSL;
	else if (image_section(elf, ".note.ABI-tag", NULL))
		functions->flavour = LIBC_FLAVOUR_GLIBC;
	if (functions->flavour) {
		add_symbols(functions, image_symbols(elf, SHT_DYNSYM));
		add_symbols(functions, image_symbols(elf, SHT_SYMTAB));
		spans_sort(&functions->spans);
	}
	elf_end(elf);
	return functions;
}

void waiting_free(struct waiting_functions *functions)
{
	if (functions)
		vec_free(&functions->spans);
	free(functions);
}

enum wait_kind waiting_find(const struct waiting_functions *functions, uint64_t address)
{
	const struct span *span = spans_find(&functions->spans, address);

	return span ? (enum wait_kind)span->value : WAIT_NONE;
}
