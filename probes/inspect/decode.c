/* The one place that knows which entries of the table of offsets the reader needs. */
#include "probes/inspect/decode.h"

#include <string.h>

#define STRUCT_BYTES_MAX 8192
#define SLAB_BYTES_MAX (64 << 20)

/* Pairs an entry of the table with the member of a copy that has its name. Width 0 ends a list. */
struct copied_field {
	size_t entry, member, width;
};

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): `group` names a member. */
#define COPIED_AS(group, kind, name) {			\
	offsetof(struct grunning_offsets, group.name),	\
	offsetof(struct kind##_copy, name),		\
	sizeof((struct kind##_copy){ 0 }.name) }
#define COPIED(kind, name) COPIED_AS(kind, kind, name)
#define COPIED_TERM(name) {				\
	offsetof(struct grunning_offsets, terms.name),	\
	offsetof(struct account_copy, terms.name),	\
	sizeof((struct target_terms){ 0 }.name) }
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct copied_field clock_fields[] = {
	COPIED(clock, skew), COPIED(clock, ns_per_tick), COPIED(clock, ticks_per_ns),
	COPIED(clock, counter), { 0 }
}, worker_fields[] = {
	COPIED(worker, seq), COPIED(worker, state), COPIED(worker, tid), COPIED(worker, cell),
	COPIED(worker, next), COPIED(worker, since_wall), COPIED(worker, since_cpu),
	COPIED(worker, last_wall),
	COPIED(worker, written_off), COPIED(worker, scheduler_cpu), COPIED(worker, ticks_in), { 0 }
}, cell_fields[] = {
	COPIED(cell, running), COPIED(cell, cpu), COPIED(cell, parent), COPIED(cell, account),
	COPIED(cell, next), { 0 }
}, cell_usage_fields[] = {
	COPIED(cell, running), COPIED(cell, cpu), COPIED(cell, parent), COPIED(cell, account),
	COPIED(cell, next), { offsetof(struct grunning_offsets, cell_off_cpu),
	offsetof(struct cell_copy, off_cpu), GRUNNING_STATES * sizeof(ticks_t) }, { 0 }
}, path_fields[] = {
	COPIED(path, id), COPIED(path, name_length), COPIED(path, parent), COPIED(path, link),
	COPIED(path, ended), COPIED(path, other), COPIED(path, name), { 0 }
}, totals_fields[] = {
	COPIED(totals, executions), COPIED(totals, running), COPIED(totals, cpu),
	COPIED(totals, off_cpu), COPIED(totals, cpu_histogram), { 0 }
}, account_fields[] = {
	COPIED(account, id), COPIED(account, references), COPIED(account, depth),
	COPIED(account, path_length), COPIED(account, parent), COPIED(account, cells),
	COPIED(account, link), { 0 }
}, terms_fields[] = {
	COPIED_TERM(weight), COPIED_TERM(priority), COPIED_TERM(rate_ns), COPIED_TERM(limit_ns),
	{ 0 }
}, processors_fields[] = {
	{ offsetof(struct grunning_offsets, processors), offsetof(struct clock_copy, processors),
	  sizeof(uint32_t) }, { 0 }
}, task_fields[] = {
	COPIED(task, id), COPIED(task, switches), COPIED(task, preemptions), COPIED(task, seq),
	COPIED(task, name_seq), COPIED(task, state), COPIED(task, born), COPIED(task, lastsched),
	COPIED(task, ticks_in), COPIED(task, account),
	COPIED(task, worker), COPIED(task, stack_low), COPIED(task, stack_high),
	COPIED(task, saved_sp), COPIED(task, saved_pc), COPIED(task, name), { 0 }
}, task_cpu_fields[] = {
	COPIED(task, cpu), COPIED(task, lastcpu), { 0 }
}, task_usage_fields[] = {
	COPIED_AS(task_usage, task, off_cpu), COPIED_AS(task_usage, task, settled_cpu),
	COPIED_AS(task_usage, task, charged), { 0 }
}, stopwatch_fields[] = {
	COPIED(stopwatch, next), COPIED(stopwatch, name), COPIED(stopwatch, times), { 0 }
}, slab_fields[] = {
	COPIED(slab, next), COPIED(slab, carved), { 0 }
};
/* clang-format on */

static size_t offset_of(const struct grunning_offsets *offsets, const struct copied_field *field)
{
	return ((const uint32_t *)offsets)[field->entry / sizeof(uint32_t)];
}

/* The bytes of the target's struct that hold the fields. Beyond any limit if one is missing. */
static size_t extent(const struct grunning_offsets *offsets, const struct copied_field *field)
{
	size_t end = 0;

	for (; field->width; field++)
		end = max64(end, offset_of(offsets, field) + field->width);
	return end;
}

static bool fits(const struct grunning_offsets *offsets, const struct copied_field *fields,
		 size_t size)
{
	return size <= STRUCT_BYTES_MAX && extent(offsets, fields) <= size;
}

static const struct copied_field *cpu_fields(const struct grunning_offsets *offsets)
{
	return offsets->task.cpu == GRUNNING_NO_FIELD ? task_usage_fields : task_cpu_fields;
}

bool offsets_are_usable(const struct grunning_offsets *offsets)
{
	if (offsets_have_paths(offsets) && !(fits(offsets, path_fields, offsets->path.size) &&
					     fits(offsets, totals_fields, offsets->totals.size) &&
					     fits(offsets, cell_usage_fields, offsets->cell.size) &&
					     cpu_fields(offsets) == task_usage_fields))
		return false;
	if (offsets->stopwatch.list != GRUNNING_NO_FIELD &&
	    !fits(offsets, stopwatch_fields, STRUCT_BYTES_MAX))
		return false;
	return fits(offsets, clock_fields, STRUCT_BYTES_MAX) &&
	       fits(offsets, worker_fields, offsets->worker.size) &&
	       fits(offsets, cell_fields, offsets->cell.size) &&
	       fits(offsets, account_fields, offsets->account.path) &&
	       fits(offsets, task_fields, offsets->task.size) &&
	       fits(offsets, cpu_fields(offsets), offsets->task.size) &&
	       fits(offsets, slab_fields, offsets->slab.objects) &&
	       offsets->slab.first < STRUCT_BYTES_MAX && offsets->slab.size <= SLAB_BYTES_MAX &&
	       offsets->slab.size >= offsets->slab.objects + offsets->task.size;
}

static void decode(const struct target *target, const struct copied_field *field, const char *bytes,
		   void *out)
{
	for (; field->width; field++)
		memcpy((char *)out + field->member, bytes + offset_of(&target->offsets, field),
		       field->width);
}

/* With `more` fields, if the release has them all. */
static int copy_with(const struct target *target, const struct copied_field *fields,
		     const struct copied_field *more, uintptr_t address, void *out)
{
	size_t size = extent(&target->offsets, fields), whole = extent(&target->offsets, more);
	bool has_more = whole <= STRUCT_BYTES_MAX;
	char bytes[STRUCT_BYTES_MAX];
	int error =
		remote_read(&target->process, address, bytes, max64(size, has_more ? whole : 0));

	if (!error)
		decode(target, fields, bytes, out);
	if (!error && has_more)
		decode(target, more, bytes, out);
	return error;
}

static int copy(const struct target *target, const struct copied_field *fields, uintptr_t address,
		void *out)
{
	return copy_with(target, fields, &(struct copied_field){ 0 }, address, out);
}

int copy_clock(const struct target *target, uintptr_t address, struct clock_copy *out)
{
	out->processors = 0;
	return copy_with(target, clock_fields, processors_fields, address, out);
}

int copy_worker(const struct target *target, uintptr_t address, struct worker_copy *out)
{
	return copy(target, worker_fields, address, out);
}

int copy_cell(const struct target *target, uintptr_t address, struct cell_copy *out)
{
	return copy(target, offsets_have_paths(&target->offsets) ? cell_usage_fields : cell_fields,
		    address, out);
}

int copy_path(const struct target *target, uintptr_t address, struct path_copy *out)
{
	return copy(target, path_fields, address, out);
}

int copy_totals(const struct target *target, uintptr_t address, struct totals_copy *out)
{
	return copy(target, totals_fields, address, out);
}

int copy_account(const struct target *target, uintptr_t address, struct account_copy *out)
{
	out->terms = (struct target_terms){ 0 };
	return copy_with(target, account_fields, terms_fields, address, out);
}

int copy_stopwatch(const struct target *target, uintptr_t address, struct stopwatch_copy *out)
{
	return copy(target, stopwatch_fields, address, out);
}

int copy_slab(const struct target *target, uintptr_t address, struct slab_copy *out)
{
	return copy(target, slab_fields, address, out);
}

void decode_task(const struct target *target, const char *bytes, struct task_copy *out)
{
	decode(target, task_fields, bytes, out);
	decode(target, cpu_fields(&target->offsets), bytes, out);
}

int copy_task(const struct target *target, uintptr_t address, struct task_copy *out)
{
	char bytes[STRUCT_BYTES_MAX];
	int error = remote_read(&target->process, address, bytes, target->offsets.task.size);

	if (!error)
		decode_task(target, bytes, out);
	return error;
}
