#include "model/finding.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/i18n.h"
#include "util/intern.h"

static const char *const finding_names[FINDING_COUNT] = {
	[FINDING_DEADLOCK] = "deadlock",     [FINDING_ORPHANED] = "orphaned",
	[FINDING_FAILING] = "failing",	     [FINDING_CONVOY] = "convoy",
	[FINDING_STUCK] = "stuck",	     [FINDING_STALL] = "stall",
	[FINDING_NEAR_LIMIT] = "near-limit", [FINDING_LEAK] = "leak",
	[FINDING_THROTTLED] = "throttled",   [FINDING_SLOW_MEMORY] = "slow-memory",
	[FINDING_SLOW_LOCK] = "slow-lock",   [FINDING_SLOW_CPU] = "slow-cpu",
	[FINDING_STARVED] = "starved",	     [FINDING_CHURN] = "churn",
	[FINDING_BIG_STACKS] = "big-stacks",
};

const char *finding_name(enum finding_id id)
{
	assert(id < FINDING_COUNT && finding_names[id]);
	return finding_names[id];
}

enum finding_id finding_parse(const char *name)
{
	enum finding_id id = 0;

	while (id < FINDING_COUNT && strcmp(name, finding_name(id)) != 0)
		id++;
	return id;
}

bool finding_is_grave(enum finding_id id)
{
	return id <= FINDING_LEAK;
}

static struct finding_words copy_words(const struct finding_words *words)
{
	return (struct finding_words){ xstrdup(words->text ?: ""), xstrdup(words->evidence ?: ""),
				       xstrdup(words->remedy ?: "") };
}

struct finding finding_new(const struct finding_type *type, const void *figures, size_t size)
{
	return (struct finding){ .id = type->id,
				 .type = type,
				 .figures = xmemdup(figures, size),
				 .figures_size = size };
}

struct finding finding_from_words(enum finding_id id, const struct finding_words *words)
{
	return (struct finding){ .id = id, .words = copy_words(words) };
}

struct finding finding_copy(const struct finding *finding)
{
	struct finding copy =
		finding->type ? finding_new(finding->type, finding->figures, finding->figures_size)
			      : finding_from_words(finding->id, &finding->words);

	copy.since_ns = finding->since_ns;
	vec_each(tid, &finding->tids)
		vec_push(&copy.tids, *tid);
	vec_each(pid, &finding->pids)
		vec_push(&copy.pids, *pid);
	return copy;
}

void finding_free(struct finding *finding)
{
	finding_words_free(&finding->words);
	free(finding->figures);
	vec_free(&finding->tids);
	vec_free(&finding->pids);
}

struct finding_words finding_describe(const struct finding *finding)
{
	struct finding_words words = { 0 };

	if (!finding->type)
		return copy_words(&finding->words);
	finding->type->describe(finding->figures, &words);
	assert(words.text && words.evidence && words.remedy);
	return words;
}

/* Durations are spelled with the micro sign only where the terminal has one. */
static void drop_micro_signs(char *text)
{
	for (char *sign; (sign = strstr(text, "µs")); text = sign) {
		*sign = 'u';
		memmove(sign + 1, sign + strlen("µ"), strlen(sign + strlen("µ")) + 1);
	}
}

struct finding_words finding_describe_in_english(const struct finding *finding)
{
	locale_t locale = i18n_suspend();
	struct finding_words words = finding_describe(finding);

	i18n_resume(locale);
	drop_micro_signs(words.text);
	drop_micro_signs(words.evidence);
	return words;
}

void finding_words_free(struct finding_words *words)
{
	free(words->text);
	free(words->evidence);
	free(words->remedy);
}

void finding_say(char **paragraph, const char *format, ...)
{
	char sentence[2048], *before = *paragraph;
	va_list args;

	va_start(args, format);
	vsnprintf(sentence, sizeof(sentence), format, args);
	va_end(args);
	*paragraph = before ? xasprintf("%s %s", before, sentence) : xstrdup(sentence);
	free(before);
}

void findings_add(finding_vec *findings, struct finding finding)
{
	size_t place = findings->count;

	vec_push(findings, finding);
	for (; place && findings->at[place - 1].id > finding.id; place--)
		findings->at[place] = findings->at[place - 1];
	findings->at[place] = finding;
}

void findings_remove(finding_vec *findings, enum finding_source source)
{
	size_t kept = 0;

	vec_each(finding, findings) {
		if ((finding->type ? finding->type->source : FINDING_FROM_SPAWNS) == source)
			finding_free(finding);
		else
			findings->at[kept++] = *finding;
	}
	findings->count = kept;
}

void findings_clear(finding_vec *findings)
{
	vec_each(finding, findings)
		finding_free(finding);
	vec_free(findings);
}

const char *finding_error_name(int error)
{
	static const char *const names[] = {
		[EAGAIN] = "EAGAIN", [ENOMEM] = "ENOMEM", [EINVAL] = "EINVAL", [EPERM] = "EPERM",
		[ENOSYS] = "ENOSYS", [EFAULT] = "EFAULT", [EACCES] = "EACCES", [ENOSPC] = "ENOSPC",
	};
	char number[16];

	if (!error || ((size_t)error < ARRAY_SIZE(names) && names[error]))
		return names[error];
	snprintf(number, sizeof(number), "E%d", error);
	return intern(number);
}
