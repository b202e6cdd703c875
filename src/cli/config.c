#include "cli/config.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <ini.h>
#include <string.h>
#include <unistd.h>

#include "cli/spelling.h"
#include "cli/value.h"
#include "model/origin.h"
#include "proc/caller.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	LARGEST_FILE = 256 << 10,
};

struct key {
	const char *section, *name;
	const struct value_type *type; /* NULL for a rule, which may be given many times */
	size_t offset;		       /* in struct settings */
	void (*add_rule)(struct settings *settings, const struct key *key, const char *text);
	enum category category;
	enum category_subject subject;
};

static void add_category(struct settings *settings, const struct key *key, const char *text)
{
	if (!settings->tree.rules)
		settings->tree.rules = category_rules_new();
	category_rules_add(settings->tree.rules, key->category, key->subject, text);
}

static void add_idle(struct settings *settings, const struct key *key, const char *text)
{
	if (!settings->tree.idle_rules)
		settings->tree.idle_rules = idle_rules_new(NULL);
	idle_rules_add(settings->tree.idle_rules, key->subject, text);
}

/* A list that commas or blanks separate, whose items may be quoted or in brackets as in TOML. */
static void add_prefixes(const char *list, void (*add)(const char *prefix))
{
	static const char separators[] = ", \t\"'";
	size_t brackets = list[0] == '[' && text_ends_with(list, "]");
	char *copy = xstrndup(list + brackets, strlen(list) - 2 * brackets), *rest = copy;

	for (const char *prefix; (prefix = strsep(&rest, separators));)
		if (*prefix)
			add(prefix);
	free(copy);
}

static void add_application(UNUSED struct settings *settings, UNUSED const struct key *key,
			    const char *text)
{
	add_prefixes(text, origin_add_application);
}

static void add_library(UNUSED struct settings *settings, UNUSED const struct key *key,
			const char *text)
{
	add_prefixes(text, origin_add_library);
}

#define SETTING(kind, field) .type = &(kind), .offset = offsetof(struct settings, field)
#define RULE(of, by) .add_rule = add_category, .category = (of), .subject = (by)

static const struct key keys[] = {
	{ "display", "color", SETTING(value_boolean, color) },
	{ "display", "ascii", SETTING(value_boolean, ascii) },
	{ "display", "mouse", SETTING(value_boolean, mouse) },
	{ "table", "refresh", SETTING(value_refresh, refresh_ns) },
	{ "table", "window", SETTING(value_window, window_ns) },
	{ "table", "sort", SETTING(value_column, sort) },
	{ "latency", "enabled", SETTING(value_boolean, latency) },
	{ "latency", "yellow", SETTING(value_microseconds, latency_yellow_ns) },
	{ "latency", "red", SETTING(value_microseconds, latency_red_ns) },
	{ "thread_profiler", "enabled", SETTING(value_boolean, profiler_enabled) },
	{ "thread_profiler", "interval", SETTING(value_duration, sample_interval_ns) },
	{ "thread_profiler", "duration", SETTING(value_duration, profile_duration_ns) },
	{ "thread_profiler", "budget", SETTING(value_budget, budget_percent) },
	{ "thread_profiler", "directory", SETTING(value_string, directory) },
	{ "tree", "yellow", SETTING(value_percent, tree.yellow_percent) },
	{ "tree", "red", SETTING(value_percent, tree.red_percent) },
	{ "tree", "min_percent", SETTING(value_percent, tree.min_percent) },
	{ "tree", "application", .add_rule = add_application },
	{ "tree", "library", .add_rule = add_library },
	{ "idle", "frame", .add_rule = add_idle, .subject = CATEGORY_BY_FRAME },
	{ "idle", "file", .add_rule = add_idle, .subject = CATEGORY_BY_FILE },
	{ "idle", "thread", .add_rule = add_idle, .subject = CATEGORY_BY_THREAD },
	{ "categories", "web_frame", RULE(CATEGORY_WEB, CATEGORY_BY_FRAME) },
	{ "categories", "web_file", RULE(CATEGORY_WEB, CATEGORY_BY_FILE) },
	{ "categories", "web_thread", RULE(CATEGORY_WEB, CATEGORY_BY_THREAD) },
	{ "categories", "background_frame", RULE(CATEGORY_BACKGROUND, CATEGORY_BY_FRAME) },
	{ "categories", "background_file", RULE(CATEGORY_BACKGROUND, CATEGORY_BY_FILE) },
	{ "categories", "background_thread", RULE(CATEGORY_BACKGROUND, CATEGORY_BY_THREAD) },
	{ "categories", "other_frame", RULE(CATEGORY_OTHER, CATEGORY_BY_FRAME) },
	{ "categories", "other_file", RULE(CATEGORY_OTHER, CATEGORY_BY_FILE) },
	{ "categories", "other_thread", RULE(CATEGORY_OTHER, CATEGORY_BY_THREAD) },
};

