/* Hides likely secrets in a command line that is to be saved or shared. */
#pragma once

/*
 * A copy, for the caller to free, with "***" for: the value of an option, property or variable
 * whose name speaks of a secret; the password in a URL; the password options of well-known clients;
 * and words shaped like well-known tokens. NULL gives NULL. Masking twice changes nothing more.
 */
char *secrets_mask(const char *command_line);

/* For --full-command: from now on secrets_mask() only copies. Call it before any thread starts. */
void secrets_reveal(void);
