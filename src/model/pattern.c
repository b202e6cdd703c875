#include "model/pattern.h"

#include <fnmatch.h>
#include <string.h>

bool pattern_fits(const char *pattern, const char *text)
{
	if (!pattern)
		return true;
	if (!text)
		return false;

	/* fnmatch() is slow in a UTF-8 locale, and nearly every text lacks the first fixed part. */
	const char *fixed = pattern + strspn(pattern, "*");

	if (fixed == pattern && *fixed != *text && !strchr("?[\\", *fixed))
		return false;
	if (!memmem(text, strlen(text), fixed, strcspn(fixed, "*?[\\")))
		return false;
	return !fnmatch(pattern, text, 0);
}

bool pattern_any_fits(const char *const *patterns, const char *text)
{
	if (!patterns)
		return true;
	for (; text && *patterns; patterns++)
		if (pattern_fits(*patterns, text))
			return true;
	return false;
}
