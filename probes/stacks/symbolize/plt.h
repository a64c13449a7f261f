/* Names for the stubs through which a file calls into others. Linkers give them none. */
#ifndef GRUNNING_SYMBOLIZE_PLT_H
#define GRUNNING_SYMBOLIZE_PLT_H

#include "probes/stacks/symbolize/symtab.h"

/* Adds "NAME@plt" for each stub. The table is sorted before and after. */
void plt_add_symbols(struct symtab *table, Elf *elf);

#endif
