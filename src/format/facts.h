/* What heads a report: the facts of its profiles, translated. The caller owns the list. */
#pragma once

#include "format/report.h"
#include "model/tree.h"

struct fact {
	const char *name;
	char *value; /* safe to print */
};

typedef VEC(struct fact) fact_vec;

fact_vec facts_of(const struct report *report, const struct tree *tree);
void facts_free(fact_vec *facts);

/* "Profile of java on web-3", safe to print. The caller frees it. */
char *facts_title(const struct report *report);
/* "java 380", or "java 380 on web-3"; not yet safe to print. The caller frees it. */
char *facts_finding_subject(const struct profile_finding *entry);
/* "2026-01-31 14:02:11 UTC, 30s, 4,120 samples", safe to print. The caller frees it. */
char *facts_in_brief(const struct report *report, const struct tree *tree);
