/* Opening ELF files and reading their sections, however those are compressed. */
#ifndef GRUNNING_SYMBOLIZE_ELF_FILE_H
#define GRUNNING_SYMBOLIZE_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>

#define BUILD_ID_MAX 32 /* bytes */

/* All zeros is closed. */
struct elf_file {
	Elf *elf;
	int fd;		       /* -1 for one that is only in memory */
	struct elf_bytes *own; /* what we have decompressed for it */
};

/* False unless the path is a regular ELF file. Pair with elf_file_close(). */
bool elf_file_open(struct elf_file *file, const char *path);

/* The same for MiniDebugInfo: the symbols that Fedora and its kin leave in a stripped file. */
bool elf_file_open_mini_debug(struct elf_file *file, Elf *stripped);
void elf_file_close(struct elf_file *file);

/* Call it before libdw reads the file. */
void elf_file_decompress(struct elf_file *file);

/* Steps through the sections, from NULL to NULL. */
Elf_Scn *elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header);
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);

/* NULL if there is no such section, or it has no bytes in this file. `header` may be NULL. */
Elf_Data *elf_section_data(Elf *elf, const char *name, GElf_Shdr *header);

/* Reads what the file has at one of its own addresses. False unless all of it is there. */
bool elf_file_read(const struct elf_file *file, uint64_t address, void *out, size_t size);

void build_id_format(const void *id, ssize_t length, char hex[2 * BUILD_ID_MAX + 1]);
void elf_build_id(Elf *elf, char hex[2 * BUILD_ID_MAX + 1]);

#endif
