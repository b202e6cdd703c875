#include "stack/interp.h"

#include <string.h>
#include <sys/syscall.h>

#include "util/intern.h"
#include "util/text.h"

void interp_naming_begin(struct interp_rounds *rounds, const struct raw_sample *sample)
{
	/* A late sample is newer than what was checked for the others. */
	rounds->round += sample->late;
	rounds->replaced_before_sample = rounds->replaced;
}

bool interp_naming_holds(const struct interp_rounds *rounds, const struct raw_sample *sample)
{
	/* A running thread may have left the old code, and made the new, since the sample. */
	return sample->kind != RAW_RUNNING || rounds->replaced == rounds->replaced_before_sample;
}

const struct mapping *interp_find_file(struct target *target, const char *word, const char *symbol)
{
	const struct mapping *program = target_program(target);

	vec_each(mapping, target_maps(target)) {
		if (mapping->executable && mapping->inode &&
		    (mapping == program || target_has_opened(target, mapping) ||
		     strstr(text_basename(mapping->path), word)) &&
		    target_symbol(target, mapping, symbol, NULL))
			return mapping;
	}
	return NULL;
}

const char *interp_parked_name(char *name)
{
	text_fold_digits(name);
	return intern(name);
}

size_t interp_innermost(const struct location *const *at, size_t depth, enum frame_kind kind,
			const struct frame **frames, size_t most)
{
	size_t count = 0;

	for (size_t i = 0; i < depth && count < most; i++) {
		const struct frame_list *list = at[i]->frames;

		if (list->at[0].kind == kind)
			frames[count++] = &list->at[0];
	}
	return count;
}

uint64_t interp_futex(const struct abi_registers *registers)
{
	return registers->syscall == SYS_futex ? registers->arguments[0] : 0;
}

void interp_rename_wait(struct wait_reading *reading, enum wait_kind kind, const char *object,
			uint64_t id, bool endless)
{
	*reading = (struct wait_reading){
		.wait = { .kind = kind, .call = reading->wait.call, .id = id, .endless = endless },
	};
	text_copy(reading->object, sizeof(reading->object), object);
}