struct reader {
	struct settings *settings;
	const char *name;
	const char *rest; /* of the text */
	int line;
	int section_line; /* where the present section began */
	int mistake_line; /* 0 until there is a mistake; reading stops at the first */
	struct error mistake;
};

/* In lower case, with underscores for dashes, and without the blanks around it. */
static char *normal_name(const char *name)
{
	char *normal = xstrdup(name + strspn(name, " \t"));
	size_t length = strlen(normal);

	while (length && isblank((unsigned char)normal[length - 1]))
		normal[--length] = '\0';
	for (char *c = normal; *c; c++) {
		if (*c >= 'A' && *c <= 'Z')
			*c += 'a' - 'A';
		else if (*c == '-' || *c == ' ')
			*c = '_';
	}
	return normal;
}

static bool refuse_key(struct reader *reader, const char *section, const char *name)
{
	struct spelling near_section = { .typed = section }, near_key = { .typed = name };
	struct error *err = &reader->mistake;
	const struct key *elsewhere = NULL;

	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		spelling_offer(&near_section, key->section);
		if (!strcmp(key->section, section))
			spelling_offer(&near_key, key->name);
		if (!strcmp(key->name, name))
			elsewhere = key;
	}
	if (near_section.nearest && near_section.distance) {
		reader->mistake_line = reader->section_line;
		return error_set(err, _("there is no section [%s]; did you mean [%s]?"), section,
				 near_section.nearest);
	}
	if (elsewhere)
		return error_set(err, _("'%s' belongs under [%s]"), name, elsewhere->section);
	if (near_key.nearest)
		return error_set(err, _("[%s] has no key '%s'; did you mean '%s'?"), section, name,
				 near_key.nearest);
	return error_set(err, _("[%s] has no key '%s'; threadtop.conf(5) lists the keys"), section,
			 name);
}

static bool expand_directory(struct settings *settings, struct error *err)
{
	const char *path = settings->directory, *home = caller_get()->home;

	if (text_starts_with(path, "~/") && home) {
		char *whole = xasprintf("%s%s", home, path + 1);

		settings->directory = intern(whole);
		free(whole);
		return true;
	}
	return path[0] == '/' || error_set(err, _("'%s' must start with / or ~/"), path);
}

static bool set_key(struct reader *reader, const struct key *key, const char *text)
{
	struct settings *settings = reader->settings;
	void *field = (char *)settings + key->offset;

	if (!*text)
		return error_set(&reader->mistake, _("'%s' has no value"), key->name);
	if (!key->type) {
		key->add_rule(settings, key, text);
		return true;
	}
	if (!key->type->parse(key->type, text, field, &reader->mistake))
		return false;
	if (field == &settings->profiler_enabled)
		settings->profiler_disabled_by =
			settings->profiler_enabled ? NULL : intern(reader->name);
	return field != &settings->directory || expand_directory(settings, &reader->mistake);
}

static bool set_named(struct reader *reader, const char *section, char *name, const char *text)
{
	char *dot = strchr(name, '.');

	/* "thread_profiler.enabled" needs no section. */
	if (dot) {
		*dot = '\0';
		section = name;
		name = dot + 1;
		reader->section_line = reader->line;
	}
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++)
		if (!strcmp(key->section, section) && !strcmp(key->name, name))
			return set_key(reader, key, text);
	return refuse_key(reader, section, name);
}

/*
 * Without quotes, or a comment that starts with " #"; inih has removed one that starts with " ;".
 */
static char *bare_value(const char *value)
{
	const char *close = *value && strchr("\"'", *value) ? strchr(value + 1, *value) : NULL;
	size_t length = 0;

	if (close && strchr("#", close[1 + strspn(close + 1, " \t")]))
		return xstrndup(value + 1, close - value - 1);
	for (size_t i = 0; value[i]; i++) {
		if (isblank((unsigned char)value[i]) && value[i + 1] == '#')
			break;
		if (!isblank((unsigned char)value[i]))
			length = i + 1;
	}
	return xstrndup(value, length);
}

static int take_pair(void *context, const char *typed_section, const char *typed_name,
		     const char *value)
{
	struct reader *reader = context;
	char *section = normal_name(typed_section), *name = normal_name(typed_name);
	char *text = bare_value(value ? value : "");

	if (!set_named(reader, section, name, text) && !reader->mistake_line)
		reader->mistake_line = reader->line;
	free(section);
	free(name);
	free(text);
	return 1;
}

