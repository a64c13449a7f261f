/* Opening the file that a process mapped, rather than whatever has its name now, and keeping it. */
#include "probes/stacks/symbolize/image.h"

#include "base/time.h"
#include "probes/stacks/symbolize/debug_file.h"
#include "probes/stacks/symbolize/go_table.h"
#include "probes/stacks/symbolize/perf_map.h"
#include "probes/stacks/symbolize/plt.h"
#include "probes/stacks/symbolize/source.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Images that nobody maps any more are kept for the next process, up to this many. */
#define SPARE_IMAGES 32

int images_create(struct images **out)
{
	struct images *images = calloc(1, sizeof(*images));

	if (!images)
		return -ENOMEM;
	elf_version(EV_CURRENT);
	images->kernel = (struct image){
		.id = ++images->last_id,
		.path = "[kernel]",
		.text_start = UINT64_C(1) << 63,
		.text_end = UINT64_MAX,
		.is_kernel = true,
	};
	*out = images;
	return 0;
}

static void image_destroy(struct image *image)
{
	source_index_destroy(image->source);
	symtab_clear(&image->symtab);
	perf_map_destroy(image->perf_map);
	free(image->go);
	dwarf_cfi_end(image->eh_frame);
	dwarf_end(image->dwarf);
	dwarf_end(image->shared_dwarf);
	elf_file_close(&image->shared_file);
	elf_file_close(&image->debug_file);
	elf_file_close(&image->file);
	free(image);
}

void images_destroy(struct images *images)
{
	if (!images)
		return;
	for (struct image *image; (image = images->list);) {
		images->list = image->next;
		image_destroy(image);
	}
	symtab_clear(&images->kernel.symtab);
	free(images);
}

/* Devices are not compared: on btrfs and overlayfs, stat() and the mapping name different ones. */
static bool open_if_same(struct image *image, const char *path)
{
	if (!elf_file_open(&image->file, path))
		return false;
	if (fstat(image->file.fd, &image->opened) == 0 && image->opened.st_ino == image->inode)
		return true;
	elf_file_close(&image->file);
	return false;
}

static void open_file(struct image *image, int pid, const struct proc_mapping *mapping)
{
	char path[PATH_MAX + 64];

	/* As the process sees it, for a container; then as we do, in case it is gone. */
	snprintf(path, sizeof(path), "/proc/%d/root%s", pid, image->path);
	if (open_if_same(image, path) || open_if_same(image, image->path))
		return;

	/* Deleted or replaced. Anyone can still reach the executable, and root any file. */
	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (open_if_same(image, path))
		return;
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->end);
	open_if_same(image, path);
}

/* Every 64-bit process has the same vDSO, so ours will do. */
static void open_vdso(struct image *image)
{
	Elf64_Ehdr *header = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	image->file.fd = -1;
	if (header)
		image->file.elf = elf_memory(
			(char *)header, header->e_shoff + header->e_shnum * header->e_shentsize);
}

static bool next_code_segment(const struct image *image, int *index, GElf_Phdr *segment)
{
	while (image->file.elf && gelf_getphdr(image->file.elf, (*index)++, segment))
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			return true;
	return false;
}

static void describe(struct image *image)
{
	GElf_Ehdr header;
	GElf_Phdr segment;
	int index = 0;

	image->text_end = UINT64_MAX;
	if (!next_code_segment(image, &index, &segment))
		return;
	image->text_start = segment.p_vaddr;
	image->text_offset = segment.p_offset;
	do
		image->text_end = segment.p_vaddr + segment.p_memsz;
	while (next_code_segment(image, &index, &segment));
	if (gelf_getehdr(image->file.elf, &header))
		image->entry = header.e_entry;
	elf_build_id(image->file.elf, image->build_id);
}

/* False once the file has been written over in place, as cp does. */
static bool is_intact(const struct image *image)
{
	struct stat now;

	if (!image->inode || !image->file.elf)
		return true;
	return fstat(image->file.fd, &now) == 0 && now.st_size == image->opened.st_size &&
	       now.st_mtim.tv_sec == image->opened.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == image->opened.st_mtim.tv_nsec;
}

static void clean_path(char clean[PATH_MAX], const char *path)
{
	static const char deleted[] = " (deleted)";
	size_t length = strlen(path), suffix = sizeof(deleted) - 1;

	if (length > suffix && strcmp(path + length - suffix, deleted) == 0)
		length -= suffix;
	snprintf(clean, PATH_MAX, "%.*s", (int)length, path);
}

static struct image *image_open(struct images *images, int pid, const struct proc_mapping *mapping,
				const char *path)
{
	struct image *image = calloc(1, sizeof(*image) + strlen(path) + 1);

	if (!image)
		return NULL;
	image->id = ++images->last_id;
	image->images = images;
	image->path = memcpy(image + 1, path, strlen(path) + 1);
	image->device = mapping->device;
	image->inode = mapping->inode;
	if (image->inode)
		open_file(image, pid, mapping);
	else if (strcmp(path, "[vdso]") == 0)
		open_vdso(image);
	describe(image);
	return image;
}

static void drop_spares(struct images *images)
{
	unsigned spares = 0;

	for (struct image **link = &images->list, *image; (image = *link);) {
		if (!image->users && ++spares > SPARE_IMAGES) {
			*link = image->next;
			if (image->inherited)
				image->inherited->users--;
			image_destroy(image);
		} else {
			link = &image->next;
		}
	}
}

