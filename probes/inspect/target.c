/*
 * Opening a target, which means finding its grunning_debug. Each mapped ELF file is asked for the
 * symbol. A stripped program with libgrunning linked in has none, and a replaced library may be out
 * of reach; there the module's data is searched for the struct itself.
 */
#include "probes/inspect/target.h"

#include "base/proc.h"
#include "probes/inspect/decode.h"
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
#define VERSION_1_BYTES offsetof(struct grunning_debug, cookie)

struct debug_search {
	struct target *target;
	bool settled;	  /* on a copy of the library that has workers */
	bool unreadable;  /* there is a copy that we cannot read */
	uint32_t version; /* of that one */
};

/* Whichever of the three names works for this user and still leads to the mapped file. */
static int open_mapping(pid_t pid, const struct proc_mapping *mapping)
{
	char paths[3][PATH_MAX + 64];

	snprintf(paths[0], sizeof(paths[0]), "/proc/%d/map_files/%zx-%zx", pid, mapping->start,
		 mapping->end);
	snprintf(paths[1], sizeof(paths[1]), "/proc/%d/root%s", pid, mapping->path);
	snprintf(paths[2], sizeof(paths[2]), "/proc/%d/exe", pid);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct stat status;

		if (stat(paths[i], &status) || !S_ISREG(status.st_mode) ||
		    status.st_ino != mapping->inode)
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

/* The struct may end where memory does, so nothing past its own end is read. */
static int copy_debug(const struct remote_process *process, uintptr_t address,
		      struct grunning_debug *out)
{
	const size_t table = offsetof(struct grunning_debug, offsets);
	int error = remote_read(process, address, out, VERSION_1_BYTES);

	if (error || out->version == 1)
		return error;
	error = remote_read(process, address, out, table + sizeof(out->offsets.size));
	if (error)
		return error;
	return remote_read(process, address + table, &out->offsets,
			   min64(out->offsets.size, sizeof(out->offsets)));
}

/* Version 1 has no cookie. In its place serves the size of a task, the pool's second word. */
static bool is_ledger(const struct target *target)
{
	uintptr_t address, pool[2];
	struct account_copy root;

	if (target->debug.version == 1 &&
	    (remote_get(&target->process, (uintptr_t)target->debug.tasks, &pool) ||
	     pool[1] != target->offsets.task.size))
		return false;
	return !remote_get(&target->process, (uintptr_t)target->debug.root, &address) &&
	       !copy_account(target, address, &root) && !root.id && !root.parent;
}

/* A static program that has a shared libgrunning loaded too uses only one of the two. */
static void consider(struct debug_search *search, uintptr_t address, bool has_symbol)
{
	struct target found = { .process = search->target->process, .debug_address = address };
	uintptr_t first_worker;

	if (search->settled || copy_debug(&found.process, address, &found.debug))
		return;
	if (!layout_read(&found.offsets, &found.debug) || !offsets_are_usable(&found.offsets)) {
		/* What looked like version 1 in the data may have been any counter, and have moved
		 * on. */
		if (has_symbol || found.debug.cookie == GRUNNING_DEBUG_COOKIE) {
			search->unreadable = true;
			search->version = found.debug.version;
		}
		return;
	}
	if (!is_ledger(&found) ||
	    remote_get(&found.process, (uintptr_t)found.debug.workers, &first_worker))
		return;
	if (first_worker || !search->target->debug_address) {
		*search->target = found;
		search->settled = first_worker != 0;
	}
}

static void try_symbol(struct debug_search *search, const struct proc_mapping *mapping)
{
	int fd = mapping->offset ? -1 : open_mapping(target_pid(search->target), mapping);

	if (fd < 0)
		return;

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	uintptr_t value = elf ? elf_symbol_value(elf, "grunning_debug") : 0;

	if (value)
		consider(search, mapping->start + value - link_base(elf), true);
	elf_end(elf);
	close(fd);
}

static bool is_near(const void *pointer, uintptr_t address)
{
	return (uintptr_t)pointer - address + (1ULL << 32) < 1ULL << 33;
}

static void try_data(struct debug_search *search, const struct proc_mapping *mapping)
{
	size_t size = min64(mapping->end - mapping->start, SEARCH_MAX);
	bool is_data = !strcmp(mapping->permissions, "rw-p");
	char *data = is_data ? calloc(1, size + sizeof(struct grunning_debug)) : NULL;

	if (data && remote_read(&search->target->process, mapping->start, data, size))
		size = 0;
	for (size_t at = 0; data && at < size; at += sizeof(void *)) {
		const struct grunning_debug *debug = (const void *)(data + at);
		uintptr_t address = mapping->start + at;

		if ((debug->version == 1 || debug->cookie == GRUNNING_DEBUG_COOKIE) &&
		    is_near(debug->tasks, address) && is_near(debug->root, address) &&
		    is_near(debug->clock, address))
			consider(search, address, false);
	}
	free(data);
}

static void try_mappings(struct debug_search *search,
			 void (*try)(struct debug_search *search,
				     const struct proc_mapping *mapping))
{
	char path[64], *line = NULL;
	struct proc_mapping mapping;
	size_t room = 0;

	snprintf(path, sizeof(path), "/proc/%d/maps", target_pid(search->target));

	FILE *maps = fopen(path, "re");

	if (!maps)
		return;
	while (!search->settled && getline(&line, &room, maps) > 0)
		if (proc_parse_mapping(line, &mapping) && mapping.inode)
			try(search, &mapping);
	free(line);
	fclose(maps);
}

static int locate(struct target *target, struct problem *why)
{
	struct debug_search search = { .target = target };

	elf_version(EV_CURRENT);
	try_mappings(&search, try_symbol);
	if (!search.unreadable)
		try_mappings(&search, try_data);
	if (search.unreadable && !search.settled)
		return fail(
			why, -EPROTO,
			"process %d uses another release of libgrunning, whose table of offsets "
			"(version %u) cannot be used; use the grunning command of that release",
			target_pid(target), search.version);
	if (!target->debug_address)
		return fail(why, -ENOENT, "process %d (%.100s) does not use grunning",
			    target_pid(target), target_command(target));
	return 0;
}

int target_open(struct target **out, pid_t pid, struct problem *why)
{
	struct target *target = calloc(1, sizeof(*target));

	if (!target)
		return fail(why, -ENOMEM, "out of memory");

	int error = remote_open(&target->process, pid, why);

	if (!error)
		error = locate(target, why);
	if (error)
		free(target);
	else
		*out = target;
	return error;
}

void target_close(struct target *target)
{
	free(target);
}

pid_t target_pid(const struct target *target)
{
	return target->process.pid;
}

const char *target_command(const struct target *target)
{
	return target->process.command;
}
