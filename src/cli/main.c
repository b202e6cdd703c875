#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/front.h"
#include "cli/privilege.h"
#include "monitor/monitor.h"
#include "ui/ui.h"
#include "util/i18n.h"
#include "util/units.h"

/* Were one of the standard three closed, the first file opened would take its place. */
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			return;
}

/* Translations need UTF-8 and a terminal that can show it. */
static void use_english(void)
{
	setlocale(LC_MESSAGES, "C");
}

static void set_up_process(void)
{
	reserve_standard_descriptors();
	setlocale(LC_ALL, "");
	setlocale(LC_NUMERIC, "C");
	bindtextdomain(PACKAGE, LOCALEDIR);
	textdomain(PACKAGE);
	if (ui_needs_ascii())
		use_english();
	/* A closed pipe and a file size limit are errors to handle, not reasons to die. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static int run(struct options *options, struct error *err)
{
	if (options->settings.ascii)
		use_english();
	if (options->help) {
		flags_print_help(stdout, options->command);
		return STATUS_OK;
	}
	if (options->version) {
		puts(PACKAGE_STRING);
		return STATUS_OK;
	}
	options->settings.ascii |= ui_needs_ascii();
	units_use_ascii(options->settings.ascii);
	if (privilege_watches(options))
		front_start();
	/* With a COMMAND, the session does it after the fork. */
	if (!options->scope.command || options->hosts.count)
		privilege_drop(options);
	return flags_commands[options->command].run(options, err);
}

int main(int argc, char **argv)
{
	struct options options;
	struct error err = { "" };

	set_up_process();

	int status = options_parse(&options, argc, argv, &err);

	if (status == STATUS_OK)
		status = run(&options, &err);
	if (err.text[0])
		error_warn("%s", err.text);
	front_release(status);
	monitor_linger();
	options_free(&options);
	return status;
}
