/* Names for a place in the code. */
#ifndef GRUNNING_SYMBOLIZE_SYMBOLIZE_H
#define GRUNNING_SYMBOLIZE_SYMBOLIZE_H

#include "probes/stacks/symbolize/space.h"

#define INLINE_DEPTH_MAX 32

/* The strings live as long as the image has users; those of generated code, until the next call. */
struct source_frame {
	const char *function; /* as the linker knows it; NULL for unnamed code */
	const char *file;     /* may be NULL */
	int line;	      /* 0 if unknown */
};

/*
 * Fills in at least one frame and returns how many: the innermost inlined function first, and last
 * the function that they were inlined into.
 */
unsigned symbolize(struct code_place place, struct source_frame frames[INLINE_DEPTH_MAX]);

/* Quicker: the symbol that holds the place, and its name; or NULL. */
const struct symbol *symbolize_symbol(struct code_place place);
const char *symbolize_function(struct code_place place);

/*
 * The name to show for one of those frames: demangled, or "[libfoo.so]" for unnamed code. The
 * caller frees it. NULL if memory is short.
 */
char *symbolize_display_name(struct code_place place, const struct source_frame *frame);

#endif
