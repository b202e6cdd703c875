#include "model/cpu_users.h"

#include <string.h>

#include "util/i18n.h"
#include "util/text.h"

enum {
	LEAST_PERCENT = 5,
};

struct candidate {
	struct cpu_user user;
	double heaviest;
};

static void rank(struct cpu_users *users, const struct cpu_user *user)
{
	size_t place = users->count;

	for (; place && users->at[place - 1].percent < user->percent; place--)
		if (place < CPU_USERS_MOST)
			users->at[place] = users->at[place - 1];
	if (place < CPU_USERS_MOST)
		users->at[place] = *user;
	users->count = MIN(users->count + 1, CPU_USERS_MOST);
}

struct cpu_users cpu_users_of(const struct table *table, const struct process *subject)
{
	struct cpu_users users = { .cpus = table->cpus };
	struct hash by_name = { 0 };
	struct candidate *candidate;

	vec_each(each, &table->processes) {
		const struct process *process = *each;

		if (!process->alive || process->cpu_percent < 1)
			continue;

		uint64_t key = hash_bytes(process->comm, strlen(process->comm));

		if (!(candidate = hash_get(&by_name, key))) {
			candidate = xcalloc(1, sizeof(*candidate));
			text_copy(candidate->user.comm, sizeof(candidate->user.comm),
				  process->comm);
			hash_put(&by_name, key, candidate);
		}
		if (process->cpu_percent > candidate->heaviest) {
			candidate->heaviest = process->cpu_percent;
			candidate->user.pid = process->pid;
		}
		candidate->user.is_subject = !candidate->user.processes++ && process == subject;
		candidate->user.percent += process->cpu_percent;
		users.scope_percent += process->cpu_percent;
	}
	hash_each(candidate, &by_name)
		if (candidate->user.percent >= LEAST_PERCENT)
			rank(&users, &candidate->user);
	hash_free(&by_name, free);
	return users;
}

bool cpu_users_are_known(const struct cpu_users *users)
{
	return users->count && users->scope_percent >= 45.0 * MAX(users->cpus, 1);
}

char *cpu_users_name(const struct cpu_user *user)
{
	return user->processes > 1 ? xasprintf(_("%s (%u processes)"), user->comm, user->processes)
				   : xasprintf("%s %d", user->comm, user->pid);
}

char *cpu_users_describe(const struct cpu_users *users)
{
	char *list = NULL, *text = NULL;

	for (size_t i = 0; i < users->count; i++) {
		char *name = cpu_users_name(&users->at[i]), *before = list;

		list = xasprintf("%s%s%s %.0f%%", before ?: "", before ? ", " : "", name,
				 users->at[i].percent);
		free(before);
		free(name);
	}
	if (list)
		finding_say(&text, _("The heaviest users of CPU, in percent of one core: %s."),
			    list);
	if (!cpu_users_are_known(users))
		finding_say(&text,
			    _("The processes in scope used only %.0f%% of %d%%: the rest went to "
			      "others or to short-lived ones, or these threads may use only some "
			      "of the CPUs."),
			    users->scope_percent, 100 * MAX(users->cpus, 1));
	free(list);
	return text;
}
