/* Joins what DWARF, the symbol table and the runtimes' own tables know of a place. */
#include "probes/stacks/symbolize/symbolize.h"

#include "probes/stacks/symbolize/demangle.h"
#include "probes/stacks/symbolize/go_table.h"
#include "probes/stacks/symbolize/source.h"

#include <stdio.h>
#include <string.h>

const struct symbol *symbolize_symbol(struct code_place place)
{
	if (!place.image)
		return NULL;
	image_load_names(place.image);
	return symtab_find(&place.image->symtab, place.address);
}

const char *symbolize_function(struct code_place place)
{
	const struct symbol *symbol = symbolize_symbol(place);

	return symbol ? symbol->name : NULL;
}

unsigned symbolize(struct code_place place, struct source_frame frames[INLINE_DEPTH_MAX])
{
	struct image *image = place.image;
	const struct go_table *go = image ? image_go_table(image) : NULL;
	unsigned count = go ? go_table_find(go, place.address, frames) : 0;

	if (count)
		return count;

	const char *symbol = symbolize_function(place);

	frames[0] = (struct source_frame){ 0 };
	if (image && image->perf_map)
		frames[0].function = image_generated_name(image, place.address);
	if (image && image->source)
		count = source_index_find(image->source, place.address, frames);
	count = count ?: 1;

	/*
	 * The symbol is the name that callers wrote (malloc), and in C++ it has the scope. But
	 * DWARF knows that "parse.cold" and "parse.constprop.0" are both parse.
	 */
	struct source_frame *outermost = &frames[count - 1];

	if (symbol && (!outermost->function || !strpbrk(symbol, ".@") ||
		       (is_mangled(symbol) && !is_mangled(outermost->function))))
		outermost->function = symbol;
	return count;
}

char *symbolize_display_name(struct code_place place, const struct source_frame *frame)
{
	if (frame->function)
		return demangle(frame->function);

	char *name;
	const char *path = place.image ? place.image->path : "[unknown]";

	if (path[0] == '[')
		return strdup(path);
	return asprintf(&name, "[%s]", basename(path)) < 0 ? NULL : name;
}
