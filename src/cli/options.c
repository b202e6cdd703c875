#include "cli/options.h"

#include <getopt.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/config.h"
#include "cli/flags.h"
#include "cli/spelling.h"
#include "model/secrets.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"

enum {
	/* getopt_long() returns this plus a long flag's row, and 1 for a word that is no flag. */
	FIRST_LONG = 256,
	NOT_A_FLAG = 1,
};

struct given {
	const struct flag *flag;
	const char *text;
};

/* The command line, split but not yet understood: the config files must be read first. */
struct arguments {
	VEC(struct given) flags;
	VEC(const char *) words;
	char **after_dashes; /* NULL without "--" */
};

static const struct flag *flag_of_code(int code)
{
	if (code >= FIRST_LONG)
		return &flags_all[code - FIRST_LONG];
	for (const struct flag *flag = flags_all; code && flag->name; flag++)
		if (flag->letter == code)
			return flag;
	return NULL;
}

static bool refuse_unknown(const char *word, struct error *err)
{
	size_t dashes = strspn(word, "-"), length = strcspn(word, "=");
	char *name = xstrndup(word + dashes, length - dashes);
	struct spelling spelling = { .typed = name };

	for (const struct flag *flag = flags_all; flag->name; flag++)
		spelling_offer(&spelling, flag->name);
	free(name);
	if (spelling.nearest)
		return error_set(err, _("there is no option %.*s; did you mean --%s?"), (int)length,
				 word, spelling.nearest);
	return error_set(err, _("there is no option %.*s; see threadtop --help"), (int)length,
			 word);
}

static bool refuse_flag(int code, const char *word, struct error *err)
{
	const struct flag *flag = flag_of_code(optopt);

	if (flag && code == ':')
		return error_set(err, _("%s needs a value: %s"), word, flag->placeholder);
	if (flag)
		return error_set(err, _("--%s takes no value"), flag->name);
	return refuse_unknown(word, err);
}

static bool is_pid_list(const char *word)
{
	return *word && !word[strspn(word, "0123456789,")];
}

static bool split_with(const char *letters, const struct option *longs, int argc, char **argv,
		       struct arguments *arguments, struct error *err)
{
	bool after_pid = false; /* as in an unquoted -p $(pgrep x) */

	optind = 0;
	for (;;) {
		int at = MAX(optind, 1), code = getopt_long(argc, argv, letters, longs, NULL);

		if (code == -1) {
			arguments->after_dashes = at < argc ? &argv[at + 1] : NULL;
			return true;
		}
		if (code == '?' || code == ':')
			return refuse_flag(code, argv[at], err);
		if (code == NOT_A_FLAG && after_pid && is_pid_list(optarg))
			code = 'p';
		after_pid = flag_of_code(code) && flag_of_code(code)->letter == 'p';
		if (code == NOT_A_FLAG)
			vec_push(&arguments->words, optarg);
		else
			vec_push(&arguments->flags, (struct given){ flag_of_code(code), optarg });
	}
}

static bool split(int argc, char **argv, struct arguments *arguments, struct error *err)
{
	VEC(struct option) longs = { 0 };
	char letters[128] = "-:", *next = letters + strlen(letters);

	for (const struct flag *flag = flags_all; flag->name; flag++) {
		if (flag > flags_all && !strcmp(flag->name, flag[-1].name))
			continue;
		vec_push(&longs, (struct option){ flag->name, flag->placeholder != NULL, NULL,
						  FIRST_LONG + (int)(flag - flags_all) });
		if (flag->letter)
			*next++ = flag->letter;
		if (flag->letter && flag->placeholder)
			*next++ = ':';
	}
	vec_push(&longs, (struct option){ 0 });

	bool valid = split_with(letters, longs.at, argc, argv, arguments, err);

	vec_free(&longs);
	return valid;
}

static const struct given *find_given(const struct arguments *arguments, const char *name)
{
	const struct given *last = NULL;

	vec_each(given, &arguments->flags)
		if (!strcmp(given->flag->name, name))
			last = given;
	return last;
}

