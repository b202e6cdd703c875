#include "model/idle.h"

#include <stdlib.h>

struct idle_rules {
	int added;
};

struct idle_rules *idle_rules_new(UNUSED const struct idle_rules *model)
{
	return xcalloc(1, sizeof(struct idle_rules));
}

void idle_rules_free(struct idle_rules *rules)
{
	free(rules);
}

void idle_rules_add(struct idle_rules *rules, UNUSED enum category_subject subject,
		    UNUSED const char *pattern)
{
	rules->added++;
}

struct idle_answer idle_classify(UNUSED struct idle_rules *rules,
				 const struct idle_question *question)
{
	return (struct idle_answer){ question->activity, question->kind };
}
