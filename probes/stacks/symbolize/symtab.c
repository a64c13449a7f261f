/* Symbol tables: read from ELF or /proc/kallsyms, sorted once, searched by address. */
#include "probes/stacks/symbolize/symtab.h"

#include "base/text.h"
#include "probes/stacks/symbolize/array.h"
#include "probes/stacks/symbolize/elf_file.h"

#include <dwarf.h>
#include <sys/param.h>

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

void symtab_add(struct symtab *table, struct symbol symbol)
{
	if (symbol.start < symbol.end && GROW(table->symbols, table->count, table->capacity))
		table->symbols[table->count++] = symbol;
}

/* malloc, rather than __libc_malloc or __GI___libc_malloc */
static unsigned rank_of(const char *name, bool is_local)
{
	return 2 * strspn(name, "_") + is_local;
}

void symtab_add_elf(struct symtab *table, Elf *elf)
{
	struct symbol_cursor at = { 0 };
	GElf_Shdr home;

	for (const char *name; (name = next_symbol(elf, &at));) {
		int type = GELF_ST_TYPE(at.symbol.st_info);
		uint64_t start = at.symbol.st_value, end = start + at.symbol.st_size;
		bool is_label = start == end;

		if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
			continue;
		/* Names like "$x" and ".L1" are the assembler's own. */
		if ((is_label || type == STT_NOTYPE) &&
		    (strchr("$.", *name) ||
		     !gelf_getshdr(elf_getscn(elf, at.symbol.st_shndx), &home) ||
		     !(home.sh_flags & SHF_EXECINSTR) || start < home.sh_addr))
			continue;
		symtab_add(table,
			   (struct symbol){
				   start, is_label ? home.sh_addr + home.sh_size : end, name,
				   rank_of(name, GELF_ST_BIND(at.symbol.st_info) == STB_LOCAL),
				   is_label });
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
		symtab_add(table, (struct symbol){ start, start + KERNEL_FUNCTION_MAX, line + 3,
						   rank_of(line + 3, line[1] == 't'), false });
	}
}

/* A search finds the last of those that start together, so the best name goes last. */
static int by_address_then_rank(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->is_label != b->is_label)
		return a->is_label - b->is_label;
	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	return strcmp(b->name, a->name);
}

/*
 * Where the first function after `address` begins, by the index of .eh_frame. Stripping leaves that
 * alone, so it knows of the functions that have lost their names.
 */
static uint64_t next_function(const Elf_Data *index, uint64_t base, uint64_t address)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const size_t heading = 12, row = 8;
	uint64_t next = UINT64_MAX;

	if (!index || index->d_size < heading || memcmp(index->d_buf, usual, sizeof(usual)) != 0)
		return next;
	for (size_t low = 0, high = (index->d_size - heading) / row; low < high;) {
		size_t middle = low + (high - low) / 2;
		int32_t start;

		memcpy(&start, (char *)index->d_buf + heading + middle * row, sizeof(start));
		if (base + start > address) {
			next = base + start;
			high = middle;
		} else {
			low = middle + 1;
		}
	}
	return next;
}

/* A label inside a function is only a place to jump to. Any other names the code that follows it.
 */
void symtab_sort(struct symtab *table, Elf *code)
{
	GElf_Shdr header = { 0 };
	const Elf_Data *index = code ? elf_section_data(code, ".eh_frame_hdr", &header) : NULL;
	uint64_t covered = 0;
	size_t kept = 0;

	if (table->count)
		qsort(table->symbols, table->count, sizeof(struct symbol), by_address_then_rank);
	for (size_t i = 0; i < table->count; i++) {
		struct symbol symbol = table->symbols[i];

		if (!symbol.is_label)
			covered = MAX(covered, symbol.end);
		else if (symbol.start < covered)
			continue;
		else
			symbol.end =
				MIN(symbol.end, next_function(index, header.sh_addr, symbol.start));
		table->symbols[kept++] = symbol;
	}
	table->count = kept;
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	return FIND_RANGE(table->symbols, table->count, address);
}

void symtab_clear(struct symtab *table)
{
	free(table->symbols);
	buffer_free(&table->text);
	intern_clear(&table->stubs);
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
