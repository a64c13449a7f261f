/* From the files and folders that the user named, and a range of time, to one side of a view. */
#ifndef GRUNNING_REPORT_INPUTS_H
#define GRUNNING_REPORT_INPUTS_H

#include "tools/grunning/cli/moment.h"
#include "tools/grunning/report/view.h"

/* All zeros is empty. */
struct inputs {
	struct moment since, until; /* A window counts if any of it is between them. */
	struct buffer files;	    /* of struct input */
	struct intern identities;   /* of those files */
};

/* All of these die of what goes wrong; but a bad file in a folder only gets a warning. */
void inputs_add(struct inputs *inputs, const char *path);

bool inputs_have(const struct inputs *inputs, const char *path);

/* `kind` is as "cpu" or "wait"; if it is NULL, it becomes the likeliest one of the files'. */
void inputs_read(struct inputs *inputs, const char **kind, struct view *view, enum side side);

/* Reads a base. If that shares files with a `new` that has a range, it is what came before. */
void inputs_read_base(struct inputs *base, const struct inputs *new, const char **kind,
		      struct view *view);

#endif
