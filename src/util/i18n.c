#include "util/i18n.h"

/* gettext follows the calling thread's locale, and in "C" translates nothing. */
locale_t i18n_suspend(void)
{
	return uselocale(newlocale(LC_ALL_MASK, "C", NULL));
}

void i18n_resume(locale_t suspended)
{
	locale_t plain = uselocale(suspended);

	if (plain != suspended)
		freelocale(plain);
}
