/*
 * Errors travel up as text, so that the screen can show them and only main() exits.
 * The text names the cause and the cure. The caller owns the struct.
 */
#pragma once

#include <stdbool.h>

#include "util/macros.h"

struct error {
	char text[1024];
};

/* Both return false, for `return error_set(...)`. `err` may be NULL. */
bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends ": " and the text of errno, which it keeps. */
bool error_set_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* One line on standard error, made safe to print. */
void error_warn(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same, under --verbose only. */
void error_debug(const char *format, ...) PRINTF_LIKE(1, 2);
void error_set_verbose(bool on);
bool error_is_verbose(void);

/* For what nothing can recover from. Calls `cleanup` first, which restores the terminal. */
_Noreturn void error_die(const char *message);
void error_on_die(void (*cleanup)(void));
