/* What libelf leaves to its caller. */
#include "probes/stacks/symbolize/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD */
#define UNPACKED_MAX ((size_t)4 << 30)
#define MINI_DEBUG_MAX ((size_t)256 << 20)

struct elf_bytes {
	struct elf_bytes *next;
	uint8_t bytes[];
};

static uint8_t *allocate(struct elf_file *file, size_t size)
{
	struct elf_bytes *block = size <= UNPACKED_MAX ? malloc(sizeof(*block) + size) : NULL;

	if (!block)
		return NULL;
	block->next = file->own;
	file->own = block;
	return block->bytes;
}

static bool keep_if_elf(struct elf_file *file)
{
	if (elf_kind(file->elf) != ELF_K_ELF)
		elf_file_close(file);
	return file->elf;
}

bool elf_file_open(struct elf_file *file, const char *path)
{
	struct stat status;

	*file = (struct elf_file){ 0 };
	if (stat(path, &status) || !S_ISREG(status.st_mode) ||
	    (file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
		return false;
	/* Read, not mapped: a mapped file that someone truncates would kill us with SIGBUS. */
	if (!(file->elf = elf_begin(file->fd, ELF_C_READ, NULL)))
		close(file->fd);
	return keep_if_elf(file);
}

bool elf_file_open_mini_debug(struct elf_file *file, Elf *stripped)
{
	const Elf_Data *packed = elf_section_data(stripped, ".gnu_debugdata", NULL);
	lzma_ret result = LZMA_BUF_ERROR;

	*file = (struct elf_file){ 0 };
	for (size_t room = packed ? 8 * packed->d_size + 1 : SIZE_MAX;
	     result == LZMA_BUF_ERROR && room <= MINI_DEBUG_MAX; room *= 4) {
		size_t taken = 0, size = 0;
		uint64_t memory = MINI_DEBUG_MAX;

		elf_file_close(file);

		uint8_t *bytes = allocate(file, room);

		result = bytes ? lzma_stream_buffer_decode(&memory, 0, NULL, packed->d_buf, &taken,
							   packed->d_size, bytes, &size, room)
			       : LZMA_MEM_ERROR;
		if (result == LZMA_OK)
			file->elf = elf_memory((char *)bytes, size);
	}
	file->fd = -1;
	return keep_if_elf(file);
}

void elf_file_close(struct elf_file *file)
{
	if (file->elf && file->fd >= 0)
		close(file->fd);
	elf_end(file->elf);
	for (struct elf_bytes *block; (block = file->own); free(block))
		file->own = block->next;
	file->elf = NULL;
}

/* libdw undoes zlib by itself, but zstd only in some builds of its later releases. */
void elf_file_decompress(struct elf_file *file)
{
	size_t skip = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Shdr header;
	GElf_Chdr packing;

	for (Elf_Scn *section = NULL; (section = elf_next_section(file->elf, section, &header));) {
		if (!(header.sh_flags & SHF_COMPRESSED) || !gelf_getchdr(section, &packing) ||
		    packing.ch_type != COMPRESSED_WITH_ZSTD || elf_compress(section, 0, 0) > 0)
			continue;

		Elf_Data *data = elf_getdata(section, NULL);
		uint8_t *bytes = allocate(file, packing.ch_size);

		if (!bytes || ZSTD_decompress(bytes, packing.ch_size, (char *)data->d_buf + skip,
					      data->d_size - skip) != packing.ch_size)
			continue;
		data->d_buf = bytes;
		data->d_type = ELF_T_BYTE;
		data->d_size = header.sh_size = packing.ch_size;
		header.sh_flags &= ~SHF_COMPRESSED;
		gelf_update_shdr(section, &header);
	}
}

Elf_Scn *elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	section = elf_nextscn(elf, section);
	return gelf_getshdr(section, header) ? section : NULL;
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	return (elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name))
		       ?: "";
}

Elf_Data *elf_section_data(Elf *elf, const char *name, GElf_Shdr *header)
{
	GElf_Shdr spare;

	header = header ?: &spare;
	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, header));) {
		if (strcmp(elf_section_name(elf, header), name) != 0)
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		return data && data->d_buf ? data : NULL;
	}
	return NULL;
}

bool elf_file_read(const struct elf_file *file, uint64_t address, void *out, size_t size)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t offset = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && offset < segment.p_filesz)
			return pread(file->fd, out, size, (off_t)(segment.p_offset + offset)) ==
			       (ssize_t)size;
	}
	return false;
}

void build_id_format(const void *id, ssize_t length, char hex[2 * BUILD_ID_MAX + 1])
{
	hex[0] = '\0';
	for (ssize_t i = 0; i < length && i < BUILD_ID_MAX; i++)
		snprintf(hex + 2 * i, 3, "%02x", ((const unsigned char *)id)[i]);
}

void elf_build_id(Elf *elf, char hex[2 * BUILD_ID_MAX + 1])
{
	const void *id = NULL;
	ssize_t length = dwelf_elf_gnu_build_id(elf, &id);

	build_id_format(id, length, hex);
}
