#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "format/bounds.h"
#include "format/pprof.h"
#include "format/pprof_extras.h"
#include "format/pprof_split.h"
#include "format/pprof_words.h"
#include "model/note.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"
#include "util/units.h"

enum {
	MOST_TYPES_LISTED = 16,
};

/* A bad index fails the input and gives a harmless value, so only loops need to check for it. */
struct reader {
	struct input *input;
	struct profile *profile;
	struct pprof_split split;
	const Pprof__Profile *tables;
	uint64_t version; /* 0 for another tool's file */
	enum sample_state usual_state;
	const char *wanted_value;
	size_t value; /* the index of the one that is read */
	run_vec runs;
	size_t runs_handled;
	bool untimed; /* the runs of some sample do not account for its count */

	const char **strings;			    /* interned when first used */
	const char *label_keys[PPROF_LABEL_COUNT];  /* interned */
	struct hash mappings, functions, locations; /* by id */
	VEC(const struct location *) numbered; /* the first locations, while ids run 1, 2, 3... */
	VEC(struct frame) frames;
	VEC(const struct location *) stack;
};

/* NULL for the empty string. */
static const char *string_at(struct reader *reader, int64_t index)
{
	if ((uint64_t)index >= reader->tables->n_strings) {
		pprof_fail_damaged(reader->input);
		return NULL;
	}

	const ProtobufCBinaryData *bytes = &reader->tables->strings[index];

	if (!reader->strings[index] && bytes->len && bytes->data[0])
		reader->strings[index] =
			intern_n((const char *)bytes->data, MIN(bytes->len, BOUND_NAME));
	return reader->strings[index];
}

static bool string_is(struct reader *reader, int64_t index, const char *text)
{
	const char *found = string_at(reader, index);

	return found && !strcmp(found, text);
}

static void add_note(struct reader *reader, const char *note)
{
	if (reader->profile->notes.count < BOUND_NOTES)
		profile_note(reader->profile, note);
}

/* What follows "KEY=", or NULL. */
static const char *value_of(const char *comment, const char *key)
{
	size_t length = strlen(key);

	return !strncmp(comment, key, length) && comment[length] == '=' ? comment + length + 1
									: NULL;
}

/* Keys that it does not know may be those of a later release. */
static void read_own_comment(struct reader *reader, const char *comment)
{
	struct profile *profile = reader->profile;
	const char *value;

	if ((value = value_of(comment, "format")))
		reader->version = strtoull(value, NULL, 10);
	if ((value = value_of(comment, "host")))
		profile->host = intern(value);
	if ((value = value_of(comment, "command")))
		profile->command = intern(value);
	if ((value = value_of(comment, "forgotten")))
		profile->forgotten = MIN(strtoull(value, NULL, 10), UINT32_MAX);
	if ((value = value_of(comment, "decimals")))
		profile->decimals = MIN(strtoull(value, NULL, 10), BOUND_DECIMALS);
	if ((value = value_of(comment, "finding")))
		pprof_decode_finding(value, profile);
	if ((value = value_of(comment, "stripped")))
		profile_note_stripped(profile, intern(value));
	if ((value = value_of(comment, "note")))
		add_note(reader, value);
	for (size_t i = 0; i < ARRAY_SIZE(pprof_figures); i++)
		if ((value = value_of(comment, pprof_figures[i].key)))
			*(uint64_t *)((char *)profile + pprof_figures[i].offset) =
				strtoull(value, NULL, 10);
}

static const char *type_at(struct reader *reader, size_t index)
{
	return string_at(reader, reader->tables->sample_types[index]->type_string) ?: "-";
}

/* The caller frees it. */
static char *list_types(struct reader *reader)
{
	char *list = xstrdup(type_at(reader, 0));

	for (size_t i = 1; i < MIN(reader->tables->n_sample_types, MOST_TYPES_LISTED); i++) {
		char *longer = xasprintf("%s, %s", list, type_at(reader, i));

		free(list);
		list = longer;
	}
	return list;
}

