/*
 * The stack walk. libdw parses unwind tables into one rule for each address; we cache the rules and
 * apply them. Its own walker, libdwfl, wants one fixed set of mappings and parses at every step.
 */
#include "probes/stacks/unwind/unwind.h"

#include "probes/stacks/symbolize/go_table.h"
#include "probes/stacks/unwind/expression.h"
#include "probes/stacks/unwind/guess.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define RULE_CACHE_BITS 13

/* What a coroutine library leaves between its first frame and the end of the stack. */
#define STACK_BASE_SLACK 128

#define ENTRY_CODE_SIZE 128

struct cached_rule {
	uint64_t image_id;
	uint64_t address;
	Dwarf_Frame *rule; /* NULL if the image has none for the address */
};

struct unwinder {
	enum unwind_method method;
	struct cached_rule cache[1 << RULE_CACHE_BITS];
};

enum unwind_step {
	STEP_FAILED,
	STEP_OUTERMOST,
	STEP_TO_CALLER,
	STEP_TO_OTHER_STACK,
	STEP_TO_INTERRUPTED, /* out of a signal handler */
};

int unwinder_create(struct unwinder **out, enum unwind_method method)
{
	if (!(*out = calloc(1, sizeof(**out))))
		return -ENOMEM;
	(*out)->method = method;
	return 0;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	for (size_t i = 0; unwinder && i < 1 << RULE_CACHE_BITS; i++)
		free(unwinder->cache[i].rule);
	free(unwinder);
}

bool stack_copy_read(const struct stack_memory *memory, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - memory->start;

	if (offset >= memory->size || memory->size - offset < sizeof(*word))
		return false;
	memcpy(word, (const char *)memory->bytes + offset, sizeof(*word));
	return true;
}

static Dwarf_Frame *find_rule(struct unwinder *unwinder, struct code_place place)
{
	uint64_t hash = (place.address + (place.image->id << 40)) * UINT64_C(0x9e3779b97f4a7c15);
	struct cached_rule *slot = &unwinder->cache[hash >> (64 - RULE_CACHE_BITS)];

	if (slot->image_id != place.image->id || slot->address != place.address) {
		free(slot->rule);
		*slot = (struct cached_rule){ place.image->id, place.address,
					      image_rule(place.image, place.address) };
	}
	return slot->rule;
}

static void keep_register(struct registers *caller, const struct registers *callee, unsigned number)
{
	if (register_is_known(callee, number))
		register_set(caller, number, callee->value[number]);
}

/* Works out one register of the caller, if it can. False if the rule says that there is none. */
static bool restore_register(Dwarf_Frame *rule, unsigned number, const struct frame_state *state,
			     struct registers *caller)
{
	Dwarf_Op storage[3], *ops;
	size_t count;
	uint64_t value;

	if (dwarf_frame_register(rule, (int)number, storage, &ops, &count))
		return true;
	if (!count) {
		/* Undefined or unchanged. libdw's defaults confuse the two for rbx. */
		keep_register(caller, state->registers, number);
		return !ops;
	}

	enum evaluation kind = expression_evaluate(ops, count, state, &value);

	if (kind == EVALUATED_VALUE ||
	    (kind == EVALUATED_ADDRESS && state->memory->read(state->memory, value, &value)))
		register_set(caller, number, value);
	else if (kind == EVALUATED_ADDRESS && value < state->registers->value[REGISTER_SP] &&
		 number != REGISTER_PC)
		/* In an epilogue, rules still name the slots that have been popped. */
		keep_register(caller, state->registers, number);
	return true;
}

