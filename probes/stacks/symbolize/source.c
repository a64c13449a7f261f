/*
 * From an address to functions and lines, by DWARF. libdw can search too, but it needs
 * .debug_aranges, which clang leaves out, and then scans a whole unit for each address. So we index
 * the units at once, and a unit's functions when it is first hit.
 */
#include "probes/stacks/symbolize/source.h"

#include "probes/stacks/symbolize/array.h"

#include <dwarf.h>

/* Namespaces and blocks nest no deeper than this, except in a damaged file. */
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

struct compile_unit {
	uint64_t start; /* a unit is filed under its offset in .debug_info */
	uint64_t end;
	bool indexed;
	struct extents functions;
};

struct source_index {
	Dwarf *dwarf;
	struct extents code; /* of the units */
	struct compile_unit *units;
	size_t unit_count;
	size_t unit_capacity;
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
	while (index->dwarf &&
	       dwarf_get_units(index->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0 &&
	       GROW(index->units, index->unit_count, index->unit_capacity)) {
		uint64_t offset = dwarf_dieoffset(&die);
		size_t before = index->code.count;

		add_extents(&index->code, &die);
		if (index->code.count > before)
			index->units[index->unit_count++] =
				(struct compile_unit){ .start = offset, .end = offset + 1 };
	}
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
	for (size_t i = 0; i < index->unit_count; i++)
		free(index->units[i].functions.all);
	free(index->units);
	free(index->code.all);
	dwarf_end(index->dwarf);
	free(index);
}

static void add_functions(struct extents *functions, Dwarf_Die *parent, unsigned nesting)
{
	Dwarf_Die die;

	if (nesting > NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			add_extents(functions, &die);
			__attribute__((fallthrough)); /* A lambda is defined inside its function. */
		case DW_TAG_lexical_block:
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
			add_functions(functions, &die, nesting + 1);
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

static struct extent *find_function(struct source_index *index, Dwarf_Die *unit_die,
				    uint64_t address)
{
	struct compile_unit *unit =
		FIND_RANGE(index->units, index->unit_count, dwarf_dieoffset(unit_die));

	if (!unit)
		return NULL;
	if (!unit->indexed) {
		unit->indexed = true;
		add_functions(&unit->functions, unit_die, 0);
		SORT_RANGES(unit->functions.all, unit->functions.count);
	}
	return FIND_RANGE(unit->functions.all, unit->functions.count, address);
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
