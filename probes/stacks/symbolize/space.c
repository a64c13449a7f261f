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
	free(space->regions);
	*space = (struct space){ .images = space->images, .pid = space->pid };
}

void space_destroy(struct space *space)
{
	if (space)
		space_clear(space);
	free(space);
}

static void append(struct space *draft, struct code_region region)
{
	draft->failed |= !region.image || !GROW(draft->regions, draft->count, draft->capacity);
	if (draft->failed || region.start >= region.end)
		return;
	region.image->users++;
	draft->regions[draft->count++] = region;
}

static void append_mapping(struct space *draft, const struct proc_mapping *mapping)
{
	struct image *image = images_get(draft->images, draft->pid, mapping);
	uint64_t bias = image ? image_bias(image, mapping) : 0;

	append(draft, (struct code_region){ mapping->start, mapping->end, bias, image });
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

int space_map(struct space *space, const struct proc_mapping *mapping)
{
	struct space draft = { .images = space->images, .pid = space->pid };

	append_mapping(&draft, mapping);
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
	struct space draft = { .images = child->images, .pid = child->pid };

	for (size_t i = 0; i < parent->count; i++)
		append(&draft, parent->regions[i]);
	return commit(child, &draft);
}

int space_refresh(struct space *space)
{
	struct space draft = { .images = space->images, .pid = space->pid };
	struct proc_mapping mapping;
	struct buffer maps = { 0 };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", space->pid);

	int error = buffer_read_file(&maps, path, SIZE_MAX);

	for (char *line, *rest = maps.bytes; !error && (line = strsep(&rest, "\n"));)
		if (proc_parse_mapping(line, &mapping) && mapping.permissions[2] == 'x')
			append_mapping(&draft, &mapping);
	buffer_free(&maps);
	/* A process that has exited has an empty list, and its last samples need the old one. */
	if (draft.count || draft.failed)
		return commit(space, &draft);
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