static enum unwind_step step_by_rule(Dwarf_Frame *rule, const struct registers *callee,
				     const struct stack_memory *memory, struct registers *caller)
{
	struct frame_state state = { callee, memory, 0 };
	bool is_signal;
	int link = dwarf_frame_info(rule, NULL, NULL, &is_signal);
	Dwarf_Op *ops;
	size_t count;

	if (link < 0 || link >= REGISTER_COUNT)
		return STEP_FAILED;
	if (!restore_register(rule, link, &state, &(struct registers){ 0 }))
		return STEP_OUTERMOST;
	if (dwarf_frame_cfa(rule, &ops, &count) ||
	    expression_evaluate(ops, count, &state, &state.cfa) == EVALUATION_FAILED)
		return STEP_FAILED;

	uint64_t wanted = (is_signal ? ALL_REGISTERS : CALLEE_SAVED) | REGISTER_BIT(link);

	for (; wanted; wanted &= wanted - 1)
		restore_register(rule, __builtin_ctzll(wanted), &state, caller);
	if (!register_is_known(caller, link))
		return STEP_FAILED;
	register_set(caller, REGISTER_PC, caller->value[link]);
	register_set(caller, REGISTER_SP, state.cfa);
	return is_signal ? STEP_TO_INTERRUPTED : STEP_TO_CALLER;
}

static void restore_from(const struct stack_memory *memory, uint64_t address, unsigned number,
			 struct registers *caller)
{
	uint64_t value;

	if (memory->read(memory, address, &value))
		register_set(caller, number, value);
}

#ifdef __x86_64__
/* Go returns from a signal through code of its own, for which there are no rules. */
static enum unwind_step step_by_context(const struct stack_memory *memory, uint64_t context,
					struct registers *caller)
{
	uint64_t saved = context + offsetof(ucontext_t, uc_mcontext.gregs);

	restore_from(memory, saved + 8UL * REG_RBP, REGISTER_FP, caller);
	restore_from(memory, saved + 8UL * REG_RSP, REGISTER_SP, caller);
	restore_from(memory, saved + 8UL * REG_RIP, REGISTER_PC, caller);
	return register_is_known(caller, REGISTER_PC) ? STEP_TO_INTERRUPTED : STEP_FAILED;
}
#endif

static enum unwind_step step_in_go(const struct go_frame *go, const struct registers *callee,
				   const struct stack_memory *memory, struct registers *caller)
{
	uint64_t sp = callee->value[REGISTER_SP];

#ifdef __x86_64__
	if (strcmp(go->function, "runtime.sigtramp") == 0)
		return step_by_context(memory, sp + go->size + 8, caller);
	if (strncmp(go->function, "runtime.sigreturn", strlen("runtime.sigreturn")) == 0)
		return step_by_context(memory, sp, caller);
#endif
	/* Behind these two, the goroutine may be running elsewhere by now. */
	if (go->is_outermost || !strcmp(go->function, "runtime.mcall") ||
	    !strcmp(go->function, "runtime.morestack"))
		return STEP_OUTERMOST;
	if (go->switches_stacks)
		return step_by_frame_pointer(callee, memory, caller) ? STEP_TO_OTHER_STACK
								     : STEP_FAILED;
#ifdef __x86_64__
	restore_from(memory, sp + go->size, REGISTER_PC, caller);
	restore_from(memory, sp + go->size - 8, REGISTER_FP, caller);
	register_set(caller, REGISTER_SP, sp + go->size + 8);
#else
	if (go->size)
		restore_from(memory, sp, REGISTER_PC, caller);
	else if (register_is_known(callee, REGISTER_LR))
		register_set(caller, REGISTER_PC, callee->value[REGISTER_LR]);
	restore_from(memory, sp - 8, REGISTER_FP, caller);
	register_set(caller, REGISTER_SP, sp + go->size);
#endif
	if (!go->size)
		keep_register(caller, callee, REGISTER_FP);
	if (!register_is_known(caller, REGISTER_PC))
		return STEP_FAILED;
	/* A signal handler makes it look as if the interrupted instruction had called this. */
	return strcmp(go->function, "runtime.asyncPreempt") ? STEP_TO_CALLER : STEP_TO_INTERRUPTED;
}

