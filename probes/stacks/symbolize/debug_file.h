/* Finding the files that hold an image's debug information. Nothing is downloaded. */
#ifndef GRUNNING_SYMBOLIZE_DEBUG_FILE_H
#define GRUNNING_SYMBOLIZE_DEBUG_FILE_H

#include "probes/stacks/symbolize/image.h"

/* Its separate debug file, by build ID and by .gnu_debuglink. Pair with elf_file_close(). */
bool debug_file_open(struct elf_file *file, const struct image *image);

/* Likewise the file into which dwz has moved what `dwarf`, read from `owner`, shares with others.
 */
bool debug_file_open_shared(struct elf_file *file, const struct image *image,
			    const struct elf_file *owner, Dwarf *dwarf);

#endif
