/*
 * Protocol buffers that are joined end to end read as one. So the file is written as many small
 * Profile messages, each string and location just before its first use, and is never in memory.
 */
#define ZLIB_CONST

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "format/pprof.h"
#include "format/pprof.pb-c.h"
#include "format/pprof_extras.h"
#include "format/pprof_words.h"
#include "model/numbering.h"
#include "model/secrets.h"
#include "model/selection.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	CHUNK = 64 * 1024,
	GZIP_WINDOW = MAX_WBITS + 16,
	MEMORY_LEVEL = 8,
};

struct writer {
	FILE *out;
	z_stream zlib;
	VEC(uint8_t) packed;
	struct category_rules *rules;
	struct idle_rules *idle_rules;
	uint64_t interval_ns;
	bool with_time;
	number_vec runs;
	struct hash strings, mappings, functions, locations; /* the numbers given so far */
	int64_t label_keys[PPROF_LABEL_COUNT];
	VEC(uint64_t) stack;
};

static void compress_packed(struct writer *writer, int flush)
{
	uint8_t chunk[CHUNK / 4];

	writer->zlib.next_in = writer->packed.at;
	writer->zlib.avail_in = writer->packed.count;
	do {
		writer->zlib.next_out = chunk;
		writer->zlib.avail_out = sizeof(chunk);
		deflate(&writer->zlib, flush);
		fwrite(chunk, 1, sizeof(chunk) - writer->zlib.avail_out, writer->out);
	} while (!writer->zlib.avail_out);
	writer->packed.count = 0;
}

static void emit(struct writer *writer, const Pprof__Profile *part)
{
	vec_reserve(&writer->packed, writer->packed.count + pprof__profile__get_packed_size(part));
	writer->packed.count +=
		pprof__profile__pack(part, writer->packed.at + writer->packed.count);
	if (writer->packed.count >= CHUNK)
		compress_packed(writer, Z_NO_FLUSH);
}

#define EMIT_ONE(writer, field, item)                                                              \
	do {                                                                                       \
		Pprof__Profile part_ = PPROF__PROFILE__INIT;                                       \
		typeof(*part_.field) item_ = (item);                                               \
		part_.n_##field = 1;                                                               \
		part_.field = &item_;                                                              \
		emit(writer, &part_);                                                              \
	} while (0)

/* Sets `number`, which counts from 0, and tells whether the key is new. */
static bool meet(struct hash *table, uint64_t key, uint64_t *number)
{
	size_t known = table->count;

	*number = numbering_of(table, key);
	return table->count > known;
}

/* Strings are known by their addresses, so `text` must be interned or a literal. */
static int64_t string_index(struct writer *writer, const char *text)
{
	uint64_t index;

	if (meet(&writer->strings, text && *text ? (uintptr_t)text : 0, &index)) {
		char *copy = xstrdup(text ? text : "");

		text_make_utf8(copy);
		EMIT_ONE(writer, strings, ((ProtobufCBinaryData){ strlen(copy), (uint8_t *)copy }));
		free(copy);
	}
	return index;
}

static int64_t string_index_taking(struct writer *writer, char *text)
{
	int64_t index = string_index(writer, intern(text));

	free(text);
	return index;
}

/* Addresses are those of the ELF file, so every mapping starts at 0. */
static uint64_t mapping_id(struct writer *writer, const char *module)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	bool is_new = meet(&writer->mappings, (uintptr_t)module, &mapping.id);

	mapping.id++;
	if (is_new) {
		mapping.end = UINT64_MAX;
		mapping.path_string = string_index(writer, module);
		mapping.has_functions = mapping.has_files = true;
		mapping.has_lines = mapping.has_inlined = true;
		EMIT_ONE(writer, mappings, &mapping);
	}
	return mapping.id;
}

static uint64_t function_id(struct writer *writer, const struct frame *frame)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;

	function.name_string = string_index(writer, frame->name);
	function.file_string = string_index(writer, frame->file);

	uint64_t key = function.name_string << 34 | function.file_string << 4 | frame->kind;
	bool is_new = meet(&writer->functions, key, &function.id);

	function.id++;
	if (is_new) {
		if (frame->kind != FRAME_NATIVE)
			function.system_name_string = string_index_taking(
				writer, xasprintf("%s%s", pprof_kinds[frame->kind], frame->name));
		EMIT_ONE(writer, functions, &function);
	}
	return function.id;
}

