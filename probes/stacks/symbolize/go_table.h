/*
 * The table by which Go's runtime names and unwinds its own code, from Go 1.18 on. Stripping leaves
 * it in place. Its layout is that of runtime/symtab.go.
 */
#ifndef GRUNNING_SYMBOLIZE_GO_TABLE_H
#define GRUNNING_SYMBOLIZE_GO_TABLE_H

#include "probes/stacks/symbolize/symbolize.h"

struct go_table;

/* NULL unless the file has one. `elf` must outlive it. Pair with free(). */
struct go_table *go_table_create(Elf *elf);

/* As symbolize(), but returns 0 for code that is not Go's. */
unsigned go_table_find(const struct go_table *table, uint64_t address,
		       struct source_frame frames[INLINE_DEPTH_MAX]);

struct go_frame {
	const char *function;
	uint32_t size;	      /* how far the stack pointer has moved since the function's entry */
	bool is_outermost;    /* of a goroutine or a thread */
	bool switches_stacks; /* so `size` may be of no use */
};

/* False for code that is not Go's. */
bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *out);

#endif
