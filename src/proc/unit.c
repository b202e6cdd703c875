#include "proc/unit.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "util/intern.h"
#include "util/text.h"

enum {
	CONTAINER_ID_LENGTH = 64,
	SHORT_ID_LENGTH = 12,
};

/* Engines name a container's cgroup ID, ENGINE-ID, ENGINE-ID.scope or SLICE:ENGINE:ID. */
static const char *container_id(const char *name)
{
	const char *before = strrchr(name, ':') ?: strrchr(name, '-');
	const char *id = before ? before + 1 : name;

	return strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH ? id : NULL;
}

static const char *container_title(const char *parent, const char *name)
{
	const char *id = container_id(name), *engine = "container";
	char title[64];

	if (text_starts_with(name, "lxc.payload."))
		return intern(name);
	if (!id)
		return NULL;
	if (text_starts_with(name, "docker-") || !strcmp(parent, "docker"))
		engine = "docker";
	else if (text_starts_with(name, "libpod-"))
		engine = "podman";
	snprintf(title, sizeof(title), "%s:%.*s", engine, SHORT_ID_LENGTH, id);
	return intern(title);
}

static bool is_unit(const char *name)
{
	return text_ends_with(name, ".service") || text_ends_with(name, ".scope");
}

/* The innermost container, else the innermost unit. With `last_only`, of the last name alone. */
static const char *find_unit(const char *path, bool last_only)
{
	char copy[PATH_MAX], *rest = copy;
	const char *parent = "", *container = NULL, *unit = NULL;

	text_copy(copy, sizeof(copy), path);
	for (const char *name; (name = strsep(&rest, "/")); parent = name) {
		if (last_only && rest)
			continue;

		const char *title = container_title(parent, name);

		container = title ? title : container;
		unit = is_unit(name) || (last_only && text_ends_with(name, ".slice")) ? name : unit;
	}
	return container ? container : intern(unit);
}

const char *unit_in(const char *path)
{
	return find_unit(path, false);
}

const char *unit_title(const char *path)
{
	const char *unit = find_unit(path, true);

	return unit ? unit : intern(path);
}

bool unit_is_called(const char *name, const char *typed)
{
	const char *id = container_id(name);
	const char *colon = strchr(typed, ':'), *typed_id = colon ? colon + 1 : typed;

	if (text_starts_with(name, typed)) {
		const char *rest = name + strlen(typed);

		if (!*rest || !strcmp(rest, ".service") || !strcmp(rest, ".scope"))
			return true;
	}
	/* Podman's monitor has a cgroup named for the container too. */
	return id && strlen(typed_id) >= 4 && text_starts_with(id, typed_id) &&
	       !strstr(name, "conmon");
}
