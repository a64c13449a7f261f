/* Checking and matching a list of events. */
#include "probes/trace/protocol/selection.h"

#include <fnmatch.h>
#include <string.h>

#define SEPARATORS ", "

int selection_check(const char *list, struct problem *why)
{
	if (strnlen(list, SELECTION_MAX + 1) > SELECTION_MAX)
		return fail(why, -EINVAL, "the list of events is over %d bytes", SELECTION_MAX);
	for (const char *at = list; *(at += strspn(at, SEPARATORS));) {
		const char *item = at;
		size_t length;

		at += *at == '-';
		at += length = strspn(at, WORD_CHARACTERS "*?");
		if (length && *at == '/') {
			length = strspn(at + 1, WORD_CHARACTERS "*?");
			at += 1 + length;
		}
		if (!length || !strchr(SEPARATORS, *at))
			return fail(why, -EINVAL,
				    "'%.*s' is not a component, an event or COMPONENT/EVENT",
				    (int)strcspn(item, SEPARATORS), item);
	}
	return 0;
}

static bool item_matches(char *item, const char *component, const char *name)
{
	char *slash = strchr(item, '/');

	if (!slash)
		return !fnmatch(item, component, 0) || !fnmatch(item, name, 0);
	*slash = '\0';
	return !fnmatch(item, component, 0) && !fnmatch(slash + 1, name, 0);
}

bool selection_has(const char *list, const char *component, const char *name)
{
	char copy[SELECTION_MAX + 1], *rest;

	snprintf(copy, sizeof(copy), "%s", list);

	char *item = strtok_r(copy, SEPARATORS, &rest);
	bool has = !item || *item == '-';

	for (; item; item = strtok_r(NULL, SEPARATORS, &rest))
		if (item_matches(item + (*item == '-'), component, name))
			has = *item != '-';
	return has;
}
