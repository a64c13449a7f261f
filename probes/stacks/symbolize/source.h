/* From an address to functions, inlined ones included, and lines, by DWARF. */
#ifndef GRUNNING_SYMBOLIZE_SOURCE_H
#define GRUNNING_SYMBOLIZE_SOURCE_H

#include "probes/stacks/symbolize/symbolize.h"

struct source_index;

/* NULL if it describes no code. `dwarf` must outlive it. Pair with source_index_destroy(). */
struct source_index *source_index_create(Dwarf *dwarf);
void source_index_destroy(struct source_index *index);

/* As symbolize(), but may return 0, and a frame's `function` may be NULL. */
unsigned source_index_find(struct source_index *index, uint64_t address,
			   struct source_frame frames[INLINE_DEPTH_MAX]);

#endif
