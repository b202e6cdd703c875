/*
 * A command line comes as one string with blanks between its arguments, so a word is a run of
 * other characters, or a quoted run. Each word is searched for the secrets within it, and may also
 * announce that the next word is one.
 */
#include "model/secrets.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"
#include "util/vec.h"

#define MASK "***"
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum {
	LONGEST_NAME = 128,
};

/* Found anywhere in a name, which is in lower case and has lost its dashes, dots and the like. */
static const char *const *const secret_parts =
	WORDS("password", "passwd", "passphrase", "secret", "token", "credential", "apikey",
	      "accesskey", "privatekey", "licensekey", "authorization", "requirepass", "masterauth",
	      "storepass", "keypass", "cookie", "signature", "accountkey");
/* These count only as a name's last word: "db.pass" and "dbPass", but not "bypass". */
static const char *const *const secret_ends =
	WORDS("pass", "pwd", "pw", "key", "auth", "creds", "dsn", "sig", "psk", "jwt", "pin");
/* A name that ends so tells where a secret is, or something about it. */
static const char *const *const harmless_ends =
	WORDS("file", "path", "dir", "stdin", "ttl", "timeout", "length", "type", "url", "enabled");

static const char *const *const token_shapes =
	WORDS("eyJ*.eyJ*.*", "gh[opsur]_??????????*", "github_pat_*", "glpat-*", "xox[abprs]-*",
	      "sk-????????????????????*", "[sr]k_live_*", "A[KS]IA????????????????",
	      "hvs.????????*", "AIza??????????????????????????????*");

/* Programs that take a password after a single letter. */
static const struct client {
	const char *program; /* a wildcard */
	const char *letters;
	bool only_attached; /* "-p word" asks for the password, and names a database */
	bool once;	    /* the options that follow are another program's */
	bool after_colon;   /* the value is "user:password" */
} clients[] = {
	{ "mysql*", .letters = "p", .only_attached = true },
	{ "mariadb*", .letters = "p", .only_attached = true },
	{ "mongo*", .letters = "p" },
	{ "sshpass", .letters = "p", .once = true },
	{ "redis-*", .letters = "a" },
	{ "valkey-*", .letters = "a" },
	{ "ldap*", .letters = "w" },
	{ "sqlcmd", .letters = "P" },
	{ "ipmitool", .letters = "P" },
	{ "mosquitto_*", .letters = "P" },
	{ "curl", .letters = "uU", .after_colon = true },
};

enum expected {
	EXPECT_NOTHING,
	EXPECT_VALUE,	 /* a secret, unless it is another option */
	EXPECT_SECRET,	 /* whatever it looks like */
	EXPECT_USER_PAIR /* "user:password" */
};

struct masker {
	VEC(char) out;
	const struct client *client; /* the latest that was named */
	enum expected expected;
};

static bool revealed;

static void emit(struct masker *masker, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		vec_push(&masker->out, text[i]);
}

static void emit_masked(struct masker *masker, const char *kept, size_t length)
{
	emit(masker, kept, length);
	emit(masker, MASK, strlen(MASK));
}

static bool is_listed(const char *const *patterns, const char *text)
{
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, text, 0))
			return true;
	return false;
}

