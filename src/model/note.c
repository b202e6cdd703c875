#include "model/note.h"

#include <pthread.h>
#include <stdio.h>

#include "util/hash.h"
#include "util/i18n.h"
#include "util/intern.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct hash translations; /* by the interned English */

static const char *PRINTF_LIKE(1, 0) spell(const char *format, va_list arguments)
{
	char line[2048];
	va_list copy;

	va_copy(copy, arguments);
	vsnprintf(line, sizeof(line), format, copy);
	va_end(copy);
	return intern(line);
}

const char *note_make_from(const char *format, va_list arguments)
{
	const char *english = spell(format, arguments), *local = spell(_(format), arguments);

	pthread_mutex_lock(&lock);
	hash_put(&translations, (uintptr_t)english, (void *)local);
	pthread_mutex_unlock(&lock);
	return english;
}

const char *note_make(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	const char *note = note_make_from(format, arguments);

	va_end(arguments);
	return note;
}

const char *note_translated(const char *note)
{
	pthread_mutex_lock(&lock);

	const char *local = hash_get(&translations, (uintptr_t)note);

	pthread_mutex_unlock(&lock);
	/* For an empty text gettext gives the catalogue's header. */
	return local ? local : *note ? _(note) : note;
}
