#include "monitor/users.h"

#include <pwd.h>
#include <stdio.h>

#include "util/clock.h"
#include "util/intern.h"

/* Every look-up has this subject, so a directory that does not answer blocks only one thread. */
#define NAME_SERVICE UINT64_MAX
#define RETRY_NS (10 * NS_PER_S)

struct user {
	const char *name;
	uint64_t ask_ns; /* when to ask, or to ask again; NEVER once that is not needed */
};

struct users {
	const struct parts *parts;
	struct hash by_id;
};

struct user_job {
	struct job job;
	struct users *users;
	uid_t uid;
	const char *name;
};

struct users *users_new(const struct parts *parts)
{
	struct users *users = xcalloc(1, sizeof(*users));

	users->parts = parts;
	return users;
}

void users_free(struct users *users)
{
	hash_free(&users->by_id, free);
	free(users);
}

static void look_up(struct job *job, UNUSED void *context)
{
	struct user_job *asked = (struct user_job *)job;
	struct passwd entry, *found = NULL;
	char buffer[4096];

	if (!getpwuid_r(asked->uid, &entry, buffer, sizeof(buffer), &found) && found)
		asked->name = intern(found->pw_name);
}

static void take_name(struct job *job, bool ran)
{
	const struct user_job *asked = (struct user_job *)job;
	struct user *user = hash_get(&asked->users->by_id, asked->uid);

	if (!ran)
		user->ask_ns = asked->users->parts->now() + RETRY_NS;
	else if (asked->name)
		user->name = asked->name;
}

const char *users_name(struct users *users, uid_t uid)
{
	static const struct job_ops ops = { look_up, take_name, NULL };
	struct user *user = hash_get(&users->by_id, uid);
	char number[16];

	if (uid == (uid_t)-1)
		return NULL;
	if (!user) {
		snprintf(number, sizeof(number), "%u", uid);
		user = xmemdup(&(struct user){ .name = intern(number) }, sizeof(*user));
		hash_put(&users->by_id, uid, user);
	}
	if (user->ask_ns != NEVER && users->parts->now() >= user->ask_ns) {
		struct user_job job = { .job = { .ops = &ops, .subject = NAME_SERVICE },
					.users = users,
					.uid = uid };

		user->ask_ns = NEVER;
		jobs_post(users->parts->lookups, xmemdup(&job, sizeof(job)));
	}
	return user->name;
}