/* The advice names every PID that was typed. */
static bool refuse_pids(const struct arguments *arguments, const char *word, struct error *err)
{
	char *list = NULL;

	vec_each(other, &arguments->words) {
		char *shorter = list;

		if (!is_pid_list(*other))
			continue;
		list = shorter ? xasprintf("%s,%s", shorter, *other) : xstrdup(*other);
		free(shorter);
	}
	error_set(err, _("'%s' is not understood; to watch a PID, use -p %s"), word, list);
	free(list);
	return false;
}

static bool refuse_word(const struct arguments *arguments, const char *word, struct error *err)
{
	if (is_pid_list(word))
		return refuse_pids(arguments, word, err);
	return error_set(err,
			 _("'%s' is not understood; -C NAME watches a running program, and "
			   "-- COMMAND starts one; see threadtop --help"),
			 word);
}

static bool choose_command(struct options *options, const struct arguments *arguments,
			   struct error *err)
{
	options->command = find_given(arguments, "batch") ? COMMAND_BATCH : COMMAND_TOP;
	if (!arguments->words.count)
		return true;

	struct spelling spelling = { .typed = arguments->words.at[0] };

	for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
		const char *name = flags_commands[id].name;

		if (name && !strcmp(name, spelling.typed)) {
			options->command = id;
			return true;
		}
		if (name)
			spelling_offer(&spelling, name);
	}
	if (spelling.nearest)
		return error_set(err, _("there is no command '%s'; did you mean '%s'?"),
				 spelling.typed, spelling.nearest);
	return refuse_word(arguments, spelling.typed, err);
}

static bool take_operands(struct options *options, const struct arguments *arguments,
			  struct error *err)
{
	enum command_id command = options->command;
	char **rest = arguments->after_dashes;

	if (command == COMMAND_REPORT || command == COMMAND_VIEW) {
		for (size_t i = 1; i < arguments->words.count; i++)
			vec_push(&options->files, arguments->words.at[i]);
		for (; rest && *rest; rest++)
			vec_push(&options->files, *rest);
		return options->files.count ||
		       error_set(err, _("%s needs a FILE; threadtop profiles lists the saved ones"),
				 flags_commands[command].title);
	}
	if ((command == COMMAND_PROFILES || command == COMMAND_CHECK ||
	     command == COMMAND_REPLAY) &&
	    (rest || arguments->words.count > 1))
		return error_set(err, _("%s takes no argument"), flags_commands[command].title);
	if (arguments->words.count > 1)
		return refuse_word(arguments, arguments->words.at[1], err);
	options->scope.command = rest;
	return !rest || *rest || error_set(err, _("-- must be followed by a COMMAND to start"));
}

static bool apply_flag(struct options *options, const struct given *given, struct error *err)
{
	const struct flag *flag = given->flag;
	struct error cause;
	char name[32];

	if (!(flag->commands & 1U << options->command) && flag[1].name &&
	    !strcmp(flag->name, flag[1].name))
		flag++;
	if (flag->letter)
		snprintf(name, sizeof(name), "-%c", flag->letter);
	else
		snprintf(name, sizeof(name), "--%s", flag->name);
	if (!(flag->commands & 1U << options->command)) {
		enum command_id owner = __builtin_ctz(flag->commands);

		if (options->command == COMMAND_TOP)
			return error_set(err, _("%s is not for the live screen, but for %s"), name,
					 flags_commands[owner].title);
		return error_set(err, _("%s does not take %s; see %s --help"),
				 flags_commands[options->command].title, name,
				 flags_commands[options->command].title);
	}
	return flag->type->parse(flag->type, given->text, (char *)options + flag->offset, &cause) ||
	       error_set(err, "%s: %s", name, cause.text);
}

static int count_scopes(const struct scope_options *scope)
{
	return !!scope->pids.count + !!scope->comms.count + !!scope->cgroup + !!scope->command;
}

bool options_have_scope(const struct options *options)
{
	return count_scopes(&options->scope);
}

static bool check_scope(const struct options *options, struct error *err)
{
	const struct scope_options *scope = &options->scope;
	int kinds = count_scopes(scope);

	if (kinds > 1)
		return error_set(err, _("give only one of -p, -C, --cgroup and -- COMMAND"));
	if (!kinds && scope->children)
		return error_set(err, _("--children needs -p or -C"));
	if (!kinds && options->command == COMMAND_PROFILE)
		return error_set(err, _("say what to profile: -p PID, -C NAME, --cgroup PATH or "
					"-- COMMAND"));
	return true;
}

