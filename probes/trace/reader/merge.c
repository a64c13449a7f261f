/* Ordering the events of all files by time. Those of one instant keep the order of their lines. */
#include "base/compiler.h"
#include "probes/trace/reader/records.h"
#include "probes/trace/reader/trace.h"

#define SHORT_RUN 16
#define TIES_MAX 64 /* how far back to look among the events of one instant */

static void move_back(struct trace_event *events, size_t from, size_t to)
{
	struct trace_event moved = events[from];

	memmove(events + to + 1, events + to, (from - to) * sizeof(*events));
	events[to] = moved;
}

static size_t count_until(const struct trace_event *events, size_t count, int64_t time)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (events[middle].time <= time)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/*
 * A merge sort that touches only where its halves overlap. A trace is batches that are each in
 * order, and overlap only their neighbours, so this takes linear time and little of `spare`.
 * qsort() would not be stable.
 */
static void sort(struct trace_event *events, size_t count, struct trace_event *spare)
{
	if (count <= SHORT_RUN) {
		for (size_t i = 1; i < count; i++)
			if (events[i].time < events[i - 1].time)
				move_back(events, i, count_until(events, i, events[i].time));
		return;
	}

	size_t half = count / 2;
	struct trace_event *right = events + half, *right_end = events + count;

	sort(events, half, spare);
	sort(right, count - half, spare);

	struct trace_event *out = events + count_until(events, half, right->time);
	struct trace_event *left = spare, *left_end = spare + (right - out);

	memcpy(spare, out, (right - out) * sizeof(*out));
	while (left < left_end && right < right_end)
		*out++ = right->time < left->time ? *right++ : *left++;
	memcpy(out, left, (left_end - left) * sizeof(*out));
}

/* A thread leaves one worker, is woken, and runs on another, in that order. 0 for other events. */
static int stage_of(enum role role)
{
	return role == ROLE_WAITING ? 1 : role == ROLE_RUNNABLE ? 2 : is_on_cpu(role) ? 3 : 0;
}

/*
 * The file cannot tell which of two sources came first within one nanosecond. Left wrong, a thread
 * would seem to wait through the whole slice that it then ran.
 */
static void settle_tie(struct trace *trace, size_t index)
{
	const struct trace_event *event = &trace->events[index];
	int stage = stage_of(role_of(trace, event->name));
	size_t place = index;

	for (size_t at = index; stage && at-- && index - at <= TIES_MAX;) {
		const struct trace_event *earlier = &trace->events[at];

		if (earlier->time != event->time)
			break;
		if (earlier->entity != event->entity || !is_state(role_of(trace, earlier->name)))
			continue;
		if (earlier->source == event->source)
			break;
		if (stage_of(role_of(trace, earlier->name)) > stage)
			place = at;
	}
	if (place != index)
		move_back(trace->events, index, place);
}

int trace_merge(struct trace *trace, struct problem *why)
{
	int error = clocks_correct(trace, why);

	if (error || !trace->count)
		return error;

	struct trace_event *spare = must_array(trace->count / 2, struct trace_event);

	sort(trace->events, trace->count, spare);
	free(spare);

	trace->origin = trace->events[0].time;
	for (size_t i = 0; i < trace->count; i++) {
		struct trace_event *event = &trace->events[i];

		event->time -= trace->origin;
		if (i && event->time == event[-1].time && event->source)
			settle_tie(trace, i);
	}
	trace->span = trace->events[trace->count - 1].time;
	for (uint32_t i = 1; i < trace->processes.count; i++) {
		struct trace_process *process = process_at(trace, i);

		process->end -= trace->origin;
		trace->span = max64(trace->span, process->end);
	}
	return 0;
}
