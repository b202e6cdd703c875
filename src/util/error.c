#include "util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

static bool verbose;
static void (*die_cleanup)(void);

bool error_set(struct error *err, const char *format, ...)
{
	va_list args;

	if (!err)
		return false;
	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	return false;
}

bool error_set_errno(struct error *err, const char *format, ...)
{
	int cause = errno;
	va_list args;

	if (!err)
		return false;
	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);

	size_t used = strlen(err->text);

	snprintf(err->text + used, sizeof(err->text) - used, ": %s", strerror(cause));
	errno = cause;
	return false;
}

static void PRINTF_LIKE(1, 0) print_line(const char *format, va_list args)
{
	char line[2048];

	vsnprintf(line, sizeof(line), format, args);
	text_make_printable(line);
	fprintf(stderr, "threadtop: %s\n", line);
}

void error_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_line(format, args);
	va_end(args);
}

void error_debug(const char *format, ...)
{
	va_list args;

	if (!verbose)
		return;
	va_start(args, format);
	print_line(format, args);
	va_end(args);
}

void error_set_verbose(bool on)
{
	verbose = on;
}

bool error_is_verbose(void)
{
	return verbose;
}

void error_die(const char *message)
{
	if (die_cleanup)
		die_cleanup();
	error_warn("%s", message);
	_exit(1);
}

void error_on_die(void (*cleanup)(void))
{
	die_cleanup = cleanup;
}
