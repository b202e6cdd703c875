#include "model/title.h"

#include <ctype.h>
#include <string.h>

#include "util/text.h"

/* Lists of options have a blank before and after each. */
struct interpreter {
	const char *name;	/* which a version may follow */
	const char *with_value; /* options whose value is the next word */
	const char *inline_code;
	bool classes; /* its main argument may be a class, with its package */
};

static const struct interpreter interpreters[] = {
	{ "java",
	  " -cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules "
	  "--limit-modules --add-opens --add-exports --add-reads --patch-module --source "
	  "--enable-native-access ",
	  "", true },
	{ "python", " -W -X --check-hash-based-pycs ", " -c ", false },
	{ "pypy", " -W -X --jit ", " -c ", false },
	{ "ruby", " -I -r -C -E ", " -e ", false },
	{ "node", " -r --require --import --loader -C --conditions ", " -e --eval -p --print ",
	  false },
	{ "dotnet", " --runtimeconfig --depsfile --additionalprobingpath --roll-forward ", "",
	  false },
	{ "perl", " -I ", " -e -E ", false },
	{ "php", " -c -d -S -t ", " -r ", false },
};

static const struct interpreter *find_interpreter(const char *program)
{
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++) {
		if (!text_starts_with(program, interpreters[i].name))
			continue;

		const char *version = program + strlen(interpreters[i].name);

		if (!version[strspn(version, "0123456789.")])
			return &interpreters[i];
	}
	return NULL;
}

static bool is_listed(const char *list, const char *word)
{
	for (const char *at = list; (at = strstr(at, word)); at++)
		if (at[-1] == ' ' && at[strlen(word)] == ' ')
			return true;
	return false;
}

static bool looks_like_class(const char *word)
{
	static const char letters[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_$.";

	return text_ends_with(word, ".java") ||
	       (!word[strspn(word, letters)] &&
		(isupper((unsigned char)*word) || strchr(word, '.')));
}

/*
 * The arguments come joined by blanks, and a value may hold some of its own, as in Java's
 * -XX:OnOutOfMemoryError=kill -9 %p.
 */
static const char *main_argument(const struct interpreter *interpreter, char **rest)
{
	bool value_may_go_on = false;

	for (const char *word; (word = strtok_r(NULL, " ", rest));) {
		if (is_listed(interpreter->inline_code, word))
			return NULL;
		if (is_listed(interpreter->with_value, word)) {
			strtok_r(NULL, " ", rest);
			value_may_go_on = false;
		} else if (is_listed(" -jar -m --module ", word)) {
			value_may_go_on = false;
		} else if (*word == '-') {
			value_may_go_on |= interpreter->classes && strchr(word, '=');
		} else if (*word != '@' && strcmp(word, "exec") != 0 &&
			   (!value_may_go_on || looks_like_class(word))) {
			return word;
		}
	}
	return NULL;
}

static const char *without_package(const char *name)
{
	const char *dot = strrchr(name, '.');
	bool is_file = dot && is_listed(" .jar .war .java ", dot);

	return dot && !is_file ? dot + 1 : name;
}

struct title title_of_command(const char *command_line)
{
	struct title title = { "" };
	char *words = xstrdup(command_line ? command_line : ""), *rest;
	const char *program = strtok_r(words, " ", &rest);
	const struct interpreter *interpreter =
		program ? find_interpreter(text_basename(program)) : NULL;
	const char *argument = interpreter ? main_argument(interpreter, &rest) : NULL;

	if (argument) {
		const char *name = text_basename(argument);

		text_copy(title.text, sizeof(title.text),
			  interpreter->classes ? without_package(name) : name);
	}
	free(words);
	return title;
}

bool title_is_likely(const struct process *process)
{
	return find_interpreter(process->comm);
}

struct title title_of_process(const struct process *process)
{
	return title_of_command(title_is_likely(process) ? process->command_line : NULL);
}
