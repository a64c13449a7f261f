/* Opening ELF files, and finding the separate debug file of a stripped one. */
#include "probes/stacks/symbolize/debug_file.h"

#include "base/compiler.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

bool elf_file_open(struct elf_file *file, const char *path)
{
	struct stat status;

	*file = (struct elf_file){ .fd = -1 };
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	/* Read, not mapped: a mapped file that someone truncates would kill us with SIGBUS. */
	if (file->fd >= 0)
		file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (elf_kind(file->elf) == ELF_K_ELF)
		return true;
	elf_file_close(file);
	return false;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	*file = (struct elf_file){ .fd = -1 };
}

void elf_build_id(Elf *elf, char hex[2 * BUILD_ID_MAX + 1])
{
	const void *id;
	ssize_t length = dwelf_elf_gnu_build_id(elf, &id);

	hex[0] = '\0';
	for (ssize_t i = 0; i < length && i < BUILD_ID_MAX; i++)
		snprintf(hex + 2 * i, 3, "%02x", ((const unsigned char *)id)[i]);
}

static uint32_t checksum(Elf *elf)
{
	size_t size = 0;
	const void *bytes = elf_rawfile(elf, &size);

	return crc32_z(0, bytes, size);
}

/* The debug file of another build would give wrong names, which is worse than none. */
static bool open_if_matching(struct elf_file *file, const char *path, const struct image *image,
			     uint32_t crc)
{
	char build_id[sizeof(image->build_id)];

	if (!elf_file_open(file, path))
		return false;
	elf_build_id(file->elf, build_id);
	if (image->build_id[0] ? strcmp(build_id, image->build_id) == 0
			       : checksum(file->elf) == crc)
		return true;
	elf_file_close(file);
	return false;
}

bool debug_file_open(struct elf_file *file, const struct image *image)
{
	static const char *const around_folder[][2] = {
		{ "", "" },
		{ "", "/.debug" },
		{ DEBUG_ROOT, "" },
	};
	char path[2 * PATH_MAX];

	if (image->build_id[0]) {
		snprintf(path, sizeof(path), DEBUG_ROOT "/.build-id/%.2s/%s.debug", image->build_id,
			 image->build_id + 2);
		if (open_if_matching(file, path, image, 0))
			return true;
	}

	GElf_Word crc;
	const char *link = dwelf_elf_gnu_debuglink(image->file.elf, &crc);
	const char *slash = strrchr(image->path, '/');

	for (size_t i = 0; link && slash && i < ARRAY_SIZE(around_folder); i++) {
		snprintf(path, sizeof(path), "%s%.*s%s/%s", around_folder[i][0],
			 (int)(slash - image->path), image->path, around_folder[i][1], link);
		if (strcmp(path, image->path) != 0 && open_if_matching(file, path, image, crc))
			return true;
	}
	return false;
}
