/* Each walk is one pass, which keeps the open interval of every entity. */
#include "probes/trace/analysis/intervals.h"

#include "base/compiler.h"

const char *const activity_names[ACTIVITIES] = { "running", "syscall", "scheduler", "idle",
						 "lost" };

int64_t last_state_end(const struct trace *trace, const struct trace_event *entry)
{
	uint32_t process = entity_at(trace, entry->entity)->process;
	enum role role = role_of(trace, entry->name);

	if (!process || role == ROLE_DEAD || role == ROLE_DETACHED)
		return entry->time;
	return max64(entry->time, process_at(trace, process)->end);
}

void intervals_walk_states(const struct trace *trace, state_visitor *visit, void *context)
{
	size_t *open = must_array(trace->entities.count, size_t); /* an index plus 1 */

	for (size_t i = 0; i < trace->count; i++) {
		const struct trace_event *event = &trace->events[i];

		if (!is_state(role_of(trace, event->name)))
			continue;
		if (open[event->entity])
			visit(context, &trace->events[open[event->entity] - 1], event->time);
		open[event->entity] = i + 1;
	}
	for (uint32_t i = 0; i < trace->entities.count; i++) {
		if (!open[i])
			continue;

		const struct trace_event *entry = &trace->events[open[i] - 1];

		visit(context, entry, last_state_end(trace, entry));
	}
	free(open);
}

struct worker_walk {
	const struct trace *trace;
	worker_visitor *visit;
	void *context;
	struct worker_interval *open; /* by entity; `worker` is 0 until its first interval */
};

static void change(struct worker_walk *walk, uint32_t worker, enum worker_activity activity,
		   uint32_t thread, int64_t time)
{
	struct worker_interval *interval = &walk->open[worker];

	if (entity_at(walk->trace, worker)->kind != ENTITY_WORKER)
		return;
	if (interval->worker && interval->activity == activity && interval->thread == thread)
		return;
	interval->end = time;
	if (interval->worker && interval->activity != ACTIVITY_NONE && time > interval->start)
		walk->visit(walk->context, interval);
	*interval = (struct worker_interval){ worker, thread, activity, time, time };
}

/* The gap began somewhere in the open interval, so none of that can be trusted. */
static void mark_lost(struct worker_walk *walk, uint32_t worker)
{
	if (walk->open[worker].activity == ACTIVITY_NONE)
		return;
	walk->open[worker].activity = ACTIVITY_LOST;
	walk->open[worker].thread = 0;
}

static void step(struct worker_walk *walk, const struct trace_event *event)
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

void intervals_walk_workers(const struct trace *trace, worker_visitor *visit, void *context)
{
	struct worker_walk walk = { trace, visit, context,
				    must_array(trace->entities.count, struct worker_interval) };

	for (size_t i = 0; i < trace->count; i++)
		step(&walk, &trace->events[i]);
	for (uint32_t i = 0; i < trace->entities.count; i++)
		if (walk.open[i].worker)
			change(&walk, i, ACTIVITY_NONE, 0,
			       process_at(trace, entity_at(trace, i)->process)->end);
	free(walk.open);
}
