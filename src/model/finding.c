#include "model/finding.h"

#include <errno.h>
#include <stdio.h>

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

static void free_words(struct finding_words *words)
{
	free(words->text);
	free(words->evidence);
	free(words->remedy);
}

void findings_clear(finding_vec *findings)
{
	vec_each(finding, findings) {
		free_words(&finding->local);
		free_words(&finding->english);
	}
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
