/*
 * From an address to functions and lines, by DWARF. libdw can search too, but it needs
 * .debug_aranges, which clang leaves out, and then scans a whole unit for each address. So we index
 * the units at once, and a unit's functions when it is first hit.
 */
#include "probes/stacks/symbolize/source.h"

#include "base/intern.h"
#include "probes/stacks/symbolize/array.h"
#include "probes/stacks/symbolize/demangle.h"

#include <dwarf.h>

/* Blocks and inlined calls nest no deeper than this, except in a damaged file. */
#define NESTING_MAX 128
#define LOCAL_NESTING_MAX 4 /* of classes in functions */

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
	struct extents code;	 /* of the units */
	struct intern functions; /* from a unit's offset in .debug_info to its struct extents */
	struct intern scoped;	 /* from a declaration to its name in `names` */
	struct intern names;
};

static void add_extents(struct extents *extents, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	/* The linker leaves the functions that it discarded at address 0. */
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start && start < end && GROW(extents->all, extents->count, extents->capacity))
			extents->all[extents->count++] = (struct extent){ start, end, *die };
}

struct source_index *source_index_create(Dwarf *dwarf)
{
	struct source_index *index = calloc(1, sizeof(*index));
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (!index)
		return NULL;
	index->scoped.value_size = sizeof(char *);
	index->functions.value_size = sizeof(struct extents);
	while (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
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
	intern_clear(&index->scoped);
	intern_clear(&index->names);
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
		Dwarf_Die split = { 0 };

		/* With -gsplit-dwarf the unit is a skeleton, and libdw finds the rest. */
		dwarf_cu_info(unit_die->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
		dwarf_getfuncs(split.addr ? &split : unit_die, add_function, functions, 0);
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

/* Steps from a DIE to the child that is `target` or holds it. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *target)
{
	Dwarf_Die next;

	if (dwarf_child(scope, &next) || next.addr > target->addr)
		return false;
	do
		*scope = next;
	while (dwarf_siblingof(&next, &next) == 0 && next.addr <= target->addr);
	return true;
}

/* What a function's DIE and those that it refers to say together. */
struct declaration {
	Dwarf_Die die; /* the last, which stands inside its namespaces and classes */
	const char *name, *linkage_name;
};

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	return dwarf_formstring(dwarf_attr(die, name, &(Dwarf_Attribute){ 0 }));
}

static struct declaration declaration_of(Dwarf_Die die)
{
	struct declaration found = { 0 };
	Dwarf_Attribute link;

	for (int i = 0; i < NESTING_MAX; i++) {
		found.die = die;
		found.name = found.name ?: text_of(&die, DW_AT_name);
		found.linkage_name = found.linkage_name ?: text_of(&die, DW_AT_linkage_name) ?: text_of(&die, DW_AT_MIPS_linkage_name);
		if (!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
		    !dwarf_attr(&die, DW_AT_specification, &link))
			break;
		/* The two mean the same, but libdw looks in the shared file only for the second. */
		if (link.form == DW_FORM_ref_sup4)
			link.form = DW_FORM_GNU_ref_alt;
		if (!dwarf_formref_die(&link, &die))
			break;
	}
	return found;
}

/* Appends "scope::" for all that encloses a declaration. */
static void add_scopes(struct buffer *text, Dwarf_Die *declaration, int depth)
{
	Dwarf_Die scope;

	if (depth > LOCAL_NESTING_MAX || !dwarf_diecu(declaration, &scope, NULL, NULL))
		return;
	while (step_towards(&scope, declaration) && scope.addr != declaration->addr) {
		struct declaration outer = declaration_of(scope);
		int tag = dwarf_tag(&scope);
		const char *unnamed =
			tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";

		if (tag == DW_TAG_lexical_block)
			continue;
		if (outer.die.addr != scope.addr) { /* It is defined apart from its declaration. */
			text->size = 0;
			add_scopes(text, &outer.die, depth + 1);
		}
		buffer_add_string(text, outer.name ?: unnamed);
		buffer_add_string(text, "::");
	}
}

static const char *scoped_name(struct source_index *index, Dwarf_Die declaration, const char *name)
{
	int known = intern_add(&index->scoped, &declaration.addr, sizeof(declaration.addr));
	const char **scoped = known < 0 ? &name : intern_value(&index->scoped, known);

	if (!*scoped) {
		struct buffer text = { 0 };

		add_scopes(&text, &declaration, 0);
		buffer_add_string(&text, name);
		known = text.failed ? -1 : intern_add(&index->names, text.bytes, text.size);
		*scoped = known < 0 ? name : intern_key(&index->names, known);
		buffer_free(&text);
	}
	return *scoped;
}

static bool has_scopes(Dwarf_Die *function)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

	return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
	       language != DW_LANG_C11;
}

static const char *function_name(struct source_index *index, Dwarf_Die *die)
{
	struct declaration found = declaration_of(*die);

	/* In C a linkage name is an alias that nobody would recognise, such as __GI_memcpy. */
	if (is_mangled(found.linkage_name))
		return found.linkage_name;
	/* gcc gives none to a function that other files cannot call, such as a lambda. */
	return found.name && has_scopes(die) ? scoped_name(index, found.die, found.name)
					     : found.name;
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

		frame.function = function_name(index, call);
		frames[i] = frame;
		frame.file = dwarf_filesrc(files, number(call, DW_AT_call_file), NULL, NULL);
		frame.line = (int)number(call, DW_AT_call_line);
	}
	return count ? count : 1;
}