static bool check_history(const struct options *options, const struct arguments *arguments,
			  struct error *err)
{
	const struct history_options *history = &options->history;

	if (history->to_ns && history->from_ns > history->to_ns)
		return error_set(err, _("--from is after --to; give both with their dates"));
	if (options->command == COMMAND_DUMP && !history->at_ns && find_given(arguments, "dir"))
		return error_set(err, _("--dir reads history, so it needs --at WHEN"));
	if (options->command == COMMAND_DUMP && history->at_ns &&
	    (options->duration_ns || options->scope.command))
		return error_set(err,
				 _("--at reads history, so it takes neither -D nor a COMMAND"));
	if (options->command != COMMAND_REPLAY)
		return true;
	if (options->batch && history->at_ns)
		return error_set(err, _("replay -b takes --from and --to; for one moment, use "
					"threadtop dump --at"));
	if (!options->batch && (history->from_ns || history->to_ns || options->json ||
				options->output || options->iterations))
		return error_set(err, _("--from, --to, --json, -n and -o are for replay -b; the "
					"screen takes --at"));
	return true;
}

static bool check_together(const struct options *options, struct error *err)
{
	if (options->json && options->prometheus)
		return error_set(err, _("give only one of --json and --prometheus"));
	if (options->push && !options->hosts.count)
		return error_set(err, _("--push needs --host"));
	if (options->diff && options->files.count != 2)
		return error_set(err, _("--diff needs two files, OLD and NEW"));
	if (options->diff && options->format == REPORT_TRACE)
		return error_set(err, _("a trace shows one profile, so it takes no --diff"));
	if ((options->only_failed || options->min_latency_ns) && !options->settings.latency)
		return error_set(err, _("--failed and --min-latency need the latency probes, which "
					"--no-latency or a config file has turned off"));
	return check_scope(options, err) && tree_settings_check(&options->settings.tree, err);
}

static bool apply_flags(struct options *options, const struct arguments *arguments,
			struct error *err)
{
	const char *no_color = getenv("NO_COLOR");

	if (no_color && *no_color)
		options->settings.color = false;
	if (options->command == COMMAND_DUMP || options->command == COMMAND_RECORD)
		options->settings.latency = false;
	vec_each(given, &arguments->flags)
		if (!apply_flag(options, given, err))
			return false;
	options->format_given = find_given(arguments, "format");
	if (options->settings.full_command)
		secrets_reveal();
	if (find_given(arguments, "interval") && !find_given(arguments, "budget"))
		options->settings.budget_percent = 0;
	return true;
}

static int understand(struct options *options, const struct arguments *arguments, struct error *err)
{
	const struct given *config = find_given(arguments, "config");

	if (!choose_command(options, arguments, err))
		return STATUS_USAGE;
	options->help = find_given(arguments, "help");
	options->version = find_given(arguments, "version");
	if (options->help || options->version)
		return STATUS_OK;
	error_set_verbose(find_given(arguments, "verbose"));
	if (!config_load(&options->settings, config ? config->text : NULL, err))
		return STATUS_FAILURE;
	if (!apply_flags(options, arguments, err) || !take_operands(options, arguments, err) ||
	    !check_together(options, err) || !check_history(options, arguments, err))
		return STATUS_USAGE;
	return STATUS_OK;
}

int options_parse(struct options *options, int argc, char **argv, struct error *err)
{
	struct arguments arguments = { 0 };

	*options = (struct options){
		.settings = settings_default(),
		.history = { .dir = HISTORY_DEFAULT_DIR,
			     .keep_ns = 7 * 24 * 3600 * NS_PER_S,
			     .max_bytes = 1 << 30 },
	};

	int status = split(argc, argv, &arguments, err) ? understand(options, &arguments, err)
							: STATUS_USAGE;

	vec_free(&arguments.flags);
	vec_free(&arguments.words);
	return status;
}

void options_free(struct options *options)
{
	vec_each(host, &options->hosts)
		free(*host);
	vec_free(&options->hosts);
	vec_free(&options->files);
	vec_free(&options->scope.pids);
	vec_free(&options->scope.comms);
	settings_free(&options->settings);
}