/* Where the file names no default, pprof takes its last value; but counts of samples read best. */
static void choose_value(struct reader *reader)
{
	size_t count = reader->tables->n_sample_types;
	const char *name =
		reader->wanted_value ?: string_at(reader, reader->tables->default_type_string);

	for (reader->value = 0; reader->value < count; reader->value++)
		if (!strcasecmp(type_at(reader, reader->value), name ?: "samples"))
			return;
	reader->value = count - 1;
	if (!reader->wanted_value)
		return;

	char *list = list_types(reader);

	input_fail(reader->input, _("it has no value '%s'; --value takes one of: %s"), name, list);
	free(list);
}

static void read_types(struct reader *reader)
{
	const Pprof__ValueType *period = reader->tables->period_type;
	struct profile *profile = reader->profile;

	choose_value(reader);
	reader->usual_state = period && string_is(reader, period->type_string, "cpu")
				      ? SAMPLE_RUNNING
				      : SAMPLE_UNKNOWN;
	if (!strcmp(type_at(reader, reader->value), "samples")) {
		if (period && string_is(reader, period->unit_string, "nanoseconds"))
			profile->interval_ns = MAX(reader->tables->period, 0);
		return;
	}
	profile->value = intern(type_at(reader, reader->value));
	profile->unit = string_at(reader, reader->tables->sample_types[reader->value]->unit_string);
	if (reader->tables->n_sample_types > 1) {
		char *list = list_types(reader);

		add_note(reader, note_make(N_("The counts are %s (%s). --value takes one of: %s."),
					   profile->value, profile->unit ?: "-", list));
		free(list);
	} else {
		add_note(reader, note_make(N_("The counts are %s (%s)."), profile->value,
					   profile->unit ?: "-"));
	}
}

static bool read_description(struct reader *reader)
{
	const Pprof__Profile *tables = pprof_split_tables(&reader->split, reader->input);

	if (!tables)
		return false;
	if (!tables->n_sample_types)
		return input_fail_foreign(reader->input);
	reader->tables = tables;
	reader->strings = xcalloc(tables->n_strings + 1, sizeof(*reader->strings));
	reader->profile->collected_ns = MAX(tables->time_ns, 0);
	reader->profile->duration_ns = MAX(tables->duration_ns, 0);
	read_types(reader);
	for (size_t i = 0; i < tables->n_comment_strings; i++) {
		const char *comment = string_at(reader, tables->comment_strings[i]);

		if (comment && text_starts_with(comment, PPROF_PREFIX))
			read_own_comment(reader, comment + strlen(PPROF_PREFIX));
		else if (comment)
			add_note(reader, comment);
	}
	if (reader->version > PPROF_VERSION)
		return input_fail(reader->input,
				  _("it is in format version %llu, and this threadtop reads up to "
				    "%d; use a newer one"),
				  (unsigned long long)reader->version, PPROF_VERSION);
	return !input_has_failed(reader->input);
}

static enum frame_kind kind_of(struct reader *reader, const Pprof__Function *function)
{
	const char *name = reader->version ? string_at(reader, function->system_name_string) : NULL;

	for (size_t kind = 0; name && kind < ARRAY_SIZE(pprof_kinds); kind++)
		if (pprof_kinds[kind] && text_starts_with(name, pprof_kinds[kind]))
			return kind;
	return FRAME_NATIVE;
}

static const char *name_by_address(const Pprof__Location *location, const Pprof__Mapping *mapping,
				   const char *module)
{
	char name[NAME_MAX + 32];

	if (module)
		snprintf(name, sizeof(name), "%.*s+0x%" PRIx64, NAME_MAX, text_basename(module),
			 location->address - mapping->start + mapping->file_offset);
	else
		snprintf(name, sizeof(name), "0x%" PRIx64, location->address);
	return intern(name);
}

static struct frame read_line(struct reader *reader, const Pprof__Line *line)
{
	const Pprof__Function *function = hash_get(&reader->functions, line->function_id);
	struct frame frame = { .line = (uint64_t)line->number <= UINT32_MAX ? line->number : 0 };