static bool is_at_base(const struct stack_memory *memory, uint64_t sp)
{
	return memory->top && memory->top - sp <= STACK_BASE_SLACK;
}

/* The stack pointer must rise, except from a leaf that has no frame or to another stack. */
static bool makes_progress(const struct registers *callee, const struct registers *caller,
			   enum unwind_step step, bool callee_is_leaf)
{
	uint64_t from = callee->value[REGISTER_SP], to = caller->value[REGISTER_SP];

	return step != STEP_TO_CALLER || to > from || (to == from && callee_is_leaf);
}

/* The dynamic linker's first instructions have no rules. */
static bool is_entry_code(struct code_place place)
{
	return place.image->entry && place.address - place.image->entry < ENTRY_CODE_SIZE;
}

/*
 * makecontext() plants the start of a function as the return address of a coroutine's first frame,
 * so no rule covers the byte before it. Moves the place onto that function.
 */
static bool is_planted(struct unwinder *unwinder, struct code_place *place)
{
	if (!find_rule(unwinder, (struct code_place){ place->image, place->address + 1 }))
		return false;
	place->address++;
	return true;
}

/* `place` may be moved. */
static enum unwind_step step_by_tables(struct unwinder *unwinder, const struct stack_frame *frame,
				       struct code_place *place, struct registers *caller)
{
	const struct go_table *table = place->image ? image_go_table(place->image) : NULL;
	struct go_frame go;

	if (table && go_table_frame(table, place->address, &go))
		return step_in_go(&go, frame->registers, frame->memory, caller);

	Dwarf_Frame *rule = place->image ? find_rule(unwinder, *place) : NULL;

	if (rule) {
		enum unwind_step step = step_by_rule(rule, frame->registers, frame->memory, caller);

		return step == STEP_TO_CALLER && !(caller->value[REGISTER_PC] & CODE_ADDRESS_MASK)
			       ? STEP_OUTERMOST
			       : step;
	}
	if (place->image && !frame->is_leaf &&
	    (is_entry_code(*place) || is_planted(unwinder, place)))
		return STEP_OUTERMOST;
	return guess_caller(frame, caller) ? STEP_TO_CALLER : STEP_FAILED;
}

void unwind(struct unwinder *unwinder, const struct space *space, const struct registers *registers,
	    const struct stack_memory *memory, struct backtrace *out)
{
	struct registers frame = *registers;
	struct code_place place = space_locate(space, frame.value[REGISTER_PC]);
	bool is_leaf = true;

	out->depth = 0;
	out->complete = true;
	out->through_signal = false;
	out->unmapped = !place.image;
	for (;;) {
		struct registers caller = { 0 };
		struct stack_frame callee = { space, memory, &frame, place, is_leaf };
		struct code_place *shown = &out->places[out->depth++];
		enum unwind_step step = STEP_FAILED;

		*shown = place;
		if (unwinder->method == UNWIND_EH_FRAME)
			step = step_by_tables(unwinder, &callee, shown, &caller);
		else if (step_by_frame_pointer(&frame, memory, &caller))
			step = STEP_TO_CALLER;

		uint64_t pc = caller.value[REGISTER_PC] & CODE_ADDRESS_MASK;

		if (step == STEP_OUTERMOST)
			return;
		if (step == STEP_FAILED || !makes_progress(&frame, &caller, step, is_leaf))
			break;
		is_leaf = step == STEP_TO_INTERRUPTED;
		out->through_signal |= is_leaf;
		place = space_locate(space, is_leaf ? pc : pc - 1);
		out->unmapped |= !place.image;
		if (!place.image || out->depth == STACK_DEPTH_MAX)
			break;
		frame = caller;
		frame.value[REGISTER_PC] = pc;
	}
	/* Not every coroutine library marks its first frame, so go by where it is. */
	out->complete =
		out->depth < STACK_DEPTH_MAX && is_at_base(memory, frame.value[REGISTER_SP]);
}
