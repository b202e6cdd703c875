#include "format/pprof_extras.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/intern.h"
#include "util/text.h"

/*
 * A run is one number: its gap since the end of the run before, and in the low bits its length.
 * Most runs of a busy thread thus take one byte. A length that does not fit, or a number of threads
 * other than 1, gives 0 in those bits, and both follow as numbers of their own.
 */
enum {
	LENGTH_BITS = 3,
	LENGTH_MASK = (1 << LENGTH_BITS) - 1,
};

/* A finding is these fields, separated by tabs. A later release may add more. */
enum field {
	FIELD_ID,
	FIELD_HOST,
	FIELD_PROCESS,
	FIELD_PID,
	FIELD_TEXT,
	FIELD_EVIDENCE,
	FIELD_REMEDY,
	FIELD_TIDS,
	FIELD_PIDS,
	FIELD_FIRST,
	FIELD_LAST,
	FIELD_COUNT,
};

enum {
	/* With these a finding stays within the longest string that is read. */
	MOST_IDS = 256,
	LONGEST_FIELD = 3500,
};

void pprof_encode_runs(const run_vec *runs, number_vec *numbers)
{
	uint32_t end = 0;

	numbers->count = 0;
	vec_each(run, runs) {
		bool plain = run->length <= LENGTH_MASK && run->threads == 1;

		vec_push(numbers,
			 (uint64_t)(run->start - end) << LENGTH_BITS | (plain ? run->length : 0));
		if (!plain) {
			vec_push(numbers, run->length);
			vec_push(numbers, run->threads);
		}
		end = run_end(*run);
	}
}

bool pprof_decode_runs(const uint64_t *numbers, size_t count, uint64_t most, run_vec *runs)
{
	uint64_t end = 0;

	runs->count = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t start = end + (numbers[i] >> LENGTH_BITS);
		uint64_t length = numbers[i] & LENGTH_MASK, threads = 1;

		if (!length) {
			if (count - i < 3)
				return false;
			length = numbers[++i];
			threads = numbers[++i];
		}
		if (!length || !threads || length > UINT32_MAX || threads > UINT32_MAX ||
		    start + length > UINT32_MAX || length * threads > most)
			return false;
		most -= length * threads;
		end = start + length;
		vec_push(runs, (struct run){ start, length, threads });
	}
	return true;
}

static char *spell_ids(const pid_t *ids, size_t count)
{
	char *text = xcalloc(MOST_IDS, sizeof("-2147483648,")), *next = text;

	for (size_t i = 0; i < MIN(count, MOST_IDS); i++)
		next += sprintf(next, "%s%d", i ? "," : "", ids[i]);
	return text;
}

char *pprof_encode_finding(const struct profile_finding *entry)
{
	const struct finding *finding = &entry->finding;
	struct finding_words words = finding_describe_in_english(finding);
	char *fields[FIELD_COUNT] = {
		[FIELD_ID] = xstrdup(finding_name(finding->id)),
		[FIELD_HOST] = xstrdup(entry->host ?: ""),
		[FIELD_PROCESS] = xstrdup(entry->process ?: ""),
		[FIELD_PID] = xasprintf("%d", entry->pid),
		[FIELD_TEXT] = xstrdup(words.text ?: ""),
		[FIELD_EVIDENCE] = xstrdup(words.evidence ?: ""),
		[FIELD_REMEDY] = xstrdup(words.remedy ?: ""),
		[FIELD_TIDS] = spell_ids(finding->tids.at, finding->tids.count),
		[FIELD_PIDS] = spell_ids(finding->pids.at, finding->pids.count),
		[FIELD_FIRST] = xasprintf("%" PRIu64, entry->first_ns),
		[FIELD_LAST] = xasprintf("%" PRIu64, entry->last_ns),
	};
	char *text = xcalloc(FIELD_COUNT, LONGEST_FIELD + 2), *next = text;

	for (enum field field = 0; field < FIELD_COUNT; field++) {
		if (field)
			*next++ = '\t';
		text_copy(next, LONGEST_FIELD, fields[field]);
		text_make_printable(next);
		next += strlen(next);
		free(fields[field]);
	}
	finding_words_free(&words);
	return text;
}

/* 0 where it is no id. */
static pid_t read_id(const char *text)
{
	long id = strtol(text, NULL, 10);

	return id > 0 && id <= INT32_MAX ? (pid_t)id : 0;
}

static void add_finding(char *fields[FIELD_COUNT], enum finding_id id, struct profile *profile)
{
	struct finding_words words = { fields[FIELD_TEXT], fields[FIELD_EVIDENCE],
				       fields[FIELD_REMEDY] };
	struct profile_finding entry = {
		.host = *fields[FIELD_HOST] ? intern(fields[FIELD_HOST]) : NULL,
		.pid = read_id(fields[FIELD_PID]),
		.process = *fields[FIELD_PROCESS] ? intern(fields[FIELD_PROCESS]) : NULL,
		.first_ns = strtoull(fields[FIELD_FIRST], NULL, 10),
		.last_ns = strtoull(fields[FIELD_LAST], NULL, 10),
		.finding = finding_from_words(id, &words),
	};

	for (char *word; (word = strsep(&fields[FIELD_TIDS], ",")) && read_id(word);)
		vec_push(&entry.finding.tids, read_id(word));
	for (char *word; (word = strsep(&fields[FIELD_PIDS], ",")) && read_id(word);)
		vec_push(&entry.finding.pids, read_id(word));
	profile_keep_finding(profile, &entry);
	finding_free(&entry.finding);
}

void pprof_decode_finding(const char *text, struct profile *profile)
{
	char *copy = xstrdup(text), *rest = copy, *fields[FIELD_COUNT];

	for (enum field field = 0; field < FIELD_COUNT; field++)
		fields[field] = strsep(&rest, "\t");
	if (fields[FIELD_COUNT - 1] && finding_parse(copy) != FINDING_COUNT)
		add_finding(fields, finding_parse(copy), profile);
	free(copy);
}
