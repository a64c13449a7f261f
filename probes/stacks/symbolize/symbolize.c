/* Joins what DWARF and the symbol table know of a place. */
#include "probes/stacks/symbolize/symbolize.h"

#include "probes/stacks/symbolize/source.h"

#include <stdio.h>
#include <string.h>

/* From the C++ ABI, which has no C header. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

static bool is_mangled(const char *name)
{
	return name && strncmp(name, "_Z", 2) == 0;
}

const char *symbolize_function(struct code_place place)
{
	if (!place.image)
		return NULL;
	image_load_names(place.image);
	return symtab_find(&place.image->symtab, place.address);
}

unsigned symbolize(struct code_place place, struct source_frame frames[INLINE_DEPTH_MAX])
{
	struct image *image = place.image;
	const char *symbol = symbolize_function(place);
	unsigned count = 1;

	frames[0] = (struct source_frame){ 0 };
	if (image && image->source)
		count = source_index_find(image->source, place.address, frames) ?: 1;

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
	char *name = NULL;

	if (is_mangled(frame->function))
		name = __cxa_demangle(frame->function, NULL, NULL, &(int){ 0 });
	if (frame->function)
		return name ? name : strdup(frame->function);

	const char *path = place.image ? place.image->path : "[unknown]";

	if (path[0] == '[')
		return strdup(path);
	return asprintf(&name, "[%s]", basename(path)) < 0 ? NULL : name;
}
