/* Durations as users write them on a command line. */
#ifndef GRUNNING_BASE_DURATION_H
#define GRUNNING_BASE_DURATION_H

#include "base/compiler.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* What to tell the user: the option, then duration_parse()'s result, then the text. */
#define DURATION_COMPLAINT "%s %s, not '%s'"

/* Reads "500ms", "1m30s", or "2" for seconds. Returns NULL, or what is wrong with it. */
static inline const char *duration_parse(const char *text, int64_t *nanos)
{
	static const struct {
		const char *name;
		int64_t nanos;
	} units[] = {
		{ "", SECOND },		{ "ns", 1 },
		{ "us", MICROSECOND },	{ "µs", MICROSECOND },
		{ "ms", MILLISECOND },	{ "s", SECOND },
		{ "m", 60 * SECOND },	{ "min", 60 * SECOND },
		{ "h", 3600 * SECOND },
	};
	/* A host's decimal point may be a comma. libc has this locale built in, and allocates none.
	 */
	locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL);
	double total = 0;
	const char *at = text;

	do { /* "1m30s" is two terms. */
		size_t digits = strspn(at, "0123456789.");
		size_t letters = strcspn(at + digits, "0123456789.");
		size_t unit = at == text ? 0 : 1;
		char *end;
		double number = strtod_l(at, &end, c_locale);

		while (unit < ARRAY_SIZE(units) &&
		       (strlen(units[unit].name) != letters ||
			strncmp(units[unit].name, at + digits, letters) != 0))
			unit++;
		if (!digits || end != at + digits || unit == ARRAY_SIZE(units))
			return "needs a duration such as 30s, 500ms or 2m";
		total += number * (double)units[unit].nanos;
		at += digits + letters;
	} while (*at);
	if (!(total >= 1) || total > 365 * 86400 * (double)SECOND)
		return "must be more than zero and at most a year";
	*nanos = (int64_t)total;
	return NULL;
}

#endif
