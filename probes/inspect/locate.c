/*
 * Finding grunning_debug. Each mapped ELF file is asked for the symbol. A stripped program with
 * libgrunning linked in has none, and a replaced library may be out of reach; there the module's
 * data is searched for something of the right shape.
 */
#include "probes/inspect/process.h"

#include "probes/inspect/layout.h"
#include "probes/stacks/symbolize/symtab.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEARCH_MAX ((size_t)64 << 20)

/* A line of /proc/PID/maps. */
struct region {
	uintptr_t start, end, offset;
	bool writable_copy;
	ino_t inode;
	const char *path;
};

struct search {
	struct target *target;
	bool settled;	       /* on a copy of the library that has workers */
	uint32_t other_layout; /* the version of one that we cannot read */
};

static bool parse_region(char *line, struct region *region)
{
	char *at = line;

	line[strcspn(line, "\n")] = '\0';
	region->start = strtoull(at, &at, 16);
	region->end = strtoull(at + 1, &at, 16);
	if (strlen(at) < strlen(" rw-p "))
		return false;
	region->writable_copy = !strncmp(at, " rw-p", 5);
	region->offset = strtoull(at + 5, &at, 16);
	at = *at ? strchr(at + 1, ' ') : NULL;
	if (!at)
		return false;
	region->inode = strtoull(at, &at, 10);
	region->path = at + strspn(at, " ");
	return region->inode != 0;
}

/* Whichever of the three names works for this user and still leads to the mapped file. */
static int open_region(pid_t pid, const struct region *region)
{
	char paths[3][PATH_MAX + 64];

	snprintf(paths[0], sizeof(paths[0]), "/proc/%d/map_files/%zx-%zx", pid, region->start,
		 region->end);
	snprintf(paths[1], sizeof(paths[1]), "/proc/%d/root%s", pid, region->path);
	snprintf(paths[2], sizeof(paths[2]), "/proc/%d/exe", pid);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct stat status;

		if (stat(paths[i], &status) || !S_ISREG(status.st_mode) ||
		    status.st_ino != region->inode)
			continue;

		int fd = open(paths[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

		if (fd >= 0)
			return fd;
	}
	return -1;
}

/* The address at which the file expects its first byte. */
static uintptr_t link_base(Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			return header.p_vaddr - header.p_offset;
	return 0;
}

static bool has_our_shape(const struct target *target, const struct grunning_debug *debug)
{
	const void *root_address;
	grunning_account root;
	struct pool tasks;

	return !target_get(target, debug->tasks, &tasks) &&
	       tasks.object_size == sizeof(grunning_task) &&
	       tasks.link_offset == offsetof(grunning_task, next_free) &&
	       !target_get(target, debug->root, &root_address) &&
	       !target_get(target, root_address, &root) && !root.id && !root.parent;
}

/* A static program that has a shared libgrunning loaded too uses only one of the two. */
static void consider(struct search *search, uintptr_t address)
{
	struct target *target = search->target;
	struct grunning_debug debug;
	const struct worker *first;

	if (search->settled || target_get(target, (void *)address, &debug))
		return;
	if (debug.version != LAYOUT_VERSION) {
		search->other_layout = debug.version;
		return;
	}
	if (!has_our_shape(target, &debug) || target_read(target, debug.workers, &first, 8))
		return;
	if (first || !target->debug_address) {
		target->debug_address = (void *)address;
		target->debug = debug;
		layout_read(&target->offsets, &debug);
		search->settled = first != NULL;
	}
}

static void try_symbol(struct search *search, const struct region *region)
{
	int fd = region->offset ? -1 : open_region(search->target->pid, region);

	if (fd < 0)
		return;

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	uintptr_t value = elf ? elf_symbol_value(elf, "grunning_debug") : 0;

	if (value)
		consider(search, region->start + value - link_base(elf));
	elf_end(elf);
	close(fd);
}

static bool is_near(const void *pointer, uintptr_t address)
{
	return (uintptr_t)pointer - address + (1ULL << 32) < 1ULL << 33;
}

static void try_shape(struct search *search, const struct region *region)
{
	size_t size = min64(region->end - region->start, SEARCH_MAX);
	char *data = region->writable_copy ? malloc(size) : NULL;
	struct grunning_debug debug;

	if (data && target_read(search->target, (void *)region->start, data, size))
		size = 0;
	for (size_t at = 0; data && at + sizeof(debug) <= size; at += sizeof(void *)) {
		uintptr_t address = region->start + at;

		memcpy(&debug, data + at, sizeof(debug));
		if (debug.version == LAYOUT_VERSION && is_near(debug.tasks, address) &&
		    is_near(debug.root, address) && is_near(debug.clock, address))
			consider(search, address);
	}
	free(data);
}

static void try_regions(struct search *search,
			void (*try)(struct search *search, const struct region *region))
{
	char path[64], *line = NULL;
	struct region region;
	size_t room = 0;

	snprintf(path, sizeof(path), "/proc/%d/maps", search->target->pid);

	FILE *maps = fopen(path, "re");

	if (!maps)
		return;
	while (!search->settled && getline(&line, &room, maps) > 0)
		if (parse_region(line, &region))
			try(search, &region);
	free(line);
	fclose(maps);
}

int target_locate(struct target *target, struct problem *why)
{
	struct search search = { .target = target };

	elf_version(EV_CURRENT);
	try_regions(&search, try_symbol);
	if (!search.other_layout)
		try_regions(&search, try_shape);
	if (search.other_layout && !search.settled)
		return fail(why, -EPROTO,
			    "process %d uses another release of libgrunning (layout %u, not %d); "
			    "use the grunning command of that release",
			    target->pid, search.other_layout, LAYOUT_VERSION);
	if (!target->debug_address)
		return fail(why, -ENOENT, "process %d (%.100s) does not use grunning", target->pid,
			    target->command);
	return 0;
}
