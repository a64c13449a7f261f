/* A report as tables, or as JSON. */
#ifndef GRUNNING_REPORT_OUTPUT_H
#define GRUNNING_REPORT_OUTPUT_H

#include "tools/grunning/report/changes.h"

struct report {
	struct view view;
	struct changes changes; /* if the view has a base */
	int by;			/* an enum grouping, or -1 */
	int64_t limit;		/* or 0 */
};

void report_print_tables(const struct report *report);
void report_print_json(const struct report *report);

/* The new side over time: a table, or the keys `step_ns`, `steps` and `gaps`. */
void history_print(const struct view *view);
void history_add_json(const struct view *view, json_t *object);

/* Whether rows of threads or reasons would say anything. */
static inline bool has_labels(const struct intern *labels)
{
	const struct view_label *first = labels->count ? intern_key(labels, 0) : NULL;

	return labels->count > 1 || (first && (first->name || first->id));
}

#endif
