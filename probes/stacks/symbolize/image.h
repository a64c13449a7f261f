/*
 * Images: the files that code was mapped from. An image holds its file open from the moment that
 * the mapping is seen, so what later happens to the path does not matter.
 *
 * Nothing in symbolize/ is thread-safe, and nothing in it is global.
 */
#ifndef GRUNNING_SYMBOLIZE_IMAGE_H
#define GRUNNING_SYMBOLIZE_IMAGE_H

#include "base/proc.h"
#include "probes/stacks/symbolize/symtab.h"

#include <elfutils/libdw.h>
#include <sys/stat.h>

#define BUILD_ID_MAX 32 /* bytes */

struct elf_file {
	Elf *elf; /* NULL if the file could not be opened, or is not ELF */
	int fd;
};

struct image {
	uint64_t id; /* never reused, and never 0 */
	const char *path;
	char build_id[2 * BUILD_ID_MAX + 1]; /* in hex; may be empty */

	/* Its code, at the addresses that the file itself gives. */
	uint64_t text_start;
	uint64_t text_end;
	uint64_t text_offset;
	uint64_t entry;

	unsigned users; /* while there are none, images_get() may close it */

	/* The rest is private to symbolize/. */
	struct image *next;
	uint64_t device;
	uint64_t inode;
	struct stat opened;
	struct elf_file file;
	struct elf_file debug_file;
	Dwarf_CFI *cfi;
	bool is_kernel;
	bool has_names; /* the two below have been loaded */
	struct symtab symtab;
	struct source_index *source;
	const char *probed_name; /* the last question to image_symbol(), and its answer */
	uint64_t probed_value;
};

/* Shared by all the processes of a recording, so that libc is read once. */
struct images {
	struct image *list; /* most recently used first */
	uint64_t last_id;
	struct image kernel;
};

/* Pair with images_destroy(), which comes after that of every space. -ENOMEM. */
int images_create(struct images **out);
void images_destroy(struct images *images);

/* The image behind a mapping of process `pid`, or NULL. Count among its users to keep it. */
struct image *images_get(struct images *images, int pid, const struct proc_mapping *mapping);

/* What to subtract from an address in this mapping to get the file's own address for it. */
uint64_t image_bias(const struct image *image, const struct proc_mapping *mapping);

/* The file's own address for a symbol that it defines, or 0. `name` is a string literal. */
uint64_t image_symbol(struct image *image, const char *name);

/* Its .eh_frame, or NULL. */
Dwarf_CFI *image_cfi(struct image *image);

/* Reads symbols and debug information, once. */
void image_load_names(struct image *image);

#endif