struct image *images_get(struct images *images, int pid, const struct proc_mapping *mapping)
{
	char path[PATH_MAX];
	struct image **link, *image;

	clean_path(path, mapping->path);
	/* Only an open file pins its inode number. */
	for (link = &images->list; (image = *link); link = &image->next)
		if (image->inode == mapping->inode && image->device == mapping->device &&
		    ((image->inode && image->file.elf) || strcmp(image->path, path) == 0) &&
		    is_intact(image))
			break;
	if (image) {
		*link = image->next;
	} else {
		drop_spares(images);
		if (!(image = image_open(images, pid, mapping, path)))
			return NULL;
	}
	image->pid = pid;
	image->next = images->list;
	return images->list = image;
}

void images_hold_file(struct images *images, const char *path)
{
	struct stat file;

	if (stat(path, &file))
		return;

	struct proc_mapping mapping = { .device = file.st_dev, .inode = file.st_ino, .path = path };
	struct image *image = images_get(images, getpid(), &mapping);

	if (image)
		image->users++;
}

struct image *images_add_generated(struct images *images, int pid, struct image *inherited)
{
	drop_spares(images);

	struct image *image = image_open(images, pid, &(struct proc_mapping){ 0 }, "[anonymous]");

	if (!image || !(image->perf_map = perf_map_create(pid))) {
		free(image);
		return NULL;
	}
	if ((image->inherited = inherited))
		inherited->users++;
	image->text_offset = pid; /* In a profile, this keeps the processes' addresses apart. */
	image->next = images->list;
	return images->list = image;
}

static void update_names(struct image *image)
{
	if (perf_map_update(image->perf_map))
		image->id = ++image->images->last_id;
}

void image_poll(struct image *image)
{
	if (!image->perf_map)
		return;

	int64_t tick = read_clock(CLOCK_MONOTONIC_COARSE);

	if (tick != image->polled_at)
		update_names(image);
	image->polled_at = tick;
}

const char *image_generated_name(struct image *image, uint64_t address)
{
	const char *name = NULL;

	for (; image && !name; image = image->inherited) {
		if (!perf_map_find(image->perf_map, address))
			update_names(image);
		name = perf_map_find(image->perf_map, address);
	}
	return name;
}

uint64_t image_bias(const struct image *image, const struct proc_mapping *mapping)
{
	uint64_t file_start = mapping->start - mapping->offset;
	uint64_t end_offset = mapping->offset + (mapping->end - mapping->start);
	GElf_Phdr segment;

	for (int index = 0; next_code_segment(image, &index, &segment);)
		if (segment.p_offset < end_offset &&
		    mapping->offset < segment.p_offset + segment.p_filesz)
			return file_start + segment.p_offset - segment.p_vaddr;
	return image->inode ? file_start : 0;
}

uint64_t image_symbol(struct image *image, const char *name)
{
	if (image->probed_name != name && image->file.elf) {
		image->probed_name = name;
		image->probed_value = elf_symbol_value(image->file.elf, name);
	}
	return image->probed_value;
}

static void load_tables(struct image *image)
{
	if (!image->has_tables && image->file.elf && is_intact(image)) {
		image->eh_frame = dwarf_getcfi_elf(image->file.elf);
		image->go = go_table_create(image->file.elf);
	}
	image->has_tables = true;
}

const struct go_table *image_go_table(struct image *image)
{
	load_tables(image);
	return image->go;
}

Dwarf_Frame *image_rule(struct image *image, uint64_t address)
{
	Dwarf_Frame *rule;

	load_tables(image);
	if (dwarf_cfi_addrframe(image->eh_frame, address, &rule) == 0)
		return rule;
	image_load_names(image);
	return dwarf_cfi_addrframe(dwarf_getcfi(image->dwarf), address, &rule) ? NULL : rule;
}

static Dwarf *begin_dwarf(struct elf_file *file)
{
	elf_file_decompress(file);
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static bool load_dwarf(struct image *image, struct elf_file *file)
{
	if (!(image->dwarf = begin_dwarf(file)))
		return false;
	if (debug_file_open_shared(&image->shared_file, image, file, image->dwarf) &&
	    (image->shared_dwarf = begin_dwarf(&image->shared_file)))
		dwarf_setalt(image->dwarf, image->shared_dwarf);
	image->source = source_index_create(image->dwarf);
	return true;
}

void image_load_names(struct image *image)
{
	if (image->has_names)
		return;
	image->has_names = true;
	if (image->is_kernel)
		symtab_add_kernel(&image->symtab);

	Elf *code = is_intact(image) ? image->file.elf : NULL;

	if (image->file.elf && !debug_file_open(&image->debug_file, image) && code)
		elf_file_open_mini_debug(&image->debug_file, code);
	symtab_add_elf(&image->symtab, code);
	symtab_add_elf(&image->symtab, image->debug_file.elf);
	symtab_sort(&image->symtab, code);
	if (code)
		plt_add_symbols(&image->symtab, code);
	if (!(image->debug_file.elf && load_dwarf(image, &image->debug_file)) && code)
		load_dwarf(image, &image->file);
}
