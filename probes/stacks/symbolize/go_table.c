/* The file may hold anything, so every read is checked, and one out of bounds gives 0. */
#include "probes/stacks/symbolize/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

#ifdef __x86_64__
#define R_RELATIVE R_X86_64_RELATIVE
#else
#define R_RELATIVE R_AARCH64_RELATIVE
#endif

/* Offsets in the runtime's pcHeader, moduledata and _func, and its constants. */
/* clang-format off */
enum {
	HEADER_QUANTUM = 6, HEADER_FUNCTION_COUNT = 8, HEADER_NAMES = 32, HEADER_UNITS = 40,
		HEADER_FILES = 48, HEADER_VALUES = 56, HEADER_FUNCTIONS = 64,
	MODULE_NAMES = 8, MODULE_TEXT = 176,
	FUNC_NAME = 4, FUNC_SP = 16, FUNC_FILE = 20, FUNC_LINE = 24, FUNC_PCDATA_COUNT = 28,
		FUNC_UNIT = 32,
	PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3,
	FLAG_TOP_FRAME = 1, FLAG_SP_WRITE = 2,
};
/* clang-format on */

/* The offsets that have moved. A _func ends with its flags, a spare byte and its funcdata's count.
 */
struct go_layout {
	unsigned module_funcdata, func_size, call_size, call_name, call_parent_pc;
};

static const struct go_layout go_1_18 = { 304, 40, 20, 12, 16 }, go_1_20 = { 320, 44, 16, 4, 8 };

struct go_bytes {
	const uint8_t *at;
	uint64_t size;
};

struct go_table {
	const struct go_layout *layout;
	struct go_bytes names, units, files, values, functions, funcdata;
	uint64_t function_count;
	uint64_t text;	  /* functions are placed relative to this */
	unsigned quantum; /* of instructions' addresses */
};

static struct go_bytes skip(struct go_bytes bytes, uint64_t offset)
{
	return offset < bytes.size ? (struct go_bytes){ bytes.at + offset, bytes.size - offset }
				   : (struct go_bytes){ 0 };
}

static uint64_t number(struct go_bytes bytes, uint64_t offset, size_t width)
{
	uint64_t value = 0;

	bytes = skip(bytes, offset);
	if (bytes.size >= width)
		memcpy(&value, bytes.at, width);
	return value;
}

static const char *string(struct go_bytes bytes, uint64_t offset)
{
	bytes = skip(bytes, offset);
	return bytes.size && memchr(bytes.at, '\0', bytes.size) ? (const char *)bytes.at : NULL;
}

static bool holds_data(const GElf_Shdr *header)
{
	return header->sh_type == SHT_PROGBITS &&
	       (header->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
}

static struct go_bytes section_bytes(Elf_Scn *section)
{
	const Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf ? (struct go_bytes){ data->d_buf, data->d_size }
				   : (struct go_bytes){ 0 };
}

/* From an address to the end of its section. */
static struct go_bytes bytes_at(Elf *elf, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header));)
		if (holds_data(&header) && address - header.sh_addr < header.sh_size)
			return skip(section_bytes(section), address - header.sh_addr);
	return (struct go_bytes){ 0 };
}

/* Some linkers leave a PIE's pointers blank. This fills them in, in libelf's copy. */
static void relocate(Elf *elf, struct go_bytes bytes, uint64_t address)
{
	Elf_Data *relocations = elf_section_data(elf, ".rela.dyn", NULL);
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		struct go_bytes slot = skip(bytes, relocation.r_offset - address);

		if (GELF_R_TYPE(relocation.r_info) == R_RELATIVE && slot.size >= sizeof(uint64_t))
			memcpy((void *)slot.at, &relocation.r_addend, sizeof(uint64_t));
	}
}

/* A moduledata begins with pointers to the table's header and to the names that follow that. */
static bool read_module(struct go_table *table, Elf *elf, struct go_bytes module)
{
	uint64_t address = number(module, 0, 8), names = number(module, MODULE_NAMES, 8) - address;

	if (names < HEADER_FUNCTIONS || names > 2 * HEADER_FUNCTIONS)
		return false;

	struct go_bytes header = bytes_at(elf, address);
	uint64_t magic = number(header, 0, 4);

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    number(header, HEADER_NAMES, 8) != names)
		return false;
	*table = (struct go_table){
		.layout = magic == MAGIC_1_18 ? &go_1_18 : &go_1_20,
		.names = skip(header, names),
		.units = skip(header, number(header, HEADER_UNITS, 8)),
		.files = skip(header, number(header, HEADER_FILES, 8)),
		.values = skip(header, number(header, HEADER_VALUES, 8)),
		.functions = skip(header, number(header, HEADER_FUNCTIONS, 8)),
		.function_count = number(header, HEADER_FUNCTION_COUNT, 4),
		.text = number(module, MODULE_TEXT, 8),
		.quantum = number(header, HEADER_QUANTUM, 1),
	};
	table->funcdata = bytes_at(elf, number(module, table->layout->module_funcdata, 8));
	return true;
}

/* By way of the moduledata, since the table has a section of its own only in some ways of linking.
 */
