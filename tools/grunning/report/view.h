/* A profile as a report sees it: one value type, one account's samples, and frames as names. */
#ifndef GRUNNING_REPORT_VIEW_H
#define GRUNNING_REPORT_VIEW_H

#include "base/problem.h"
#include "tools/grunning/report/tree.h"

struct view {
	const struct profile *profile;
	unsigned type;
	const char *unit;

	struct intern names; /* 0 is "" */
	struct tree accounts;

	/* The samples that passed the filter and have a value. */
	struct view_sample *samples;
	size_t sample_count;
	int64_t total;
	int64_t taken;	   /* how many samples were merged into those */
	int64_t truncated; /* of `taken` */
	uint64_t lost;	   /* of the whole profile */

	uint32_t *first_frame; /* by location, an index into `frames` */
	uint32_t *frames;      /* names, outermost first */
};

struct view_sample {
	uint32_t index;	  /* in the profile */
	uint32_t account; /* a node */
	uint32_t thread;  /* a name */
	uint32_t reason;  /* a name */
	int64_t thread_id;
	int64_t value;
	int64_t taken;
};

/* `type` NULL is the default, and `account` NULL is all. -EINVAL for no such type or account. */
int view_open(struct view *view, const struct profile *profile, const char *type,
	      const char *account, struct problem *why);

/* Calls `visit` with the name of each frame, the outermost first. */
void view_walk(const struct view *view, const struct view_sample *sample,
	       void (*visit)(uint32_t name, void *arg), void *arg);

/* The node for the sample's stack, made below `node`. */
uint32_t view_add_stack(struct view *view, struct tree *tree, uint32_t node,
			const struct view_sample *sample);

static inline const char *view_name(const struct view *view, uint32_t name)
{
	return intern_key(&view->names, name);
}

#endif
