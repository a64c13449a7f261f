/* Lists such as "thread,-wait:*,sql/parse_*", which choose events by component and name. */
#ifndef GRUNNING_TRACE_SELECTION_H
#define GRUNNING_TRACE_SELECTION_H

#include "base/problem.h"

#include <stdbool.h>

#define SELECTION_MAX 1023 /* bytes */

/* What may follow the first letter of a name or a component. */
#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:-"

/* 0 or -EINVAL. */
int selection_check(const char *list, struct problem *why);

/* `list` has been checked. An empty one has everything. */
bool selection_has(const char *list, const char *component, const char *name);

#endif