	if (!function) {
		if (line->function_id)
			pprof_fail_damaged(reader->input);
		return frame;
	}
	frame.name = string_at(reader, function->name_string);
	if (!frame.name)
		frame.name = string_at(reader, function->system_name_string);
	frame.file = string_at(reader, function->file_string);
	frame.kind = kind_of(reader, function);
	return frame;
}

static const struct location *read_location(struct reader *reader, const Pprof__Location *message)
{
	const Pprof__Mapping *mapping = hash_get(&reader->mappings, message->mapping_id);
	const char *module = mapping ? string_at(reader, mapping->path_string) : NULL;

	reader->frames.count = 0;
	for (size_t i = 0; i < message->n_lines; i++)
		vec_push(&reader->frames, read_line(reader, message->lines[i]));
	if (!message->n_lines)
		vec_push(&reader->frames, (struct frame){ 0 });
	vec_each(frame, &reader->frames) {
		frame->module = module;
		if (!frame->name)
			frame->name = name_by_address(message, mapping, module);
	}
	return location_of(message->address, reader->frames.at, reader->frames.count);
}

static void index_tables(struct reader *reader)
{
	const Pprof__Profile *tables = reader->tables;

	for (size_t i = 0; i < PPROF_LABEL_COUNT; i++)
		reader->label_keys[i] = intern(pprof_labels[i]);
	for (size_t i = 0; i < tables->n_mappings; i++)
		hash_put(&reader->mappings, tables->mappings[i]->id, tables->mappings[i]);
	for (size_t i = 0; i < tables->n_functions; i++)
		hash_put(&reader->functions, tables->functions[i]->id, tables->functions[i]);
	for (size_t i = 0; i < tables->n_locations && !input_has_failed(reader->input); i++) {
		const struct location *location = read_location(reader, tables->locations[i]);

		if (tables->locations[i]->id == reader->numbered.count + 1)
			vec_push(&reader->numbered, location);
		else
			hash_put(&reader->locations, tables->locations[i]->id, (void *)location);
	}
}

static const struct location *location_at(const struct reader *reader, uint64_t id)
{
	return id - 1 < reader->numbered.count ? reader->numbered.at[id - 1]
					       : hash_get(&reader->locations, id);
}

static enum sample_state state_named(const char *name)
{
	enum sample_state state = 0;

	while (state < SAMPLE_UNKNOWN && (!name || strcmp(name, pprof_states[state]) != 0))
		state++;
	return state;
}

static void read_label(struct reader *reader, const Pprof__Label *label,
		       struct sample_labels *labels)
{
	const char *key = string_at(reader, label->key_string);
	const char *text = string_at(reader, label->text_string);
	pid_t id = (uint64_t)label->number <= INT32_MAX ? label->number : 0;
	const char *const *keys = reader->label_keys;

	if (key == keys[PPROF_LABEL_HOST])
		labels->host = text;
	else if (key == keys[PPROF_LABEL_PROCESS])
		labels->process = text;
	else if (key == keys[PPROF_LABEL_PID])
		labels->pid = id;
	else if (key == keys[PPROF_LABEL_THREAD])
		labels->thread = text;
	else if (key == keys[PPROF_LABEL_TID])
		labels->tid = id;
	else if (!reader->version) /* another tool may mean anything by the rest */
		return;
	else if (key == keys[PPROF_LABEL_STATE])
		labels->state = state_named(text);
	else if (key == keys[PPROF_LABEL_WAIT])
		labels->wait = text;
	else if (key == keys[PPROF_LABEL_CATEGORY] && text)
		labels->category = category_parse(text);
	else if (key == keys[PPROF_LABEL_ACTIVITY] && text)
		labels->activity = activity_parse(text);
	else if (key == keys[PPROF_LABEL_WAIT_KIND] && text)
		labels->wait_kind = wait_kind_parse(text);
	else if (key == keys[PPROF_LABEL_PEER])
		labels->peer = text;
}