static void write_location(struct writer *writer, const struct location *location, uint64_t id)
{
	const struct frame_list *frames = location->frames;
	Pprof__Line *lines = xcalloc(frames->count, sizeof(*lines));
	Pprof__Location message = PPROF__LOCATION__INIT;

	message.id = id;
	message.address = location->address;
	message.mapping_id = mapping_id(writer, frames->at[0].module);
	message.n_lines = frames->count;
	message.lines = xcalloc(frames->count, sizeof(*message.lines));
	for (uint32_t i = 0; i < frames->count; i++) {
		pprof__line__init(&lines[i]);
		lines[i].function_id = function_id(writer, &frames->at[i]);
		lines[i].number = frames->at[i].line;
		message.lines[i] = &lines[i];
	}
	EMIT_ONE(writer, locations, &message);
	free(message.lines);
	free(lines);
}

static void number_stack(struct writer *writer, const struct stack *stack)
{
	vec_reserve(&writer->stack, stack->depth);
	for (uint32_t i = 0; i < stack->depth; i++) {
		uint64_t number;

		if (meet(&writer->locations, (uintptr_t)stack->at[i], &number))
			write_location(writer, stack->at[i], number + 1);
		writer->stack.at[i] = number + 1;
	}
}

struct label_list {
	Pprof__Label labels[PPROF_LABEL_COUNT + 1];
	Pprof__Label *at[PPROF_LABEL_COUNT + 1];
	size_t count;
};

/* pprof has no way to say 0 or "", so what is unknown is left out. */
static void add_label(struct label_list *list, int64_t key, int64_t text, int64_t number)
{
	Pprof__Label *label = &list->labels[list->count];

	if (!text && !number)
		return;
	pprof__label__init(label);
	label->key_string = key;
	label->text_string = text;
	label->number = number;
	list->at[list->count++] = label;
}

static void list_labels(struct writer *writer, const struct profile *profile,
			const struct sample *sample, struct label_list *list)
{
	const struct sample_labels *labels = &sample->labels;
	struct idle_answer answer = selection_classify(writer->idle_rules, sample);
	const char *texts[PPROF_LABEL_COUNT] = {
		[PPROF_LABEL_HOST] = labels->host ? labels->host : profile->host,
		[PPROF_LABEL_PROCESS] = labels->process,
		[PPROF_LABEL_THREAD] = labels->thread,
		[PPROF_LABEL_STATE] =
			labels->state == SAMPLE_UNKNOWN ? NULL : pprof_states[labels->state],
		[PPROF_LABEL_WAIT] = labels->wait,
		[PPROF_LABEL_CATEGORY] = category_name(category_of(writer->rules, sample)),
		[PPROF_LABEL_ACTIVITY] = activity_name(answer.activity),
		[PPROF_LABEL_WAIT_KIND] = wait_kind_name(answer.kind),
		[PPROF_LABEL_PEER] = labels->peer,
	};
	int64_t numbers[PPROF_LABEL_COUNT] = {
		[PPROF_LABEL_PID] = labels->pid,
		[PPROF_LABEL_TID] = labels->tid,
	};

	list->count = 0;
	for (size_t i = 0; i < PPROF_LABEL_COUNT; i++)
		add_label(list, writer->label_keys[i], string_index(writer, texts[i]), numbers[i]);
}

static void write_sample(struct writer *writer, const struct profile *profile,
			 const struct sample *sample, bool is_base)
{
	Pprof__Sample message = PPROF__SAMPLE__INIT;
	int64_t values[2] = { is_base ? -(int64_t)sample->count : (int64_t)sample->count };
	struct label_list list;

	if (__builtin_mul_overflow(values[0], writer->interval_ns, &values[1]))
		values[1] = is_base ? INT64_MIN : INT64_MAX;
	number_stack(writer, sample->stack);
	list_labels(writer, profile, sample, &list);
	if (is_base)
		add_label(&list, string_index(writer, "pprof::base"), string_index(writer, "true"),
			  0);

	message.n_location_ids = sample->stack->depth;
	message.location_ids = writer->stack.at;
	message.n_values = writer->interval_ns ? 2 : 1;
	message.values = values;
	message.n_labels = list.count;
	message.labels = list.at;
	if (writer->with_time) {
		pprof_encode_runs(&sample->runs, &writer->runs);
		message.n_runs = writer->runs.count;
		message.runs = writer->runs.at;
	}
	EMIT_ONE(writer, samples, &message);
}