static bool is_name_character(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

/* Whether the name that ends just before `end`, and starts no earlier than `start`, is a secret's.
 */
static bool names_secret(const char *start, const char *end)
{
	char squeezed[LONGEST_NAME + 1];
	size_t length = 0, last_word = 0;
	const char *name;

	while (end > start && strchr("\"'\\", end[-1]))
		end--;
	for (name = end; name > start && end - name < LONGEST_NAME && is_name_character(name[-1]);)
		name--;
	if (end - name > 2 && text_starts_with(name, "-D"))
		name += 2;
	for (const char *c = name; c < end; c++) {
		if (!isalnum((unsigned char)*c))
			continue;
		if (c > name && (!isalnum((unsigned char)c[-1]) ||
				 (islower((unsigned char)c[-1]) && isupper((unsigned char)*c))))
			last_word = length;
		squeezed[length++] = (char)tolower((unsigned char)*c);
	}
	squeezed[length] = '\0';
	if (is_listed(harmless_ends, squeezed + last_word))
		return false;
	for (const char *const *part = secret_parts; *part; part++)
		if (strstr(squeezed, *part))
			return true;
	return is_listed(secret_ends, squeezed + last_word);
}

/* Of the value at `value`. Only within a URL or a list does one end before its word does. */
static size_t value_length(const char *word, const char *value)
{
	const char *name = value - 1;

	while (name > word && is_name_character(name[-1]))
		name--;
	if (name > word && strchr("?&;", name[-1]))
		return strcspn(value, name[-1] == ';' ? ";" : "&");
	return strlen(value);
}

/* Of the password that follows `colon` in "user:password@host"; or 0. It may hold an '@' itself. */
static size_t password_length(const char *word, const char *colon)
{
	const char *user = colon;

	while (user > word && !strchr("/=,:", user[-1]))
		user--;

	bool in_url = user - word >= 3 && text_starts_with(user - 3, "://");
	const char *at = memrchr(colon, '@', strcspn(colon, in_url ? "" : "/"));

	if (!at || text_starts_with(colon, "://") || text_starts_with(at, "@sha256:"))
		return 0;

	/* In "//host:80/a@b" the colon is a port's. */
	size_t digits = strspn(colon + 1, "0123456789");

	return digits && strchr("/?,", colon[1 + digits]) ? 0 : at - colon - 1;
}

/* A colon after a path separates a list, such as a class path. */
static bool is_assignment(const char *word, const char *sign)
{
	const char *name = sign;

	while (name > word && is_name_character(name[-1]))
		name--;
	return *sign == '=' ||
	       (!text_starts_with(sign, "://") && (name <= word + 1 || name[-1] != '/'));
}

static void mask_within(struct masker *masker, const char *word)
{
	const char *kept = word;

	for (const char *c = word; *c; c++) {
		size_t length = 0;

		if (*c != '=' && *c != ':')
			continue;
		if (*c == ':')
			length = password_length(kept, c);
		if (!length && c[1] && is_assignment(word, c) && names_secret(kept, c))
			length = value_length(kept, c + 1);
		if (!length && *c == '=' && is_listed(token_shapes, c + 1))
			length = strlen(c + 1);
		if (length) {
			emit_masked(masker, kept, c + 1 - kept);
			c += length;
			kept = c + 1;
		}
	}
	emit(masker, kept, strlen(kept));
}

static void mask_user_pair(struct masker *masker, const char *word)
{
	const char *colon = strchr(word, ':');

	if (colon)
		emit_masked(masker, word, colon + 1 - word);
	else
		emit(masker, word, strlen(word));
}

/* Returns whether the word is the password option of the latest client, and so is dealt with. */
static bool mask_client_option(struct masker *masker, const char *word)
{
	const struct client *client = masker->client;

	if (client && client->after_colon &&
	    (!strcmp(word, "--user") || !strcmp(word, "--proxy-user")))
		masker->expected = EXPECT_USER_PAIR;
	if (!client || word[0] != '-' || !word[1] || !strchr(client->letters, word[1]))
		return false;
	if (client->once)
		masker->client = NULL;
	if (!word[2]) {
		emit(masker, word, 2);
		if (!client->only_attached)
			masker->expected = client->after_colon ? EXPECT_USER_PAIR : EXPECT_SECRET;
	} else if (client->after_colon) {
		mask_user_pair(masker, word);
	} else {
		emit_masked(masker, word, 2);
	}
	return true;
}

static bool is_scheme_of_header(const char *word)
{
	return !strcasecmp(word, "Bearer") || !strcasecmp(word, "Basic");
}

static enum expected announced_by(const char *word)
{
	const char *end = word + strlen(word);

	if (!strcasecmp(word, "Bearer"))
		return EXPECT_SECRET;
	if (end[-1] == ':')
		return names_secret(word, end - 1) ? EXPECT_SECRET : EXPECT_NOTHING;
	if (word[0] != '-' || strpbrk(word, "=:") || text_starts_with(word, "--no-") ||
	    text_starts_with(word, "--skip-"))
		return EXPECT_NOTHING;
	return names_secret(word, end) ? EXPECT_VALUE : EXPECT_NOTHING;
}

static void mask_word(struct masker *masker, const char *word)
{
	enum expected expected = masker->expected;

	masker->expected = EXPECT_NOTHING;
	if (expected == EXPECT_USER_PAIR) {
		mask_user_pair(masker, word);
	} else if (expected == EXPECT_SECRET && is_scheme_of_header(word)) {
		emit(masker, word, strlen(word));
		masker->expected = EXPECT_SECRET;
	} else if (expected == EXPECT_SECRET || (expected == EXPECT_VALUE && word[0] != '-') ||
		   is_listed(token_shapes, word)) {
		emit_masked(masker, word, 0);
	} else if (!mask_client_option(masker, word)) {
		mask_within(masker, word);
		masker->expected = masker->expected ?: announced_by(word);
		for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
			if (!fnmatch(clients[i].program, text_basename(word), 0))
				masker->client = &clients[i];
	}
}

/* A quote holds blanks within a word only where it starts a secret, as in a script given to sh. */
static size_t word_length(const struct masker *masker, const char *text)
{
	size_t length = strcspn(text, " \t\n"), quote = strcspn(text, "\"' \t\n");
	bool starts_secret = quote ? text[quote - 1] == '=' && names_secret(text, text + quote - 1)
				   : masker->expected != EXPECT_NOTHING;
	const char *close =
		quote < length && starts_secret ? strchr(text + quote + 1, text[quote]) : NULL;

	return close ? close - text + strcspn(close, " \t\n") : length;
}

void secrets_reveal(void)
{
	revealed = true;
}

char *secrets_mask(const char *command_line)
{
	struct masker masker = { 0 };

	if (!command_line)
		return NULL;
	if (revealed)
		return xstrdup(command_line);
	for (const char *rest = command_line; *rest;) {
		size_t length = strspn(rest, " \t\n");

		if (length) {
			emit(&masker, rest, length);
		} else {
			length = word_length(&masker, rest);

			char *word = xstrndup(rest, length);

			mask_word(&masker, word);
			free(word);
		}
		rest += length;
	}
	emit(&masker, "", 1);
	return masker.out.at;
}
