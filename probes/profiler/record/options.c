/* The types of profile, by name. */
#include "probes/profiler/record/options.h"

#include <string.h>

const struct kind_info kind_infos[KINDS] = {
	[KIND_CPU] = { "cpu", "samples", "cpu", "nanoseconds" },
	[KIND_WAIT] = { "wait", "waits", "delay", "nanoseconds" },
	[KIND_ALLOCATION] = { "allocation", "alloc_objects", "alloc_space", "bytes" },
	[KIND_HEAP] = { "heap", "inuse_objects", "inuse_space", "bytes" },
};

#define KIND_NAMES "(cpu, wait, allocation, heap)"

int kinds_parse(unsigned *mask, const char *list, struct problem *why)
{
	*mask = 0;
	do {
		size_t length = strcspn(list, ",");
		enum kind kind = 0;

		if (!length)
			return fail(why, -EINVAL, "a profile type is needed " KIND_NAMES);
		while (strlen(kind_infos[kind].name) != length ||
		       strncmp(kind_infos[kind].name, list, length) != 0)
			if (++kind == KINDS)
				return fail(why, -EINVAL,
					    "'%.*s' is not a profile type " KIND_NAMES, (int)length,
					    list);
		*mask |= 1U << kind;
		list += length;
	} while (*list++);
	return 0;
}
