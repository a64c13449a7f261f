/* dladdr() knows only exported functions, so this also reads the symbol tables of our own files. */
#include "runtime/scan/symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define CACHE_SIZE 1021
#define HEADER_BYTES 1024 /* reach past the build id */

struct symbol_file {
	struct symbol_file *next;
	const struct link_map *loaded;
	char *image; /* the file, mapped; or NULL */
	size_t size;
	const ElfW(Sym) * table;
	size_t count;
	const char *names;
	size_t names_size;
};

struct symbol_cache {
	struct symbol_file *objects;

	/* Threads share most of their frames. */
	struct {
		uintptr_t address;
		struct code_location place;
	} cache[CACHE_SIZE];
};

static bool holds(const struct symbol_file *object, size_t offset, size_t size)
{
	return offset <= object->size && size <= object->size - offset;
}

static void find_table(struct symbol_file *object)
{
	const ElfW(Ehdr) *header = (const void *)object->image;

	if (!holds(object, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr))))
		return;

	const ElfW(Shdr) *sections = (const void *)(object->image + header->e_shoff);

	for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
		if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum)
			continue;

		const ElfW(Shdr) *names = &sections[table->sh_link];

		if (!holds(object, table->sh_offset, table->sh_size) || !names->sh_size ||
		    !holds(object, names->sh_offset, names->sh_size) ||
		    object->image[names->sh_offset + names->sh_size - 1])
			return;
		object->table = (const void *)(object->image + table->sh_offset);
		object->count = table->sh_size / sizeof(ElfW(Sym));
		object->names = object->image + names->sh_offset;
		object->names_size = names->sh_size;
	}
}

static void read_object(struct symbol_file *object, const void *base)
{
	const char *path = object->loaded->l_name;
	int fd = open(*path ? path : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return;
	if (!fstat(fd, &status) && status.st_size >= HEADER_BYTES) {
		void *image = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

		object->image = image == MAP_FAILED ? NULL : image;
		object->size = status.st_size;
	}
	close(fd);

	/* The file may have been replaced since. No name is better than a wrong one. */
	if (object->image && !memcmp(object->image, base, HEADER_BYTES))
		find_table(object);
}

static const struct symbol_file *object_of(struct symbol_cache *symbols,
					   const struct link_map *loaded, const void *base)
{
	struct symbol_file *object = symbols->objects;

	while (object && object->loaded != loaded)
		object = object->next;
	if (!object && (object = calloc(1, sizeof(*object)))) {
		object->loaded = loaded;
		object->next = symbols->objects;
		symbols->objects = object;
		read_object(object, base);
	}
	return object;
}

static struct code_location look_up(struct symbol_cache *symbols, uintptr_t address)
{
	struct link_map *loaded;
	Dl_info info;

	if (!dladdr1((void *)address, &info, (void **)&loaded, RTLD_DL_LINKMAP))
		return (struct code_location){ .offset = address };

	struct code_location place = { info.dli_sname, info.dli_fname, address - loaded->l_addr };
	const struct symbol_file *object = object_of(symbols, loaded, info.dli_fbase);

	for (size_t i = 0; !place.function && object && i < object->count; i++) {
		const ElfW(Sym) *symbol = &object->table[i];

		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
		    place.offset - symbol->st_value < symbol->st_size &&
		    symbol->st_name < object->names_size)
			place.function = object->names + symbol->st_name;
	}
	return place;
}

struct code_location rt_symbols_find(struct symbol_cache *symbols, uintptr_t address)
{
	size_t slot = address % CACHE_SIZE;

	if (symbols->cache[slot].address != address) {
		symbols->cache[slot].address = address;
		symbols->cache[slot].place = look_up(symbols, address);
	}
	return symbols->cache[slot].place;
}

struct symbol_cache *rt_symbols_open(void)
{
	return calloc(1, sizeof(struct symbol_cache));
}

void rt_symbols_close(struct symbol_cache *symbols)
{
	for (struct symbol_file *object = symbols->objects, *next; object; object = next) {
		next = object->next;
		if (object->image)
			munmap(object->image, object->size);
		free(object);
	}
	free(symbols);
}
