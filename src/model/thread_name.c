#include "model/thread_name.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "util/alloc.h"
#include "util/hash.h"

#define DIGITS "0123456789"

static bool is_serial(const char *name, const char *number, size_t length)
{
	size_t before = number - name;
	bool in_word = before && isupper((unsigned char)number[-1]) &&
		       (before == 1 || number[-2] == ' ') && number[length] == ' ';
	bool port = (length == 4 || length == 5) && strpbrk(number + length, DIGITS);

	return !in_word && !port;
}

uint64_t thread_name_key(const char *name)
{
	uint64_t key = 1;

	for (const char *at = name; *at;) {
		size_t digits = strspn(at, DIGITS), length = digits ? digits : strcspn(at, DIGITS);
		bool serial = digits && is_serial(name, at, digits);

		key = hash_mix(key, serial ? 0 : hash_bytes(at, length));
		at += length;
	}
	return key;
}

void thread_name_merge(char *label, const char *name)
{
	while (*label && *name) {
		size_t own = strspn(label, DIGITS "#"), other = strspn(name, DIGITS "#");

		if (!own || !other) {
			label++;
			name++;
			continue;
		}
		if (own != other || memcmp(label, name, own) != 0) {
			memmove(label + 1, label + own, strlen(label + own) + 1);
			*label = '#';
			own = 1;
		}
		label += own;
		name += other;
	}
}

char *thread_name_pattern(const char *label)
{
	static const char number[] = "[0-9#]+";
	char *pattern = xmalloc(strlen(label) * strlen(number) + sizeof("^$"));
	char *end = stpcpy(pattern, "^");

	for (; *label; label++) {
		if (strchr("\\^$.[]|()*+?{}", *label))
			*end++ = '\\';
		end = *label == '#' ? stpcpy(end, number) : mempcpy(end, label, 1);
	}
	stpcpy(end, "$");
	return pattern;
}
