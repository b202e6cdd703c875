#include "proc/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"
#include "util/vec.h"

static struct caller caller;
static gid_t *own_groups;
static int own_group_count;
static _Thread_local unsigned int depth;

/* -1 unless the variable holds an id. */
static int64_t id_from(const char *variable)
{
	const char *text = getenv(variable);
	char *end;

	if (!text || *text < '0' || *text > '9')
		return -1;

	unsigned long long id = strtoull(text, &end, 10);

	return *end || id >= UINT32_MAX ? -1 : (int64_t)id;
}

static void find_groups(void)
{
	int count = 0;

	own_group_count = getgroups(0, NULL);
	own_groups = xcalloc(MAX(own_group_count, 1), sizeof(*own_groups));
	own_group_count = own_group_count > 0 ? getgroups(own_group_count, own_groups) : 0;
	if (!caller.name)
		return;
	getgrouplist(caller.name, caller.gid, &(gid_t){ 0 }, &count);

	gid_t *groups = xcalloc(MAX(count, 1), sizeof(*groups));

	caller.groups = groups;
	if (getgrouplist(caller.name, caller.gid, groups, &count) >= 0)
		caller.group_count = MIN(count, NGROUPS_MAX);
}

static const char *absolute_from(const char *variable)
{
	const char *path = getenv(variable);

	return path && path[0] == '/' ? path : NULL;
}

static void find_caller(void)
{
	int64_t uid = geteuid() ? -1 : id_from("SUDO_UID"), gid = id_from("SUDO_GID");
	struct passwd entry, *found = NULL;
	char buffer[16384];

	caller.through_sudo = uid > 0;
	caller.uid = caller.through_sudo ? (uid_t)uid : geteuid();
	caller.gid = getegid();
	if (!getpwuid_r(caller.uid, &entry, buffer, sizeof(buffer), &found) && found) {
		caller.name = intern(found->pw_name);
		caller.home = found->pw_dir[0] == '/' ? intern(found->pw_dir) : NULL;
	}
	if (caller.through_sudo) {
		/* Never root's group: without one of their own they get that of nobody. */
		caller.gid = gid >= 0 ? (gid_t)gid : found ? found->pw_gid : 65534;
		find_groups();
	} else if (absolute_from("HOME")) {
		caller.home = intern(absolute_from("HOME"));
	}
}

const struct caller *caller_get(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_caller);
	return &caller;
}

static char *xdg_path(const char *variable, const char *fallback, const char *name)
{
	const char *base = absolute_from(variable), *home = caller_get()->home;

	if (base)
		return xasprintf("%s/threadtop/%s", base, name);
	return home ? xasprintf("%s/%s/threadtop/%s", home, fallback, name) : NULL;
}

char *caller_config_path(const char *name)
{
	return xdg_path("XDG_CONFIG_HOME", ".config", name);
}

char *caller_state_path(const char *name)
{
	return xdg_path("XDG_STATE_HOME", ".local/state", name);
}

/* The C library's setgroups() would change every thread. */
static bool set_thread_identity(uid_t uid, gid_t gid, const gid_t *groups, size_t count)
{
	/* A user namespace may forbid the call, which is no matter if there is nothing to shed. */
	bool grouped = !syscall(SYS_setgroups, count, groups) || own_group_count <= 0;

	/* These report no error; asking for an invalid id tells which one is in force. */
	setfsgid(gid);
	setfsuid(uid);
	return grouped && (gid_t)setfsgid(-1) == gid && (uid_t)setfsuid(-1) == uid;
}

bool caller_rights_begin(struct error *err)
{
	int kept = errno;

	if (!caller_get()->through_sudo || depth++ ||
	    set_thread_identity(caller.uid, caller.gid, caller.groups, caller.group_count)) {
		errno = kept;
		return true;
	}
	caller_rights_end();
	errno = EPERM;
	return error_set(err,
			 _("cannot take on the rights of user %u, who called sudo; "
			   "unset SUDO_UID to use root's own files"),
			 caller.uid);
}

void caller_rights_end(void)
{
	int kept = errno;

	if (caller.through_sudo && !--depth)
		set_thread_identity(geteuid(), getegid(), own_groups, MAX(own_group_count, 0));
	errno = kept;
}

int caller_open(const char *path, int flags, mode_t mode)
{
	if (!caller_rights_begin(NULL))
		return -1;

	int fd = open(path, flags | O_CLOEXEC | O_NOCTTY, mode);

	caller_rights_end();
	return fd;
}

FILE *caller_open_stream(const char *path, int flags)
{
	int fd = caller_open(path, flags, 0666);
	FILE *stream = fd < 0 ? NULL : fdopen(fd, flags & O_WRONLY ? "w" : "r");

	if (fd >= 0 && !stream)
		close(fd);
	return stream;
}

bool caller_become(void)
{
	sigset_t none;

	/* threadtop ignores these two, and that would outlast the exec. */
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (!caller_get()->through_sudo)
		return true;
	return (!setgroups(caller.group_count, caller.groups) || own_group_count <= 0) &&
	       !setresgid(caller.gid, caller.gid, caller.gid) &&
	       !setresuid(caller.uid, caller.uid, caller.uid);
}

static bool describes_root(const char *variable)
{
	static const char *const prefixes[] = { "HOME=", "USER=", "LOGNAME=", "MAIL=", "SUDO_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(variable, prefixes[i]))
			return true;
	return false;
}

static VEC(char *) environment;

static void build_environment(void)
{
	for (char **variable = environ; *variable; variable++)
		if (!describes_root(*variable))
			vec_push(&environment, *variable);
	if (caller.home)
		vec_push(&environment, xasprintf("HOME=%s", caller.home));
	if (caller.name) {
		vec_push(&environment, xasprintf("USER=%s", caller.name));
		vec_push(&environment, xasprintf("LOGNAME=%s", caller.name));
	}
	vec_push(&environment, NULL);
}

char **caller_environment(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!caller_get()->through_sudo)
		return environ;
	pthread_once(&once, build_environment);
	return environment.at;
}
