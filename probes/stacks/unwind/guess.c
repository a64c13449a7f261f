/*
 * A stack is full of old return addresses, so a word counts as one only on evidence. The best is
 * that it follows a call to this very function. Next comes a chain of frame pointers, which is
 * right but for one missing caller if the function keeps none. Last, a leaf may have no frame at
 * all, and then any call will do.
 */
#include "probes/stacks/unwind/guess.h"

#include "probes/stacks/symbolize/symbolize.h"

#define SCAN_WORDS 64

enum call_kind {
	NO_CALL,
	SOME_CALL,
	CALL_TO_HERE,
};

#ifdef __x86_64__
#define CALL_SIZE 7

/* Whether the code ends with a call. If that is a direct one, it goes `distance` from the end. */
static bool decode_call(const uint8_t code[CALL_SIZE], int32_t *distance)
{
	const uint8_t *end = code + CALL_SIZE;

	if (end[-5] == 0xe8)
		memcpy(distance, end - 4, sizeof(*distance));
	for (int size = 2; size <= CALL_SIZE; size++)
		if (end[-size] == 0xff && (end[1 - size] & 0x38) == 0x10) /* call *operand */
			return true;
	return end[-5] == 0xe8;
}
#else
#define CALL_SIZE 4

static bool decode_call(const uint8_t code[CALL_SIZE], int32_t *distance)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	if (word >> 26 == 0x25) /* bl */
		*distance = ((int32_t)(word << 6) >> 4) - CALL_SIZE;
	return word >> 26 == 0x25 || (word & 0xfffffc1f) == 0xd63f0000; /* blr */
}
#endif

static bool is_stub_for(const char *stub, const char *function)
{
	size_t length = strcspn(function, "@");

	return stub && !strncmp(stub, function, length) && !strcmp(stub + length, PLT_SUFFIX);
}

static enum call_kind call_before(const struct stack_frame *frame, uint64_t address)
{
	struct code_place place = space_locate(frame->space, (address & CODE_ADDRESS_MASK) - 1);
	uint8_t code[CALL_SIZE];
	int32_t distance = 0;

	if (place.image && place.image->perf_map)
		return SOME_CALL; /* We have no copy of it to look at. */
	if (!place.image ||
	    !elf_file_read(&place.image->file, place.address + 1 - CALL_SIZE, code, CALL_SIZE) ||
	    !decode_call(code, &distance))
		return NO_CALL;

	const struct symbol *here = distance ? symbolize_symbol(frame->place) : NULL;
	struct code_place target = { place.image, place.address + 1 + distance };

	if (here && target.image == frame->place.image && symbolize_symbol(target) == here)
		return CALL_TO_HERE;
	return here && is_stub_for(symbolize_function(target), here->name) ? CALL_TO_HERE
									   : SOME_CALL;
}

/* Slot 0 is where a call leaves its return address. The others are the words above that. */
static enum call_kind try_slot(const struct stack_frame *frame, uint64_t slot,
			       struct registers *caller)
{
	uint64_t sp = frame->registers->value[REGISTER_SP], address = 0;

#ifdef __x86_64__
	sp += 8 * (slot + 1);
	frame->memory->read(frame->memory, sp - 8, &address);
#else
	/* Where the frame ends cannot be told from where the link register was saved. */
	if (!slot && frame->is_leaf && register_is_known(frame->registers, REGISTER_LR))
		address = frame->registers->value[REGISTER_LR];
#endif
	*caller = *frame->registers;
	caller->known &= CALLEE_SAVED;
	register_set(caller, REGISTER_SP, sp);
	register_set(caller, REGISTER_PC, address);
	return call_before(frame, address);
}

/* On both architectures the frame pointer points at its old value and the return address. */
bool step_by_frame_pointer(const struct registers *callee, const struct stack_memory *memory,
			   struct registers *caller)
{
	uint64_t frame = callee->value[REGISTER_FP], outer, return_address;

	if (!register_is_known(callee, REGISTER_FP) || frame % 8 ||
	    !memory->read(memory, frame, &outer) ||
	    !memory->read(memory, frame + 8, &return_address))
		return false;
	*caller = (struct registers){ 0 };
	register_set(caller, REGISTER_FP, outer);
	register_set(caller, REGISTER_SP, frame + 16);
	register_set(caller, REGISTER_PC, return_address);
	return true;
}

bool guess_caller(const struct stack_frame *frame, struct registers *caller)
{
	struct registers linked;
	bool has_link = step_by_frame_pointer(frame->registers, frame->memory, &linked);
	bool is_linked =
		has_link && linked.value[REGISTER_SP] > frame->registers->value[REGISTER_SP] &&
		space_locate(frame->space, linked.value[REGISTER_PC] & CODE_ADDRESS_MASK).image;

	/* A function that makes calls and has a plausible link is taken to have made it itself. */
	if (!is_linked ||
	    (frame->is_leaf && call_before(frame, linked.value[REGISTER_PC]) != CALL_TO_HERE)) {
		for (uint64_t slot = 0; slot < SCAN_WORDS && symbolize_symbol(frame->place); slot++)
			if (try_slot(frame, slot, caller) == CALL_TO_HERE)
				return true;
		if (!is_linked && frame->is_leaf && try_slot(frame, 0, caller) != NO_CALL)
			return true;
	}
	/* One that leads to no code we know may lead to code that is new. */
	if (has_link)
		*caller = linked;
	return has_link;
}
