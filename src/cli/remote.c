#include "cli/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/when.h"
#include "proc/caller.h"
#include "util/clock.h"
#include "util/i18n.h"

/*
 * ssh does not pass signals on, so a subshell waits for a line and signals the shell's PID, which
 * by then is threadtop's. It is given to sh because the login shell may be of another family.
 */
#define STOPPABLE                                                                                  \
	"exec 3<&0; (read -r line <&3 && kill $$) >/dev/null 2>&1 & exec \"$@\" 3<&- </dev/null"

/*
 * Saves the first $1 bytes of its input as a program in a private folder, puts its path in place of
 * the first PLACEHOLDER among the other arguments, and runs those. The folder goes when they end.
 */
#define PLACEHOLDER "pushed-threadtop"
#define PUSHING                                                                                    \
	"folder=$(mktemp -d) || exit; trap 'rm -rf \"$folder\"' EXIT; trap exit HUP INT PIPE "     \
	"TERM; "                                                                                   \
	"file=$folder/threadtop; head -c $1 >\"$file\" && [ $(wc -c <\"$file\") = $1 ] && "        \
	"chmod 700 \"$file\" || exit; shift; for word; do shift; "                                 \
	"[ \"$word\" = " PLACEHOLDER " ] && [ \"$file\" ] && word=$file file=; "                   \
	"set -- \"$@\" \"$word\"; done; \"$@\""

/* ssh joins its arguments, and the remote shell splits them again. */
static void write_word(FILE *out, const char *word)
{
	fputs(" '", out);
	for (; *word; word++)
		if (*word == '\'' || *word == '\\') /* fish reads a backslash within quotes */
			fprintf(out, "'\\%c'", *word);
		else
			putc(*word, out);
	putc('\'', out);
}

static void write_option(FILE *out, const char *flag, const char *value)
{
	if (!value)
		return;
	fprintf(out, " %s", flag);
	write_word(out, value);
}

static void write_time(FILE *out, const char *flag, uint64_t ns)
{
	fprintf(out, " %s %" PRIu64 ".%09" PRIu64, flag, ns / NS_PER_S, ns % NS_PER_S);
}

/* Merged counts must each stand for the same time, so our interval goes before a host's own. */
static void write_sampling(FILE *out, const struct settings *settings, uint64_t duration_ns)
{
	if (duration_ns)
		write_time(out, "-D", duration_ns);
	write_time(out, "-i", settings->sample_interval_ns);
	if (settings->budget_percent)
		fprintf(out, " --budget %f", settings->budget_percent);
}

/* As one list: a host with an earlier release would silently keep only the last of several -C. */
static void write_names(FILE *out, const struct scope_options *scope)
{
	VEC(char) list = { 0 };

	vec_each(name, &scope->comms) {
		for (const char *c = *name; *c; c++) {
			if (*c == ',')
				vec_push(&list, '\\');
			vec_push(&list, *c);
		}
		vec_push(&list, ',');
	}
	if (list.count)
		list.at[list.count - 1] = '\0';
	write_option(out, "-C", list.at);
	vec_free(&list);
}

static void write_scope(FILE *out, const struct scope_options *scope)
{
	for (size_t i = 0; i < scope->pids.count; i++)
		fprintf(out, "%s%d", i ? "," : " -p ", scope->pids.at[i]);
	write_names(out, scope);
	write_option(out, "--cgroup", scope->cgroup);
	if (scope->children)
		fputs(" --children", out);
	if (scope->command)
		fputs(" --", out);
	for (char **word = scope->command; word && *word; word++)
		write_word(out, *word);
}

static void write_dump(FILE *out, const struct options *options)
{
	const struct tree_settings *tree = &options->settings.tree;
	const struct {
		bool on;
		const char *flag;
	} switches[] = {
		{ options->json, "--json" },  { options->all, "--all" },
		{ tree->parked, "--parked" }, { tree->native, "--native" },
		{ tree->kernel, "--kernel" }, { options->settings.ascii, "--ascii" },
	};

	fputs(" dump", out);
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (switches[i].on)
			fprintf(out, " %s", switches[i].flag);
	if (options->duration_ns)
		write_time(out, "-D", options->duration_ns);
	/* With its offset, since the host may be in another time zone. */
	if (options->history.at_ns) {
		write_option(out, "--at", when_spell(options->history.at_ns).text);
		write_option(out, "--dir", options->history.dir);
	}
}

/* The user's own shell words, such as "sudo -n threadtop". A pushed program replaces the last. */
static void write_program(FILE *out, bool pushed)
{
	const char *words = getenv("THREADTOP_REMOTE");

	if (!words || !*words)
		words = "threadtop";

	size_t kept = strlen(words);

	while (pushed && kept && words[kept - 1] == ' ')
		kept--;
	while (pushed && kept && words[kept - 1] != ' ')
		kept--;
	fprintf(out, " %.*s%s", (int)kept, words, pushed ? PLACEHOLDER : "");
}

static char *make_command(const struct options *options, uint64_t duration_ns, size_t pushed)
{
	char *command = NULL;
	size_t size;
	FILE *out = open_memstream(&command, &size);

	if (!out)
		error_die(_("out of memory"));
	fputs("exec sh -c", out);
	if (pushed) {
		write_word(out, PUSHING);
		fprintf(out, " sh %zu sh -c", pushed);
	}
	write_word(out, STOPPABLE);
	fputs(" sh", out);
	write_program(out, pushed);
	if (options->command == COMMAND_DUMP) {
		write_dump(out, options);
	} else {
		fputs(" profile -o -", out);
		write_sampling(out, &options->settings, duration_ns);
	}
	if (options->settings.full_command)
		fputs(" --full-command", out);
	write_scope(out, &options->scope);
	if (fclose(out))
		error_die(_("out of memory"));
	return command;
}

/* The one that is named; or else this program, if it has no loader; or else the one beside it. */
static char *portable_path(void)
{
	const char *named = getenv("THREADTOP_PORTABLE");

	if (named && *named)
		return xstrdup(named);

	char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		return xstrdup("threadtop-portable");
	if (!getauxval(AT_BASE))
		return self;

	char *path = xasprintf("%.*s/threadtop-portable", (int)(strrchr(self, '/') - self), self);

	free(self);
	return path;
}

static bool map_program(struct remote *remote, struct error *err)
{
	char *path = portable_path();
	int fd = caller_open(path, O_RDONLY | O_NONBLOCK, 0);
	struct stat status;
	char *bytes = fd < 0 || fstat(fd, &status)
			      ? MAP_FAILED
			      : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED) {
		error_set(err,
			  _("cannot push %s: %s. Build it with ./bootstrap portable, or set "
			    "THREADTOP_PORTABLE to its path"),
			  path, strerror(errno));
	} else {
		remote->program = bytes;
		remote->size = status.st_size;
	}
	if (fd >= 0)
		close(fd);
	free(path);
	return remote->program;
}

bool remote_prepare(struct remote *remote, const struct options *options, uint64_t duration_ns,
		    struct error *err)
{
	*remote = (struct remote){ 0 };
	if (options->push && !map_program(remote, err))
		return false;
	remote->command = make_command(options, duration_ns, remote->size);
	return true;
}

void remote_free(struct remote *remote)
{
	if (remote->program)
		munmap(remote->program, remote->size);
	free(remote->command);
}
