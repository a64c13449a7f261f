/*
 * From an address to functions and lines, by DWARF. libdw can search too, but it needs
 * .debug_aranges, which clang leaves out, and then scans a whole unit for each address. So we index
 * the units at once, and a unit's functions when it is first hit.
 */
#include "probes/stacks/symbolize/source.h"

#include "base/intern.h"
#include "probes/stacks/symbolize/array.h"

#include <dwarf.h>

/* Blocks and inlined calls nest no deeper than this, except in a damaged file. */
#define NESTING_MAX 128

struct extent {
	uint64_t start;
	uint64_t end;
	Dwarf_Die die;
};

struct extents {
	struct extent *all;
	size_t count;
	size_t capacity;
};

struct source_index {
	Dwarf *dwarf;
	struct extents code;	 /* of the units */
	struct intern functions; /* from a unit's offset in .debug_info to its struct extents */
};

static void add_extents(struct extents *extents, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	/* The linker leaves the functions that it discarded at address 0. */
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start && start < end && GROW(extents->all, extents->count, extents->capacity))
			extents->all[extents->count++] = (struct extent){ start, end, *die };
}

struct source_index *source_index_create(Elf *elf)
{
	struct source_index *index = calloc(1, sizeof(*index));
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (!index)
		return NULL;
	index->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	index->functions.value_size = sizeof(struct extents);
	while (dwarf_get_units(index->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
		add_extents(&index->code, &die);
	if (!index->code.count) {
		source_index_destroy(index);
		return NULL;
	}
	SORT_RANGES(index->code.all, index->code.count);
	return index;
}

void source_index_destroy(struct source_index *index)
{
	if (!index)
		return;
	for (uint32_t i = 0; i < index->functions.count; i++)
		free(((struct extents *)intern_value(&index->functions, i))->all);
	intern_clear(&index->functions);
	free(index->code.all);
	dwarf_end(index->dwarf);
	free(index);
}

static int add_function(Dwarf_Die *function, void *extents)
{
	add_extents(extents, function);
	return DWARF_CB_OK;
}

static struct extent *find_function(struct source_index *index, Dwarf_Die *unit_die,
				    uint64_t address)
{
	Dwarf_Off offset = dwarf_dieoffset(unit_die);
	uint32_t known = index->functions.count;
	int unit = intern_add(&index->functions, &offset, sizeof(offset));

	if (unit < 0)
		return NULL;

	struct extents *functions = intern_value(&index->functions, unit);

	if (index->functions.count > known) {
		dwarf_getfuncs(unit_die, add_function, functions, 0);
		SORT_RANGES(functions->all, functions->count);
	}
	return FIND_RANGE(functions->all, functions->count, address);
}

/* Steps from a scope to the block or inlined call in it that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&die, address) > 0) {
			*scope = die;
			return true;
		}
	} while (dwarf_siblingof(&die, &die) == 0);
	return false;
}

static const char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	/* In C a linkage name is an alias that nobody would recognise, such as __GI_memcpy. */
	return name && name[0] == '_' && name[1] == 'Z' ? name : dwarf_diename(die);
}

static Dwarf_Word number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

unsigned source_index_find(struct source_index *index, uint64_t address,
			   struct source_frame frames[INLINE_DEPTH_MAX])
{
	struct extent *unit = FIND_RANGE(index->code.all, index->code.count, address);

	if (!unit)
		return 0;

	struct extent *function = find_function(index, &unit->die, address);
	Dwarf_Die calls[INLINE_DEPTH_MAX]; /* outermost first */
	unsigned count = 0;

	if (function) {
		Dwarf_Die scope = function->die;

		calls[count++] = scope;
		for (int i = 0; i < NESTING_MAX && descend(&scope, address); i++)
			if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine &&
			    count < INLINE_DEPTH_MAX)
				calls[count++] = scope;
	}

	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	Dwarf_Files *files = NULL;
	struct source_frame frame = { .file = dwarf_linesrc(row, NULL, NULL) };

	dwarf_lineno(row, &frame.line);
	dwarf_getsrcfiles(&unit->die, &files, NULL);
	frames[0] = frame;
	for (unsigned i = 0; i < count; i++) {
		Dwarf_Die *call = &calls[count - 1 - i];

		frame.function = function_name(call);
		frames[i] = frame;
		frame.file = dwarf_filesrc(files, number(call, DW_AT_call_file), NULL, NULL);
		frame.line = (int)number(call, DW_AT_call_line);
	}
	return count ? count : 1;
}
