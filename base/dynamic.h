/* The dynamic section of a program or library that is loaded in this process. */
#ifndef GRUNNING_BASE_DYNAMIC_H
#define GRUNNING_BASE_DYNAMIC_H

#include <link.h>
#include <stdbool.h>
#include <string.h>

/* Whether it imports or exports a symbol whose name ends so. `bias` is where it is loaded. */
static inline bool dynamic_names(const ElfW(Dyn) * entries, ElfW(Addr) bias, const char *name)
{
	const char *strings = NULL;
	size_t size = 0;

	for (const ElfW(Dyn) *entry = entries; entry && entry->d_tag != DT_NULL; entry++) {
		/* The linker has relocated the address, unless the section is read-only. */
		if (entry->d_tag == DT_STRTAB)
			strings = (const char *)entry->d_un.d_ptr +
				  (entry->d_un.d_ptr < bias ? bias : 0);
		if (entry->d_tag == DT_STRSZ)
			size = entry->d_un.d_val;
	}
	return strings && memmem(strings, size, name, strlen(name) + 1);
}

#endif
