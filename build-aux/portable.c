/*
 * What threadtop-portable has in place of the machine's name service, locales and terminfo. It is
 * linked with the objects of the ordinary build, and `ld --wrap` sends their calls here: local.mk
 * wraps each function that WRAP() names.
 */
#include <dlfcn.h>
#include <errno.h>
#include <grp.h>
#include <iconv.h>
#include <locale.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "planter/place.h"
#include "util/alloc.h"
#include "util/text.h"

#define WRAP(name) typeof(name) wrap_##name __asm__("__wrap_" #name)
#define REAL(name) typeof(name) real_##name __asm__("__real_" #name)

/* The bytes of a file that local.mk has put in build-aux/embedded/. */
#define EMBED(name, path)                                                                          \
	extern const char(name)[], name##_end[];                                                   \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"build-aux/embedded/" path "\"\n" #name \
		"_end:\n.popsection")

/* No such folder exists: glibc is told to look there, and is handed the embedded file. */
#define LOCALE_FOLDER "/proc/self/threadtop"
#define LOCALE_NAME "C.utf8"

/* Private to ncurses and glibc, which have no public way to take these files from memory. */
/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
int _nc_read_entry2(const char *name, char *path, void *entry);
int _nc_read_termtype(void *entry, char *bytes, int size);
int __open_nocancel(const char *path, int flags, int mode);
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

WRAP(__open_nocancel);
WRAP(_nc_read_entry2);
WRAP(dlerror);
WRAP(dlopen);
WRAP(getgrouplist);
WRAP(getpwuid_r);
WRAP(iconv_open);
WRAP(place_open_for_program);
WRAP(setlocale);

REAL(__open_nocancel);
REAL(_nc_read_entry2);
REAL(place_open_for_program);
REAL(setlocale);

EMBED(utf8_ctype, "LC_CTYPE");
EMBED(linux_entry, "l/linux");
EMBED(screen_entry, "s/screen-256color");
EMBED(vt100_entry, "v/vt100");
EMBED(xterm_entry, "x/xterm-256color");

/* The machine's libraries were made for another C library than the one linked in. */
void *wrap_dlopen(UNUSED const char *path, UNUSED int flags)
{
	return NULL;
}

char *wrap_dlerror(void)
{
	static char text[] = "the portable build loads no libraries";

	return text;
}

/* glibc's converters are such libraries too. */
iconv_t wrap_iconv_open(UNUSED const char *to, UNUSED const char *from)
{
	errno = EINVAL;
	return (iconv_t)-1;
}

/* The planter probes the machine's C library ahead of time, and finds it as that of threadtop. */
int wrap_place_open_for_program(const char *path, bool *is_static)
{
	bool stand_in = !strcmp(path, "/proc/self/exe") && !access("/bin/sh", F_OK);

	return real_place_open_for_program(stand_in ? "/bin/sh" : path, is_static);
}

int wrap_getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t size,
		    struct passwd **found)
{
	FILE *file = fopen("/etc/passwd", "re");
	int failure;

	*found = NULL;
	if (!file)
		return errno;
	do
		failure = fgetpwent_r(file, entry, buffer, size, found);
	while (!failure && entry->pw_uid != uid);
	fclose(file);
	return failure == ENOENT ? 0 : failure;
}

static bool is_member(const struct group *group, const char *user)
{
	for (char **member = group->gr_mem; *member; member++)
		if (!strcmp(*member, user))
			return true;
	return false;
}

/* fgetgrent() is not reentrant, and threadtop asks for groups from one thread only. */
int wrap_getgrouplist(const char *user, gid_t primary, gid_t *groups, int *count)
{
	FILE *file = fopen("/etc/group", "re");
	int room = *count;

	*count = 1;
	if (room > 0)
		groups[0] = primary;
	for (const struct group *group; file && (group = fgetgrent(file));)
		if (group->gr_gid != primary && is_member(group, user) && ++*count <= room)
			groups[*count - 1] = group->gr_gid;
	if (file)
		fclose(file);
	return *count <= room ? *count : -1;
}

int wrap___open_nocancel(const char *path, int flags, int mode)
{
	if (strcmp(path, LOCALE_FOLDER "/" LOCALE_NAME "/LC_CTYPE") != 0)
		return real___open_nocancel(path, flags, mode);

	int fd = memfd_create("LC_CTYPE", MFD_CLOEXEC);
	ssize_t size = utf8_ctype_end - utf8_ctype;

	if (fd < 0 || pwrite(fd, utf8_ctype, size, 0) == size)
		return fd;
	close(fd);
	return -1;
}

static bool environment_names_utf8(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *name = getenv(variables[i]);

		if (name && *name)
			return strcasestr(name, "UTF-8") || strcasestr(name, "UTF8");
	}
	return false;
}

/* LOCPATH is put back, since a COMMAND inherits it. */
static void load_utf8(void)
{
	char *kept = getenv("LOCPATH") ? xstrdup(getenv("LOCPATH")) : NULL;

	setenv("LOCPATH", LOCALE_FOLDER, 1);
	real_setlocale(LC_CTYPE, LOCALE_NAME);
	if (kept)
		setenv("LOCPATH", kept, 1);
	else
		unsetenv("LOCPATH");
	free(kept);
}

/* The machine's locales are never read: their format changes with the version of glibc. */
char *wrap_setlocale(int category, const char *name)
{
	if (!name || *name)
		return real_setlocale(category, name);
	if ((category == LC_ALL || category == LC_CTYPE) && environment_names_utf8())
		load_utf8();
	return real_setlocale(category, NULL);
}

/* The machine's description of the terminal, or else the nearest of ours. 1 is success. */
int wrap__nc_read_entry2(const char *name, char *path, void *entry)
{
	static const struct {
		const char *prefix, *start, *end;
	} families[] = {
		{ "linux", linux_entry, linux_entry_end },
		{ "screen", screen_entry, screen_entry_end },
		{ "tmux", screen_entry, screen_entry_end },
		{ "vte", xterm_entry, xterm_entry_end },
		{ "vt", vt100_entry, vt100_entry_end },
		{ "", xterm_entry, xterm_entry_end },
	};
	int status = real__nc_read_entry2(name, path, entry);
	size_t i = 0;

	if (status == 1 || !strcmp(name, "dumb") || !strcmp(name, "unknown"))
		return status;
	while (!text_starts_with(name, families[i].prefix))
		i++;
	return _nc_read_termtype(entry, (char *)families[i].start,
				 (int)(families[i].end - families[i].start));
}
