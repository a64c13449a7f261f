/*
 * Each linker lays its stubs out in its own way, and none keeps to the order of the relocations.
 * But every stub jumps through a slot of the GOT, and a relocation says what fills that slot.
 */
#include "probes/stacks/symbolize/plt.h"

#include "probes/stacks/symbolize/array.h"
#include "probes/stacks/symbolize/elf_file.h"

#include <stdio.h>

#define STUB_ALIGNMENT 4
#define STUB_CODE_MAX 20

#ifdef __x86_64__
#define R_JUMP_SLOT R_X86_64_JUMP_SLOT
#define R_GLOB_DAT R_X86_64_GLOB_DAT
#define R_IRELATIVE R_X86_64_IRELATIVE

/* The slot that the code at `address` jumps through, or 0. */
static uint64_t slot_of(const uint8_t code[STUB_CODE_MAX], uint64_t address)
{
	size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4; /* endbr64 */
	int32_t distance;

	at += memcmp(code + at, "\x41\xbb", 2) ? 0 : 6; /* mov $index, %r11d */
	at += code[at] == 0xf2;				/* bnd */
	memcpy(&distance, code + at + 2, sizeof(distance));
	return memcmp(code + at, "\xff\x25", 2) ? 0 : address + at + 6 + distance; /* jmp *(%rip) */
}
#else
#define R_JUMP_SLOT R_AARCH64_JUMP_SLOT
#define R_GLOB_DAT R_AARCH64_GLOB_DAT
#define R_IRELATIVE R_AARCH64_IRELATIVE

static uint64_t slot_of(const uint8_t code[STUB_CODE_MAX], uint64_t address)
{
	uint32_t words[3];

	memcpy(words, code, sizeof(words));

	uint64_t at = words[0] == 0xd503245f; /* bti c */
	uint32_t adrp = words[at], ldr = words[at + 1];
	int64_t pages = (int32_t)((adrp >> 5 << 2 | (adrp >> 29 & 3)) << 11) >> 11;

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	return ((address + 4 * at) & ~UINT64_C(0xfff)) + pages * 4096 + (ldr >> 10 & 0xfffULL) * 8;
}
#endif

/* Adds the slots that a section of relocations fills, each under the name of its target. */
static void add_slots(struct symtab *slots, const struct symtab *table, Elf *elf, Elf_Scn *section,
		      const GElf_Shdr *header)
{
	Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
	GElf_Shdr symbols_header;
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info), slot = relocation.r_offset;
		const struct symbol *resolver =
			type == R_IRELATIVE ? symtab_find(table, relocation.r_addend) : NULL;
		const char *name = resolver ? resolver->name : NULL;

		if ((type == R_JUMP_SLOT || type == R_GLOB_DAT) &&
		    gelf_getshdr(symbols, &symbols_header) &&
		    gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info),
				&symbol))
			name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
		if (name)
			symtab_add(slots, (struct symbol){ slot, slot + 1, name, 0, false });
	}
}

/* It reaches to the next stub, since a search finds the last symbol that has begun. */
static void add_stub(struct symtab *table, uint64_t start, uint64_t end, const char *target)
{
	char *name;

	if (asprintf(&name, "%.*s" PLT_SUFFIX, (int)strcspn(target, "@"), target) < 0)
		return;

	int index = intern_add(&table->stubs, name, strlen(name));

	if (index >= 0)
		symtab_add(table, (struct symbol){ start, end, intern_key(&table->stubs, index), 0,
						   false });
	free(name);
}

static void add_stubs(struct symtab *table, const struct symtab *slots, const Elf_Data *data,
		      uint64_t address)
{
	for (size_t at = 0; data && data->d_buf && at < data->d_size; at += STUB_ALIGNMENT) {
		uint8_t code[STUB_CODE_MAX] = { 0 };

		memcpy(code, (char *)data->d_buf + at,
		       min64(sizeof(code), (int64_t)(data->d_size - at)));

		const struct symbol *slot = symtab_find(slots, slot_of(code, address + at));

		/* What comes before the first stub hands over to the dynamic linker. */
		if (slot || !at)
			add_stub(table, address + at, address + data->d_size,
				 slot ? slot->name : "_dl_runtime_resolve");
	}
}

void plt_add_symbols(struct symtab *table, Elf *elf)
{
	struct symtab slots = { 0 };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));)
		if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
			add_slots(&slots, table, elf, section, &header);
	symtab_sort(&slots, NULL);
	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));)
		if ((header.sh_flags & SHF_EXECINSTR) &&
		    (!strncmp(elf_section_name(elf, &header), ".plt", 4) ||
		     !strcmp(elf_section_name(elf, &header), ".iplt")))
			add_stubs(table, &slots, elf_getdata(section, NULL), header.sh_addr);
	symtab_clear(&slots);
	symtab_sort(table, NULL);
}