static bool read_runs(struct reader *reader, const Pprof__Sample *message, struct sample *sample)
{
	struct profile *profile = reader->profile;
	uint64_t count = message->values[reader->value];

	if (!reader->version || !profile->interval_ns)
		return true;
	if (!pprof_decode_runs(message->runs, message->n_runs, count, &reader->runs))
		return pprof_fail_damaged(reader->input);
	/* Runs that a repeated sample has already are handled again in merging. */
	reader->runs_handled += reader->runs.count + sample->runs.count;
	if (reader->runs_handled > BOUND_RUNS)
		return input_fail(reader->input, _("it is too large: the limit on its runs is %s"),
				  units_grouped(BOUND_RUNS).text);
	runs_add(&sample->runs, reader->runs.at, reader->runs.count);
	profile->has_time |= reader->runs.count > 0;
	reader->untimed |= !profile->forgotten && runs_count(&reader->runs, PERIOD_ALL) != count;
	return true;
}

static bool read_sample(struct reader *reader, const Pprof__Sample *sample)
{
	struct sample_labels labels = { .state = reader->usual_state };
	size_t frames = 0;

	if (sample->n_values != reader->tables->n_sample_types)
		return pprof_fail_damaged(reader->input);
	if (sample->values[reader->value] < 0)
		return input_fail(reader->input,
				  _("it has negative counts, as a difference of profiles does; "
				    "give the two profiles to --diff instead"));
	vec_reserve(&reader->stack, sample->n_location_ids);
	for (size_t i = 0; i < sample->n_location_ids; i++) {
		reader->stack.at[i] = location_at(reader, sample->location_ids[i]);
		if (!reader->stack.at[i])
			return pprof_fail_damaged(reader->input);
		frames += reader->stack.at[i]->frames->count;
	}
	for (size_t i = 0; i < sample->n_labels; i++)
		read_label(reader, sample->labels[i], &labels);

	uint64_t count = sample->values[reader->value];

	return input_count_stack(reader->input, frames, count) &&
	       read_runs(reader, sample,
			 profile_add(reader->profile, &labels, reader->stack.at,
				     sample->n_location_ids, count));
}

static void read_samples(struct reader *reader)
{
	const Pprof__Sample *sample;

	/* The comments' word for these is replaced by what the samples add up to. */
	reader->profile->total = reader->profile->cut = 0;
	index_tables(reader);
	while (!input_has_failed(reader->input) &&
	       (sample = pprof_split_next_sample(&reader->split, reader->input)))
		read_sample(reader, sample);
	if (reader->profile->has_time && !reader->untimed)
		return;
	reader->profile->has_time = false;
	reader->profile->forgotten = 0;
	vec_each(each, &reader->profile->samples)
		vec_free(&(*each)->runs);
}

/* Whether the start of the file is one of ours, whose description comes first. */
static bool starts_as_ours(struct reader *reader)
{
	static const char mark[] = PPROF_PREFIX "samples=";

	return pprof_split_read(&reader->split, reader->input, MIB(1)) &&
	       reader->split.tables.count &&
	       memmem(reader->split.tables.at, MIN(reader->split.tables.count, 256), mark,
		      strlen(mark));
}

bool pprof_read(struct input *input, struct profile *profile, const char *value, bool summary_only)
{
	struct reader reader = { .input = input, .profile = profile, .wanted_value = value };

	if (summary_only && starts_as_ours(&reader))
		read_description(&reader);
	else if (pprof_split_read(&reader.split, input, SIZE_MAX) && read_description(&reader))
		read_samples(&reader);

	pprof_split_free(&reader.split);
	free(reader.strings);
	hash_free(&reader.mappings, NULL);
	hash_free(&reader.functions, NULL);
	hash_free(&reader.locations, NULL);
	vec_free(&reader.numbered);
	vec_free(&reader.runs);
	vec_free(&reader.frames);
	vec_free(&reader.stack);
	return !input_has_failed(input);
}
