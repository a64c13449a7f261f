/* The table of profile types. */
#include "probes/profiler/record/kinds.h"

#include "base/buffer.h"

const struct kind_info kind_infos[KINDS] = {
	[KIND_CPU] = { "cpu", "samples", "cpu", "nanoseconds" },
	[KIND_WAIT] = { "wait", "waits", "delay", "nanoseconds" },
	[KIND_ALLOCATION] = { "allocation", "alloc_objects", "alloc_space", "bytes" },
	[KIND_HEAP] = { "heap", "inuse_objects", "inuse_space", "bytes" },
};

static int refuse(const char *word, size_t length, struct problem *why)
{
	struct buffer known = { 0 };

	for (enum kind kind = 0; kind < KINDS; kind++) {
		buffer_add_string(&known, kind ? ", " : "");
		buffer_add_string(&known, kind_infos[kind].name);
	}
	if (length)
		problem_set(why, "'%.*s' is not a profile type (%s)", (int)length, word,
			    buffer_string(&known));
	else
		problem_set(why, "a profile type is needed (%s)", buffer_string(&known));
	buffer_free(&known);
	return -EINVAL;
}

int kinds_parse(unsigned *mask, const char *list, struct problem *why)
{
	*mask = 0;
	do {
		size_t length = strcspn(list, ",");
		enum kind kind = 0;

		while (strlen(kind_infos[kind].name) != length ||
		       strncmp(kind_infos[kind].name, list, length) != 0)
			if (++kind == KINDS)
				return refuse(list, length, why);
		*mask |= 1U << kind;
		list += length;
	} while (*list++);
	return 0;
}