/* Counts lines, and drops their indentation, which inih would take for a continued value. */
static char *next_line(char *out, int size, void *context)
{
	struct reader *reader = context;
	const char *line = reader->rest + strspn(reader->rest, " \t");
	size_t length = strcspn(line, "\r\n");

	if (!*line || reader->mistake_line)
		return NULL;
	reader->line++;
	reader->rest = line + length;
	reader->rest += text_starts_with(reader->rest, "\r\n") ? 2 : *reader->rest != '\0';
	if (*line == '[')
		reader->section_line = reader->line;
	if (*line == '#' || *line == ';')
		length = 0;
	if (length + 2 > (size_t)size) {
		reader->mistake_line = reader->line;
		error_set(&reader->mistake, _("the line is longer than %d bytes"), size - 2);
		return NULL;
	}
	snprintf(out, size, "%.*s\n", (int)length, line);
	return out;
}

/* Windows editors save "Unicode" as UTF-16 with a byte order mark. NULL if it is malformed. */
static char *from_utf16(const char *bytes, size_t size)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t room = 2 * size;
	char *text = xcalloc(room + 1, 1), *out = text, *in = (char *)bytes;
	bool opened = converter != (iconv_t)-1;

	if (!opened || iconv(converter, &in, &size, &out, &room) == (size_t)-1 ||
	    text + strlen(text) != out) {
		free(text);
		text = NULL;
	}
	if (opened)
		iconv_close(converter);
	return text;
}

/* UTF-8 without a byte order mark, or NULL for what is not text. */
static char *decode(const char *bytes, size_t size)
{
	if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
		return from_utf16(bytes, size);
	if (memchr(bytes, '\0', size))
		return NULL;

	size_t mark = size >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3) ? 3 : 0;

	return xstrndup(bytes + mark, size - mark);
}

/* Text copied from a web page has no-break spaces. */
static void plain_spaces(char *text)
{
	char *out = text;

	while (*text) {
		bool no_break = text_starts_with(text, "\xc2\xa0");

		*out++ = no_break ? ' ' : *text;
		text += no_break ? 2 : 1;
	}
	*out = '\0';
}

bool config_parse(struct settings *settings, const char *name, const char *bytes, size_t size,
		  struct error *err)
{
	char *text = decode(bytes, size);
	struct reader reader = { .settings = settings, .name = name, .rest = text };

	if (!text)
		return error_set(err, _("%s is not a text file; save it as UTF-8"), name);
	plain_spaces(text);

	int malformed = ini_parse_stream(next_line, &reader, take_pair, &reader);

	free(text);
	if (malformed)
		return error_set(err, "%s:%d: %s", name, malformed,
				 _("expected [section] or key = value"));
	if (reader.mistake_line)
		return error_set(err, "%s:%d: %s", name, reader.mistake_line, reader.mistake.text);
	return true;
}

/* Returns the size, or -1 with errno set. */
static ssize_t read_file(const char *path, char *bytes, bool as_caller)
{
	int fd = as_caller ? caller_open(path, O_RDONLY, 0) : open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = 0, got = fd;

	while (got >= 0 && (got = read(fd, bytes + size, LARGEST_FILE - size)) > 0)
		size += got;

	int cause = size == LARGEST_FILE ? EFBIG : errno;

	if (fd >= 0)
		close(fd);
	errno = cause;
	return got < 0 || size == LARGEST_FILE ? -1 : size;
}

enum source {
	SOURCE_MACHINE,
	SOURCE_USER,
	SOURCE_FLAG,
};

static bool load_file(struct settings *settings, const char *path, enum source source,
		      struct error *err)
{
	char *bytes = xmalloc(LARGEST_FILE);
	ssize_t size = read_file(path, bytes, source != SOURCE_MACHINE);
	bool valid = true;

	if (size >= 0) {
		error_debug("reading settings from %s", path);
		valid = config_parse(settings, path, bytes, size, err);
	} else if (source == SOURCE_FLAG) {
		valid = error_set_errno(err, _("cannot read the settings in %s"), path);
	} else if (errno != ENOENT && errno != ENOTDIR) {
		error_warn(_("going on without the settings in %s: %s"), path, strerror(errno));
	}
	free(bytes);
	return valid;
}

bool config_load(struct settings *settings, const char *path, struct error *err)
{
	char *own = caller_config_path("config"), *directory = caller_state_path("profiles");

	settings->directory = intern(directory);

	bool valid = load_file(settings, "/etc/threadtop.conf", SOURCE_MACHINE, err);

	if (valid && path)
		valid = load_file(settings, path, SOURCE_FLAG, err);
	else if (valid && own)
		valid = load_file(settings, own, SOURCE_USER, err);
	free(own);
	free(directory);
	return valid;
}

void config_print(FILE *out, const struct settings *settings)
{
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		if (!key->type)
			continue;

		char *text = key->type->show(key->type, (const char *)settings + key->offset);

		text_make_printable(text);
		fprintf(out, "  %s.%s = %s\n", key->section, key->name, text);
		free(text);
	}
}
