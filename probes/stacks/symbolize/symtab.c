/* Symbol tables: read from ELF or /proc/kallsyms, sorted once, searched by address. */
#include "probes/stacks/symbolize/symtab.h"

#include "base/text.h"
#include "probes/stacks/symbolize/array.h"

#include <gelf.h>
#include <string.h>

/* kallsyms gives no sizes. Code further than this from a symbol belongs to something unlisted. */
#define KERNEL_FUNCTION_MAX (64 * 1024)

/* A place in .symtab or .dynsym. Starts as all zeros. */
struct symbol_cursor {
	Elf_Scn *section;
	GElf_Shdr header;
	int index;
	GElf_Sym symbol;
};

/* Moves to the next defined symbol and returns its name; or NULL at the end. */
static const char *next_symbol(Elf *elf, struct symbol_cursor *at)
{
	do {
		while ((at->header.sh_type == SHT_SYMTAB || at->header.sh_type == SHT_DYNSYM) &&
		       gelf_getsym(elf_getdata(at->section, NULL), at->index++, &at->symbol)) {
			const char *name = elf_strptr(elf, at->header.sh_link, at->symbol.st_name);

			if (name && *name && at->symbol.st_shndx != SHN_UNDEF)
				return name;
		}
		*at = (struct symbol_cursor){ .section = elf_nextscn(elf, at->section) };
		gelf_getshdr(at->section, &at->header);
	} while (at->section);
	return NULL;
}

static void add(struct symtab *table, uint64_t start, uint64_t size, const char *name, bool local)
{
	/* malloc, rather than __libc_malloc or __GI___libc_malloc */
	unsigned rank = 2 * strspn(name, "_") + local;

	if (size && GROW(table->symbols, table->count, table->capacity))
		table->symbols[table->count++] = (struct symbol){ start, start + size, name, rank };
}

void symtab_add_elf(struct symtab *table, Elf *elf)
{
	struct symbol_cursor at = { 0 };

	for (const char *name; (name = next_symbol(elf, &at));) {
		int type = GELF_ST_TYPE(at.symbol.st_info);

		if (type == STT_FUNC || type == STT_GNU_IFUNC)
			add(table, at.symbol.st_value, at.symbol.st_size, name,
			    GELF_ST_BIND(at.symbol.st_info) == STB_LOCAL);
	}
}

void symtab_add_kernel(struct symtab *table)
{
	if (buffer_read_file(&table->text, "/proc/kallsyms", SIZE_MAX))
		return;
	for (char *line, *rest = table->text.bytes; (line = strsep(&rest, "\n"));) {
		/* "ffffffff81000000 T name", then a tab and the module, if any */
		uint64_t start = strtoull(line, &line, 16);

		if (!start || line[0] != ' ' || !line[1] || !strchr("tTwW", line[1]) || !line[2])
			continue;
		line[strcspn(line, "\t")] = '\0';
		add(table, start, KERNEL_FUNCTION_MAX, line + 3, line[1] == 't');
	}
}

/* A search finds the last of those that start together, so the best name goes last. */
static int by_address_then_rank(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	return strcmp(b->name, a->name);
}

void symtab_sort(struct symtab *table)
{
	if (table->count)
		qsort(table->symbols, table->count, sizeof(struct symbol), by_address_then_rank);
}

const char *symtab_find(const struct symtab *table, uint64_t address)
{
	const struct symbol *symbol = FIND_RANGE(table->symbols, table->count, address);

	return symbol ? symbol->name : NULL;
}

void symtab_clear(struct symtab *table)
{
	free(table->symbols);
	buffer_free(&table->text);
	*table = (struct symtab){ 0 };
}

uint64_t elf_symbol_value(Elf *elf, const char *wanted)
{
	struct symbol_cursor at = { 0 };

	for (const char *name; (name = next_symbol(elf, &at));)
		if (at.symbol.st_value && strcmp(name, wanted) == 0)
			return at.symbol.st_value;
	return 0;
}
