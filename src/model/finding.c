#include "model/finding.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "util/intern.h"

const char *finding_name(enum finding_id id)
{
	static const char *const names[FINDING_COUNT] = {
		[FINDING_FAILING] = "failing",	   [FINDING_NEAR_LIMIT] = "near-limit",
		[FINDING_LEAK] = "leak",	   [FINDING_SLOW_MEMORY] = "slow-memory",
		[FINDING_SLOW_LOCK] = "slow-lock", [FINDING_SLOW_CPU] = "slow-cpu",
		[FINDING_CHURN] = "churn",	   [FINDING_BIG_STACKS] = "big-stacks",
	};

	return names[id];
}

enum finding_id finding_parse(const char *name)
{
	enum finding_id id = 0;

	while (id < FINDING_COUNT && strcmp(name, finding_name(id)) != 0)
		id++;
	return id;
}

static struct finding_words copy_words(const struct finding_words *words)
{
	return (struct finding_words){ xstrdup(words->text ?: ""), xstrdup(words->evidence ?: ""),
				       xstrdup(words->remedy ?: "") };
}

struct finding_words finding_describe(const struct finding *finding)
{
	return copy_words(&finding->local);
}

struct finding_words finding_describe_in_english(const struct finding *finding)
{
	return copy_words(&finding->english);
}

struct finding finding_from_words(enum finding_id id, const struct finding_words *words)
{
	return (struct finding){ .id = id,
				 .local = copy_words(words),
				 .english = copy_words(words) };
}

struct finding finding_copy(const struct finding *finding)
{
	struct finding copy = { .id = finding->id,
				.since_ns = finding->since_ns,
				.local = copy_words(&finding->local),
				.english = copy_words(&finding->english) };

	vec_each(tid, &finding->tids)
		vec_push(&copy.tids, *tid);
	vec_each(pid, &finding->pids)
		vec_push(&copy.pids, *pid);
	return copy;
}

void finding_words_free(struct finding_words *words)
{
	free(words->text);
	free(words->evidence);
	free(words->remedy);
}

void finding_free(struct finding *finding)
{
	finding_words_free(&finding->local);
	finding_words_free(&finding->english);
	vec_free(&finding->tids);
	vec_free(&finding->pids);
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