static void write_samples(struct writer *writer, const struct profile *profile, bool is_base)
{
	for (size_t i = 0; i < profile->samples.count && !ferror(writer->out); i++)
		if (profile->samples.at[i]->count)
			write_sample(writer, profile, profile->samples.at[i], is_base);
}

/* pprof prints comments as they are, so they must be safe for a terminal. */
static void write_comment(struct writer *writer, const char *key, const char *value)
{
	if (!value)
		return;

	char *comment = xasprintf(PPROF_PREFIX "%s=%s", key, value);

	text_make_printable(comment);
	EMIT_ONE(writer, comment_strings, string_index_taking(writer, comment));
}

static void write_figure(struct writer *writer, const char *key, uint64_t value)
{
	char digits[24];

	snprintf(digits, sizeof(digits), "%" PRIu64, value);
	write_comment(writer, key, digits);
}

static void write_finding(struct writer *writer, const struct profile_finding *entry)
{
	char *fields = pprof_encode_finding(entry);

	EMIT_ONE(writer, comment_strings,
		 string_index_taking(writer, xasprintf(PPROF_PREFIX "finding=%s", fields)));
	free(fields);
}

static Pprof__ValueType value_type(struct writer *writer, const char *type, const char *unit)
{
	Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;

	message.type_string = string_index(writer, type);
	message.unit_string = string_index(writer, unit);
	return message;
}

/* All of this comes before the samples, so that a list of files need not read them through. */
static void write_description(struct writer *writer, const struct profile *profile)
{
	Pprof__ValueType count = profile->value ? value_type(writer, profile->value, profile->unit)
						: value_type(writer, "samples", "count");
	Pprof__ValueType wall = value_type(writer, "wall", "nanoseconds");
	Pprof__Profile part = PPROF__PROFILE__INIT;
	char *command = secrets_mask(profile->command);

	part.n_sample_types = writer->interval_ns ? 2 : 1;
	part.sample_types = (Pprof__ValueType *[]){ &count, &wall };
	part.default_type_string = count.type_string;
	part.time_ns = profile->collected_ns;
	part.duration_ns = profile->duration_ns;
	part.period_type = &wall;
	part.period = writer->interval_ns;
	emit(writer, &part);

	write_figure(writer, "format", PPROF_VERSION);
	for (size_t i = 0; i < ARRAY_SIZE(pprof_figures); i++)
		write_figure(writer, pprof_figures[i].key,
			     *(const uint64_t *)((const char *)profile + pprof_figures[i].offset));
	write_comment(writer, "host", profile->host);
	write_comment(writer, "command", command);
	free(command);
	if (writer->with_time && profile->forgotten)
		write_figure(writer, "forgotten", profile->forgotten);
	if (profile->decimals)
		write_figure(writer, "decimals", profile->decimals);
	vec_each(entry, &profile->findings)
		write_finding(writer, entry);
	vec_each(note, &profile->notes) {
		/* The paths make the same note again, which is then read only once. */
		if (*note == profile->stripped_note)
			vec_each(path, &profile->stripped)
				write_comment(writer, "stripped", *path);
		write_comment(writer, "note", *note);
	}
}

void pprof_write(const struct profile *profile, const struct profile *old,
		 struct category_rules *rules, FILE *out)
{
	struct writer writer = {
		.out = out,
		.rules = rules ? rules : category_rules_new(),
		.idle_rules = idle_rules_new(NULL),
		.with_time = profile->has_time && !old,
		.interval_ns =
			!old || old->interval_ns == profile->interval_ns ? profile->interval_ns : 0,
	};

	if (deflateInit2(&writer.zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		error_die(_("out of memory"));
	string_index(&writer, "");
	write_description(&writer, profile);
	for (size_t i = 0; i < PPROF_LABEL_COUNT; i++)
		writer.label_keys[i] = string_index(&writer, pprof_labels[i]);
	/* pprof heads its reports with the first mapping's name, as if that were the program. */
	mapping_id(&writer, NULL);
	write_samples(&writer, profile, false);
	if (old)
		write_samples(&writer, old, true);
	compress_packed(&writer, Z_FINISH);

	deflateEnd(&writer.zlib);
	if (!rules)
		category_rules_free(writer.rules);
	idle_rules_free(writer.idle_rules);
	vec_free(&writer.runs);
	vec_free(&writer.packed);
	vec_free(&writer.stack);
	hash_free(&writer.strings, NULL);
	hash_free(&writer.mappings, NULL);
	hash_free(&writer.functions, NULL);
	hash_free(&writer.locations, NULL);
}