struct go_table *go_table_create(Elf *elf)
{
	static const char *const homes[] = { ".go.module", ".noptrdata" };
	struct go_table table, *copy;
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		const Elf_Data *data = elf_section_data(elf, homes[i], &header);

		if (!data)
			continue;

		struct go_bytes bytes = { data->d_buf, data->d_size };

		relocate(elf, bytes, header.sh_addr);
		for (; bytes.size; bytes = skip(bytes, 8))
			if (read_module(&table, elf, bytes))
				return (copy = malloc(sizeof(table)))
					       ? memcpy(copy, &table, sizeof(table))
					       : NULL;
	}
	return NULL;
}

/* The _func that holds the address, and in `pc` the distance from its entry; or no bytes. */
static struct go_bytes find_function(const struct go_table *table, uint64_t address, uint64_t *pc)
{
	uint64_t offset = address - table->text, low = 0, high = table->function_count;

	/* Pairs of an entry and the place of its _func, and then the end of the code. */
	if (offset < number(table->functions, 0, 4) ||
	    offset >= number(table->functions, 8 * high, 4))
		return (struct go_bytes){ 0 };
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		if (number(table->functions, 8 * middle, 4) <= offset)
			low = middle;
		else
			high = middle;
	}
	*pc = offset - number(table->functions, 8 * low, 4);
	return skip(table->functions, number(table->functions, 8 * low + 4, 4));
}

static uint32_t take_varint(struct go_bytes *bytes)
{
	uint32_t value = 0;

	for (unsigned shift = 0, more = 1; more && shift < 32; shift += 7) {
		uint32_t byte = number(*bytes, 0, 1);

		value |= (byte & 0x7f) << shift;
		more = byte >> 7;
		*bytes = skip(*bytes, 1);
	}
	return value;
}

/* The value at `pc`, or -1, in one of a function's tables: steps of the value and of the address.
 */
static int32_t value_at(const struct go_table *table, struct go_bytes function, unsigned field,
			uint64_t pc)
{
	uint64_t offset = number(function, field, 4), end = 0;
	struct go_bytes steps = skip(table->values, offset);
	uint32_t value = UINT32_MAX;

	for (bool is_first = true; offset && steps.size; is_first = false) {
		uint32_t zigzag = take_varint(&steps);

		if (!zigzag && !is_first)
			break;
		value += -(zigzag & 1) ^ zigzag >> 1;
		end += (uint64_t)take_varint(&steps) * table->quantum;
		if (pc < end)
			return (int32_t)value;
	}
	return -1;
}

/* The record of the inlined call that holds `pc`, or no bytes. */
static struct go_bytes inlined_call(const struct go_table *table, struct go_bytes function,
				    uint64_t pc)
{
	unsigned size = table->layout->func_size;
	uint64_t pcdata_count = number(function, FUNC_PCDATA_COUNT, 4);

	if (pcdata_count <= PCDATA_INLINE_INDEX ||
	    number(function, size - 1, 1) <= FUNCDATA_INLINE_TREE)
		return (struct go_bytes){ 0 };

	int64_t index = value_at(table, function, size + 4 * PCDATA_INLINE_INDEX, pc);
	uint64_t tree = number(function, size + 4 * (pcdata_count + FUNCDATA_INLINE_TREE), 4);

	return skip(table->funcdata,
		    index < 0 ? UINT64_MAX : tree + index * table->layout->call_size);
}

unsigned go_table_find(const struct go_table *table, uint64_t address,
		       struct source_frame frames[INLINE_DEPTH_MAX])
{
	uint64_t pc = 0;
	struct go_bytes function = find_function(table, address, &pc), call = function;
	unsigned count = 0;

	/* Go's own linker lists the C functions of cgo too, with nothing but their names. */
	if (!number(function, FUNC_SP, 4))
		return 0;
	for (; call.size; pc = number(call, table->layout->call_parent_pc, 4)) {
		int64_t file = value_at(table, function, FUNC_FILE, pc);
		uint64_t path =
			number(table->units, 4 * (number(function, FUNC_UNIT, 4) + file), 4);

		call = count + 1 < INLINE_DEPTH_MAX ? inlined_call(table, function, pc)
						    : (struct go_bytes){ 0 };
		frames[count++] = (struct source_frame){
			.function = string(table->names,
					   call.size ? number(call, table->layout->call_name, 4)
						     : number(function, FUNC_NAME, 4)),
			.file = file < 0 ? NULL : string(table->files, path),
			.line = (int)max64(value_at(table, function, FUNC_LINE, pc), 0),
		};
	}
	return count;
}

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *out)
{
	uint64_t pc = 0;
	struct go_bytes function = find_function(table, address, &pc);
	int32_t size = value_at(table, function, FUNC_SP, pc);
	uint64_t flags = number(function, table->layout->func_size - 3, 1);

	*out = (struct go_frame){
		.function = string(table->names, number(function, FUNC_NAME, 4)) ?: "",
		.size = size,
		.is_outermost = flags & FLAG_TOP_FRAME,
		.switches_stacks = flags & FLAG_SP_WRITE,
	};
	return size >= 0;
}
