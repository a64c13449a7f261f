/* An address space, as a sorted array of executable mappings. */
#include "probes/stacks/symbolize/space.h"

#include "base/text.h"
#include "probes/stacks/symbolize/array.h"

#include <errno.h>
#include <sys/param.h>

struct code_region {
	uint64_t start;
	uint64_t end;
	uint64_t bias;
	struct image *image; /* counted among its users */
};

struct space {
	struct images *images;
	int pid;
	struct image *generated; /* made when first needed; we are among its users */
	struct code_region *regions;
	size_t count;
	size_t capacity;
	bool failed; /* a draft, for lack of memory */
};

int space_create(struct space **out, struct images *images, int pid)
{
	if (!(*out = malloc(sizeof(**out))))
		return -ENOMEM;
	**out = (struct space){ .images = images, .pid = pid };
	return 0;
}

static void space_clear(struct space *space)
{
	for (size_t i = 0; i < space->count; i++)
		space->regions[i].image->users--;
	if (space->generated)
		space->generated->users--;
	free(space->regions);
}

void space_destroy(struct space *space)
{
	if (space)
		space_clear(space);
	free(space);
}

static struct space begin_draft(const struct space *space)
{
	if (space->generated)
		space->generated->users++;
	return (struct space){ .images = space->images,
			       .pid = space->pid,
			       .generated = space->generated };
}

static struct image *generated_code(struct space *draft, struct image *inherited)
{
	if (!draft->generated &&
	    (draft->generated = images_add_generated(draft->images, draft->pid, inherited)))
		draft->generated->users++;
	return draft->generated;
}

static void append(struct space *draft, struct code_region region)
{
	draft->failed |= !region.image || !GROW(draft->regions, draft->count, draft->capacity);
	if (draft->failed || region.start >= region.end)
		return;
	region.image->users++;
	draft->regions[draft->count++] = region;
}

/* The kernel's names for memory that no file on a disk stands behind. */
static bool is_anonymous(const struct proc_mapping *mapping)
{
	static const char *const starts[] = { "//anon",	   "[anon",	     "[heap]", "[stack",
					      "/dev/zero", "/anon_hugepage", "/SYSV",  "/memfd:" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (strncmp(mapping->path, starts[i], strlen(starts[i])) == 0)
			return true;
	return !mapping->path[0];
}

static struct code_region region_of(struct space *draft, const struct proc_mapping *mapping)
{
	struct code_region region = { .start = mapping->start, .end = mapping->end };

	if (mapping->inode || !is_anonymous(mapping))
		region.image = images_get(draft->images, draft->pid, mapping);
	if (is_anonymous(mapping) && !(region.image && region.image->file.elf))
		region.image = generated_code(draft, NULL);
	else if (region.image)
		region.bias = image_bias(region.image, mapping);
	return region;
}

static bool has_file(struct code_region region)
{
	return region.image && region.image->file.elf;
}

/*
 * To put its code on huge pages, a program copies it to other memory at the same address. The rest
 * of its file stays mapped. So if `next`, the file's mapping that follows, is a part of an ELF file
 * whose code would lie here, then this region is that code.
 */
static void find_original(struct space *draft, const struct proc_mapping *next,
			  struct code_region *region)
{
	struct image *image = images_get(draft->images, draft->pid, next);
	uint64_t page = sysconf(_SC_PAGESIZE);
	GElf_Phdr segment;

	for (int i = 0; image && gelf_getphdr(image->file.elf, i, &segment); i++) {
		uint64_t bias = next->start - next->offset + segment.p_offset - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && next->offset >= (segment.p_offset & -page) &&
		    next->offset < segment.p_offset + segment.p_filesz &&
		    image->text_start + bias < region->end &&
		    region->start < image->text_end + bias) {
			region->image->users--;
			image->users++;
			region->image = image;
			region->bias = bias;
			return;
		}
	}
}

/* Only a mapping that continues a file is looked into: to open a file of data may undo its locks.
 */
