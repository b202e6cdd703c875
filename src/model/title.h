/* What people call a program that an interpreter runs: its main class, jar, module or script. */
#pragma once

#include "model/process.h"

/* It comes from the target, so is not safe to print. */
struct title {
	char text[64];
};

/* "Bootstrap", "shop.jar", "manage.py"; empty for NULL, and for any other kind of command line. */
struct title title_of_command(const char *command_line);
/* The same; but also empty where the process has a name of its own, as a script with #! has. */
struct title title_of_process(const struct process *process);
/* Whether its command line is worth reading for that. */
bool title_is_likely(const struct process *process);
