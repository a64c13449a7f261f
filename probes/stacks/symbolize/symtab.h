/* Names by address, for an ELF file or for the kernel. */
#ifndef GRUNNING_SYMBOLIZE_SYMTAB_H
#define GRUNNING_SYMBOLIZE_SYMTAB_H

#include "base/buffer.h"
#include "base/intern.h"

#include <libelf.h>

#define PLT_SUFFIX "@plt"

struct symbol {
	uint64_t start;
	uint64_t end;
	const char *name;
	unsigned rank; /* among the aliases of one address, the lowest is shown */
	bool is_label; /* it has no size, so its end is only a bound */
};

/* Starts as all zeros. */
struct symtab {
	struct symbol *symbols;
	size_t count;
	size_t capacity;
	struct buffer text;  /* holds the kernel's names */
	struct intern stubs; /* and those of PLT stubs; an Elf holds the rest */
};

void symtab_add(struct symtab *table, struct symbol symbol);

/* Adds the code in .symtab and .dynsym. `elf` must outlive the table. */
void symtab_add_elf(struct symtab *table, Elf *elf);

/* Adds the running kernel's functions, if this user may see their addresses. */
void symtab_add_kernel(struct symtab *table);

/* Call it between an addition and a search. `code` is the file that was mapped, or NULL. */
void symtab_sort(struct symtab *table, Elf *code);

/* The function that contains the address, or NULL. Never one that merely precedes it. */
const struct symbol *symtab_find(const struct symtab *table, uint64_t address);

void symtab_clear(struct symtab *table);

/* The value of a defined symbol of any type, or 0. */
uint64_t elf_symbol_value(Elf *elf, const char *wanted);

#endif
