/* An address space, as a sorted array of executable mappings. */
#include "probes/stacks/symbolize/space.h"

#include "base/proc.h"
#include "probes/stacks/symbolize/array.h"

#include <errno.h>
#include <stdio.h>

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
		image_put(space->regions[i].image);
	free(space->regions);
	*space = (struct space){ .images = space->images, .pid = space->pid };
}

void space_destroy(struct space *space)
{
	if (space)
		space_clear(space);
	free(space);
}

static int append(struct space *space, struct code_region region)
{
	if (!GROW(space->regions, space->count, space->capacity))
		return -ENOMEM;
	region.image->users++;
	space->regions[space->count++] = region;
	return 0;
}

static int append_mapping(struct space *space, const struct file_mapping *mapping)
{
	struct image *image = images_get(space->images, space->pid, mapping);

	if (!image)
		return -ENOMEM;

	int error = append(space, (struct code_region){ mapping->start, mapping->end,
							image_bias(image, mapping), image });

	image_put(image);
	return error;
}

/* Makes `draft` the space's contents, unless there was an error in building it. */
static int commit(struct space *space, struct space *draft, int error)
{
	space_clear(error ? draft : space);
	if (!error) {
		SORT_RANGES(draft->regions, draft->count);
		*space = *draft;
	}
	return error;
}

int space_map(struct space *space, const struct file_mapping *mapping)
{
	struct space draft = { .images = space->images, .pid = space->pid };
	int error = append_mapping(&draft, mapping);

	for (size_t i = 0; !error && i < space->count; i++) {
		struct code_region below = space->regions[i], above = below;

		if (below.end > mapping->start)
			below.end = mapping->start;
		if (above.start < mapping->end)
			above.start = mapping->end;
		if (below.start < below.end)
			error = append(&draft, below);
		if (!error && above.start < above.end)
			error = append(&draft, above);
	}
	return commit(space, &draft, error);
}

int space_inherit(struct space *child, const struct space *parent)
{
	struct space draft = { .images = child->images, .pid = child->pid };
	int error = 0;

	for (size_t i = 0; !error && i < parent->count; i++)
		error = append(&draft, parent->regions[i]);
	return commit(child, &draft, error);
}

int space_refresh(struct space *space)
{
	struct space draft = { .images = space->images, .pid = space->pid };
	struct proc_mapping m;
	char path[32], *line = NULL;
	size_t size = 0;
	int error = 0;

	snprintf(path, sizeof(path), "/proc/%d/maps", space->pid);

	FILE *maps = fopen(path, "re");

	if (!maps)
		return errno == ENOENT ? -ESRCH : -errno;
	while (!error && getline(&line, &size, maps) > 0)
		if (proc_parse_mapping(line, &m) && m.permissions[2] == 'x')
			error = append_mapping(&draft,
					       &(struct file_mapping){ m.start, m.end, m.offset,
								       m.device, m.inode, m.path });
	if (!error && !feof(maps) && errno == ENOMEM)
		error = -ENOMEM;
	free(line);
	fclose(maps);
	/* A process that has exited has an empty list, and its last samples need the old one. */
	return commit(space, &draft, error || draft.count ? error : -ESRCH);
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
