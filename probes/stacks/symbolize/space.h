/* An address space: which image one process has mapped where. Only code is of interest. */
#ifndef GRUNNING_SYMBOLIZE_SPACE_H
#define GRUNNING_SYMBOLIZE_SPACE_H

#include "probes/stacks/symbolize/image.h"

/* An instruction, in terms that hold in every process. Valid until its space next changes. */
struct code_place {
	struct image *image; /* NULL if no code is mapped there */
	uint64_t address;    /* as the image's own file has it */
};

struct space;

/* An empty space. Pair with space_destroy(). -ENOMEM. */
int space_create(struct space **out, struct images *images, int pid);
void space_destroy(struct space *space);

/* Replaces all mappings with those in /proc/PID/maps. Keeps them if it fails: -ESRCH, -EACCES. */
int space_refresh(struct space *space);

/* Follows the process step by step: mmap, which replaces what it overlaps, and fork. */
int space_map(struct space *space, const struct proc_mapping *mapping);
int space_inherit(struct space *child, const struct space *parent);

struct code_place space_locate(const struct space *space, uint64_t address);

/* The lowest mapping, which is the executable; NULL if there is none. */
struct image *space_program(const struct space *space);

/* Where a symbol is in the process, or 0. The lowest definition wins, which is the executable's. */
uint64_t space_symbol(const struct space *space, const char *name);

#endif
