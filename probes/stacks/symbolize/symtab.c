/* Symbol tables: read from ELF or /proc/kallsyms, sorted once, searched by address. */
#include "probes/stacks/symbolize/symtab.h"

#include "base/text.h"
#include "probes/stacks/symbolize/array.h"

#include <gelf.h>
#include <string.h>

/* kallsyms gives no sizes. Code further than this from a symbol belongs to something unlisted. */
#define KERNEL_FUNCTION_MAX (64 * 1024)

typedef bool symbol_visitor(const GElf_Sym *symbol, const char *name, void *arg);

static void visit_symbols(Elf *elf, symbol_visitor *visit, void *arg)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			if (symbol.st_shndx == SHN_UNDEF)
				continue;

			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			if (name && *name && !visit(&symbol, name, arg))
				return;
		}
	}
}

static bool add(struct symtab *table, uint64_t start, uint64_t size, const char *name, bool local)
{
	if (!GROW(table->symbols, table->count, table->capacity))
		return false;
	table->symbols[table->count++] = (struct symbol){
		.start = start,
		.end = start + size,
		.name = name,
		/* malloc, rather than __libc_malloc or __GI___libc_malloc */
		.rank = 2 * strspn(name, "_") + local,
	};
	return true;
}

static bool add_function(const GElf_Sym *symbol, const char *name, void *table)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || !symbol->st_size)
		return true;
	return add(table, symbol->st_value, symbol->st_size, name,
		   GELF_ST_BIND(symbol->st_info) == STB_LOCAL);
}

void symtab_add_elf(struct symtab *table, Elf *elf)
{
	visit_symbols(elf, add_function, table);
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
		if (!add(table, start, KERNEL_FUNCTION_MAX, line + 3, line[1] == 't'))
			return;
	}
}

static int by_address_then_rank(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return strcmp(a->name, b->name);
}

void symtab_sort(struct symtab *table)
{
	size_t kept = 0;

	if (!table->count)
		return;
	qsort(table->symbols, table->count, sizeof(*table->symbols), by_address_then_rank);
	for (size_t i = 0; i < table->count; i++)
		if (!kept || table->symbols[i].start != table->symbols[kept - 1].start)
			table->symbols[kept++] = table->symbols[i];
	table->count = kept;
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

static bool match_name(const GElf_Sym *symbol, const char *name, void *arg)
{
	struct symbol *wanted = arg;

	if (strcmp(name, wanted->name) == 0)
		wanted->start = symbol->st_value;
	return !wanted->start;
}

uint64_t elf_symbol_value(Elf *elf, const char *name)
{
	struct symbol wanted = { .name = name };

	visit_symbols(elf, match_name, &wanted);
	return wanted.start;
}
