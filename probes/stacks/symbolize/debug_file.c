/* It looks where gdb does: among the process's own files, for a container, and then among ours. */
#include "probes/stacks/symbolize/debug_file.h"

#include "base/compiler.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

/* The debug file of another build would give wrong names, which is worse than none. */
struct wanted_file {
	int pid;
	char build_id[2 * BUILD_ID_MAX + 1];
	uint32_t crc;		   /* if it has no build ID, */
	const Elf_Data *debug_sup; /* or the link of DWARF 5, whose checksum it must repeat */
};

/* .debug_sup is a version, a flag, a file's name, and a checksum. */
#define DEBUG_SUP_NAME 3

static const char *checksum_in(const Elf_Data *debug_sup, size_t *size)
{
	if (!debug_sup || debug_sup->d_size <= DEBUG_SUP_NAME)
		return NULL;

	const char *bytes = debug_sup->d_buf;
	const char *end = memchr(bytes + DEBUG_SUP_NAME, '\0', debug_sup->d_size - DEBUG_SUP_NAME);

	*size = end ? bytes + debug_sup->d_size - end : 0;
	return end;
}

static bool matches(Elf *elf, const struct wanted_file *wanted)
{
	char build_id[sizeof(wanted->build_id)];
	size_t size = 0, wanted_size = 0;

	if (wanted->debug_sup) {
		const char *sum = checksum_in(elf_section_data(elf, ".debug_sup", NULL), &size);
		const char *wanted_sum = checksum_in(wanted->debug_sup, &wanted_size);

		return sum && wanted_sum && size == wanted_size && !memcmp(sum, wanted_sum, size);
	}
	if (wanted->build_id[0]) {
		elf_build_id(elf, build_id);
		return strcmp(build_id, wanted->build_id) == 0;
	}

	const void *bytes = elf_rawfile(elf, &size);

	return crc32_z(0, bytes, size) == wanted->crc;
}

static bool try_path(struct elf_file *file, const struct wanted_file *wanted, const char *path)
{
	char inside[2 * PATH_MAX + 32];

	snprintf(inside, sizeof(inside), "/proc/%d/root/%s", wanted->pid, path);
	for (int ours = 0; ours < 2; ours++) {
		if (elf_file_open(file, ours ? path : inside) && matches(file->elf, wanted))
			return true;
		elf_file_close(file);
	}
	return false;
}

/* Among the distribution's files, and those that gdb or debuginfod-find has fetched. */
static bool try_build_id(struct elf_file *file, const struct wanted_file *wanted)
{
	static const char *const caches[][2] = {
		{ "DEBUGINFOD_CACHE_PATH", "" },
		{ "XDG_CACHE_HOME", "/debuginfod_client" },
		{ "HOME", "/.cache/debuginfod_client" },
	};
	const char *id = wanted->build_id;
	char path[2 * PATH_MAX];

	if (!*id)
		return false;
	snprintf(path, sizeof(path), DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
	if (try_path(file, wanted, path))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		const char *folder = secure_getenv(caches[i][0]);

		if (folder) {
			snprintf(path, sizeof(path), "%s%s/%s/debuginfo", folder, caches[i][1], id);
			return try_path(file, wanted, path);
		}
	}
	return false;
}

static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) : 0;
}

bool debug_file_open(struct elf_file *file, const struct image *image)
{
	static const char *const around_folder[][2] = {
		{ "", "" },
		{ "", "/.debug" },
		{ DEBUG_ROOT, "" },
	};
	struct wanted_file wanted = { .pid = image->pid };
	const char *link = dwelf_elf_gnu_debuglink(image->file.elf, &wanted.crc);
	char path[2 * PATH_MAX];

	memcpy(wanted.build_id, image->build_id, sizeof(wanted.build_id));
	if (try_build_id(file, &wanted))
		return true;
	for (size_t i = 0; link && i < ARRAY_SIZE(around_folder); i++) {
		snprintf(path, sizeof(path), "%s%.*s%s/%s", around_folder[i][0],
			 folder_length(image->path), image->path, around_folder[i][1], link);
		if (strcmp(path, image->path) != 0 && try_path(file, &wanted, path))
			return true;
	}
	return false;
}

bool debug_file_open_shared(struct elf_file *file, const struct image *image,
			    const struct elf_file *owner, Dwarf *dwarf)
{
	struct wanted_file wanted = { .pid = image->pid };
	char descriptor[32], folder[PATH_MAX] = "", path[2 * PATH_MAX];
	const char *link = NULL;
	const void *id = NULL;
	ssize_t length = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id);

	build_id_format(id, length, wanted.build_id);
	if (length <= 0) {
		wanted.debug_sup = elf_section_data(owner->elf, ".debug_sup", NULL);
		if (!checksum_in(wanted.debug_sup, &(size_t){ 0 }))
			return false;
		link = (const char *)wanted.debug_sup->d_buf + DEBUG_SUP_NAME;
	}
	snprintf(descriptor, sizeof(descriptor), "/proc/self/fd/%d", owner->fd);
	if (*link != '/' && readlink(descriptor, folder, sizeof(folder) - 1) < 0)
		return false;
	snprintf(path, sizeof(path), "%.*s/%s", folder_length(folder), folder, link);
	return try_build_id(file, &wanted) || try_path(file, &wanted, path);
}
