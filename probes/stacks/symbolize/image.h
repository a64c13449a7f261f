/*
 * Images: the files that code was mapped from. An image holds its file open from the moment that
 * the mapping is seen, so what later happens to the path does not matter.
 *
 * Nothing in symbolize/ is thread-safe, and nothing in it is global.
 */
#ifndef GRUNNING_SYMBOLIZE_IMAGE_H
#define GRUNNING_SYMBOLIZE_IMAGE_H

#include "base/proc.h"
#include "probes/stacks/symbolize/elf_file.h"
#include "probes/stacks/symbolize/symtab.h"

#include <elfutils/libdw.h>
#include <sys/stat.h>

struct image {
	uint64_t id; /* never reused, and never 0; it changes when the names in it do */
	const char *path;
	char build_id[2 * BUILD_ID_MAX + 1]; /* in hex; may be empty */

	/* Its code, at the addresses that the file itself gives. */
	uint64_t text_start;
	uint64_t text_end;
	uint64_t text_offset;
	uint64_t entry;

	unsigned users; /* while there are none, images_get() may close it */

	struct perf_map *perf_map; /* not NULL if it stands for a process's generated code */

	/* The rest is private to symbolize/. */
	struct images *images;
	struct image *next;
	int pid; /* the last process to map it */
	uint64_t device;
	uint64_t inode;
	struct stat opened;
	struct elf_file file;
	struct image *inherited; /* the generated code of the process's parent */
	int64_t polled_at;
	bool is_kernel;

	bool has_tables; /* the two below have been loaded */
	Dwarf_CFI *eh_frame;
	struct go_table *go;

	bool has_names; /* likewise the rest */
	struct elf_file debug_file, shared_file;
	Dwarf *dwarf, *shared_dwarf;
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

/* Opens a file before any process maps it, and keeps it: it may be gone by the time we look. */
void images_hold_file(struct images *images, const char *path);

/* images_get() for all the code that a process generates. `inherited` may be NULL. */
struct image *images_add_generated(struct images *images, int pid, struct image *inherited);

/* Takes in the names that generated code has gained. Cheap enough for every frame. */
void image_poll(struct image *image);

/* The name of a piece of generated code, or NULL. It lasts until the next call or poll. */
const char *image_generated_name(struct image *image, uint64_t address);

/* What to subtract from an address in this mapping to get the file's own address for it. */
uint64_t image_bias(const struct image *image, const struct proc_mapping *mapping);

/* The file's own address for a symbol that it defines, or 0. `name` is a string literal. */
uint64_t image_symbol(struct image *image, const char *name);

/* The unwind rule for an address, from .eh_frame or .debug_frame, or NULL. Pair with free(). */
Dwarf_Frame *image_rule(struct image *image, uint64_t address);

/* NULL unless it has Go code. */
const struct go_table *image_go_table(struct image *image);

/* Reads symbols and debug information, once. */
void image_load_names(struct image *image);

#endif