static void append_from_maps(struct space *draft, const struct proc_mapping *all, size_t count)
{
	for (size_t i = 0, next = 0; i < count; i++) {
		if (all[i].permissions[2] != 'x')
			continue;
		for (next = MAX(next, i + 1);
		     next < count && (!all[next].inode || is_anonymous(&all[next]));)
			next++;

		bool continues = next < count && all[next].permissions[3] == 'p' &&
				 (all[next].offset || (i && all[i - 1].inode == all[next].inode));

		append(draft, region_of(draft, &all[i]));
		if (continues && draft->count && !draft->failed &&
		    !has_file(draft->regions[draft->count - 1]))
			find_original(draft, &all[next], &draft->regions[draft->count - 1]);
	}
}

/* Makes `draft` the space's contents, unless it has failed. */
static int commit(struct space *space, struct space *draft)
{
	if (draft->failed) {
		space_clear(draft);
		return -ENOMEM;
	}
	SORT_RANGES(draft->regions, draft->count);
	space_clear(space);
	*space = *draft;
	return 0;
}

static bool overlaps_a_file(const struct space *space, const struct proc_mapping *mapping)
{
	for (const struct code_region *at = space->regions;
	     at && at < space->regions + space->count; at++)
		if (at->start < mapping->end && mapping->start < at->end && has_file(*at))
			return true;
	return false;
}

int space_map(struct space *space, const struct proc_mapping *mapping)
{
	struct space draft = begin_draft(space);
	struct code_region region = region_of(&draft, mapping);

	append(&draft, region);

	/*
	 * Either a file's code has been moved, or the file has been unloaded, of which nobody tells
	 * us. Only the whole list can say. Without that, the first is far likelier.
	 */
	if (!has_file(region) && overlaps_a_file(space, mapping) &&
	    (!space_refresh(space) || is_anonymous(mapping))) {
		space_clear(&draft);
		return 0;
	}
	for (size_t i = 0; i < space->count; i++) {
		struct code_region below = space->regions[i], above = below;

		below.end = MIN(below.end, mapping->start);
		above.start = MAX(above.start, mapping->end);
		append(&draft, below);
		append(&draft, above);
	}
	return commit(space, &draft);
}

int space_inherit(struct space *child, const struct space *parent)
{
	struct space draft = begin_draft(child);

	for (size_t i = 0; i < parent->count; i++) {
		struct code_region region = parent->regions[i];

		if (region.image == parent->generated)
			region.image = generated_code(&draft, parent->generated);
		append(&draft, region);
	}
	return commit(child, &draft);
}

int space_refresh(struct space *space)
{
	struct space draft = begin_draft(space);
	struct proc_mapping mapping;
	struct buffer maps = { 0 }, list = { 0 };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", space->pid);

	int error = buffer_read_file(&maps, path, SIZE_MAX);

	for (char *line, *rest = maps.bytes; !error && (line = strsep(&rest, "\n"));)
		if (proc_parse_mapping(line, &mapping))
			buffer_add(&list, &mapping, sizeof(mapping));
	draft.failed = list.failed;
	append_from_maps(&draft, (void *)list.bytes, list.size / sizeof(mapping));
	buffer_free(&list);
	buffer_free(&maps);
	/* A process that has exited has an empty list, and its last samples need the old one. */
	if (draft.count || draft.failed)
		return commit(space, &draft);
	space_clear(&draft);
	return error && error != -ENOENT ? error : -ESRCH;
}

struct code_place space_locate(const struct space *space, uint64_t address)
{
	const struct code_region *region = FIND_RANGE(space->regions, space->count, address);

	if (!region)
		return (struct code_place){ NULL, address };
	return (struct code_place){ region->image, address - region->bias };
}

struct image *space_program(const struct space *space)
{
	return space->count ? space->regions[0].image : NULL;
}

uint64_t space_symbol(const struct space *space, const char *name)
{
	for (size_t i = 0; i < space->count; i++) {
		uint64_t value = image_symbol(space->regions[i].image, name);

		if (value)
			return value + space->regions[i].bias;
	}
	return 0;
}
