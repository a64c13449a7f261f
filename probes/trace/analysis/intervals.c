/* Each walk is one pass, which keeps the open stretch of every entity. */
#include "probes/trace/analysis/intervals.h"

#include "base/compiler.h"

const char *const activity_names[ACTIVITIES] = { "running", "syscall", "scheduler", "idle",
						 "lost" };

int64_t stays_last_end(const struct trace *trace, const struct event *entry)
{
	uint32_t process = entity_at(trace, entry->entity)->process;
	enum role role = role_of(trace, entry->name);

	if (!process || role == ROLE_DEAD || role == ROLE_DETACHED)
		return entry->time;
	return max64(entry->time, process_at(trace, process)->end);
}

int stays_walk(const struct trace *trace, stay_visitor *visit, void *context)
{
	size_t *open = calloc(trace->entities.count, sizeof(*open)); /* an index plus 1 */

	if (!open)
		return -ENOMEM;
	for (size_t i = 0; i < trace->count; i++) {
		const struct event *event = &trace->events[i];

		if (!is_state(role_of(trace, event->name)))
			continue;
		if (open[event->entity])
			visit(context, &trace->events[open[event->entity] - 1], event->time);
		open[event->entity] = i + 1;
	}
	for (uint32_t i = 0; i < trace->entities.count; i++) {
		if (!open[i])
			continue;

		const struct event *entry = &trace->events[open[i] - 1];

		visit(context, entry, stays_last_end(trace, entry));
	}
	free(open);
	return 0;
}

struct walk {
	const struct trace *trace;
	shift_visitor *visit;
	void *context;
	struct shift *open; /* by entity; `worker` is 0 until its first shift */
};

static void change(struct walk *walk, uint32_t worker, enum activity activity, uint32_t thread,
		   int64_t time)
{
	struct shift *shift = &walk->open[worker];

	if (entity_at(walk->trace, worker)->kind != ENTITY_WORKER)
		return;
	if (shift->worker && shift->activity == activity && shift->thread == thread)
		return;
	shift->end = time;
	if (shift->worker && shift->activity != ACTIVITY_NONE && time > shift->start)
		walk->visit(walk->context, shift);
	*shift = (struct shift){ worker, thread, activity, time, time };
}

/* The gap began somewhere in the open shift, so none of that can be trusted. */
static void mark_lost(struct walk *walk, uint32_t worker)
{
	if (walk->open[worker].activity == ACTIVITY_NONE)
		return;
	walk->open[worker].activity = ACTIVITY_LOST;
	walk->open[worker].thread = 0;
}

static void step(struct walk *walk, const struct event *event)
{
	switch (role_of(walk->trace, event->name)) {
	case ROLE_RUNNING:
		change(walk, event->source, ACTIVITY_RUNNING, event->entity, event->time);
		break;
	case ROLE_SYSCALL:
		change(walk, event->source, ACTIVITY_SYSCALL, event->entity, event->time);
		break;
	case ROLE_WAITING:
	case ROLE_RUNNABLE:
	case ROLE_DEAD:
		if (event->entity && walk->open[event->source].thread == event->entity)
			change(walk, event->source, ACTIVITY_SCHEDULER, 0, event->time);
		break;
	case ROLE_SCHEDULER:
		change(walk, event->entity, ACTIVITY_SCHEDULER, 0, event->time);
		break;
	case ROLE_IDLE:
		change(walk, event->entity, ACTIVITY_IDLE, 0, event->time);
		break;
	case ROLE_DETACHED:
		change(walk, event->entity, ACTIVITY_NONE, 0, event->time);
		break;
	case ROLE_DROPPED:
		mark_lost(walk, event->entity);
		break;
	default:
		break;
	}
}

int shifts_walk(const struct trace *trace, shift_visitor *visit, void *context)
{
	struct walk walk = { trace, visit, context,
			     calloc(trace->entities.count, sizeof(*walk.open)) };

	if (!walk.open)
		return -ENOMEM;
	for (size_t i = 0; i < trace->count; i++)
		step(&walk, &trace->events[i]);
	for (uint32_t i = 0; i < trace->entities.count; i++)
		if (walk.open[i].worker)
			change(&walk, i, ACTIVITY_NONE, 0,
			       process_at(trace, entity_at(trace, i)->process)->end);
	free(walk.open);
	return 0;
}
