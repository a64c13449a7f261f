/* Opening ELF files, and finding the separate debug file of a stripped one. */
#ifndef GRUNNING_SYMBOLIZE_DEBUG_FILE_H
#define GRUNNING_SYMBOLIZE_DEBUG_FILE_H

#include "probes/stacks/symbolize/image.h"

/* False unless the path is a regular ELF file. Pair with elf_file_close(). */
bool elf_file_open(struct elf_file *file, const char *path);
void elf_file_close(struct elf_file *file);

void elf_build_id(Elf *elf, char hex[2 * BUILD_ID_MAX + 1]);

/* Looks where gdb does, by build ID and by .gnu_debuglink, and never on the network. */
bool debug_file_open(struct elf_file *file, const struct image *image);

#endif
