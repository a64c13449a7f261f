/* Events come in order, so ranges are listed as they open and ends as they close: no sorting. */
#include "probes/trace/analysis/ranges.h"

#include "base/compiler.h"
#include "probes/trace/analysis/intervals.h"

#define UNCLOSED (-1)

struct range_finder {
	const struct trace *trace;
	const struct range_query *query;
	struct buffer ranges, ends;
	struct buffer starts; /* of the anchors */
	size_t *open;	      /* by entity: its open range, plus 1 */
	size_t *last; /* by entity: its latest state event, or how many `starts` it has used */
};

static void open_range(struct range_finder *finder, uint32_t entity, int64_t time)
{
	must_add(&finder->ranges, &(struct range){ time, UNCLOSED, entity }, sizeof(struct range));
	finder->open[entity] = finder->ranges.size / sizeof(struct range);
}

static void close_range(struct range_finder *finder, uint32_t entity, int64_t time)
{
	assume(finder->ranges.bytes); /* since one is open */
	((struct range *)finder->ranges.bytes)[finder->open[entity] - 1].end = time;
	must_add(&finder->ends, &time, sizeof(time));
	finder->open[entity] = 0;
}

static int by_value(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static int by_start(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return by_value(&a->start, &b->start) ?: by_value(&a->end, &b->end);
}

static void find_pairs(struct range_finder *finder)
{
	const struct range_query *query = finder->query;

	for (size_t i = 0; i < finder->trace->count; i++) {
		const struct trace_event *event = &finder->trace->events[i];

		if (!query->entities[event->entity])
			continue;
		if (query->to[event->name] && finder->open[event->entity])
			close_range(finder, event->entity, event->time);
		else if (query->from[event->name] && !finder->open[event->entity])
			open_range(finder, event->entity, event->time);
	}
}

/* A thread's last state ends with its process, which need not be the last to end. */
static void close_last_states(struct range_finder *finder)
{
	const struct trace *trace = finder->trace;
	size_t before = finder->ends.size;

	for (uint32_t i = 0; i < trace->entities.count; i++)
		if (finder->open[i] && entity_at(trace, i)->process)
			close_range(finder, i,
				    last_state_end(trace, &trace->events[finder->last[i]]));
	if (finder->ends.size == before)
		return;

	int64_t *ends = (int64_t *)finder->ends.bytes, earliest = INT64_MAX;
	size_t count = finder->ends.size / sizeof(*ends), first = before / sizeof(*ends);

	for (size_t i = first; i < count; i++)
		earliest = min64(earliest, ends[i]);
	while (first && ends[first - 1] > earliest)
		first--;
	qsort(ends + first, count - first, sizeof(*ends), by_value);
}

static void enter(struct range_finder *finder, uint32_t entity, bool wanted, int64_t time)
{
	if (finder->open[entity] && !wanted)
		close_range(finder, entity, time);
	else if (!finder->open[entity] && wanted && finder->query->entities[entity])
		open_range(finder, entity, time);
}

static void find_states(struct range_finder *finder)
{
	const struct trace *trace = finder->trace;

	for (size_t i = 0; i < trace->count; i++) {
		const struct trace_event *event = &trace->events[i];
		enum role role = role_of(trace, event->name);

		if (!is_state(role))
			continue;
		if (is_on_cpu(role) && entity_at(trace, event->source)->kind == ENTITY_WORKER)
			enter(finder, event->source, false, event->time); /* out of the scheduler */
		enter(finder, event->entity, finder->query->from[event->name], event->time);
		finder->last[event->entity] = i;
	}
	close_last_states(finder);
}

/* An entity's range opened at the first of the anchors' starts since its last one closed. */
static void find_anchored(struct range_finder *finder)
{
	const struct trace *trace = finder->trace;
	const struct range_query *query = finder->query;

	for (size_t i = 0; i < trace->count; i++) {
		const struct trace_event *event = &trace->events[i];
		size_t count = finder->starts.size / sizeof(int64_t);

		if (query->to[event->name] && query->entities[event->entity] &&
		    finder->last[event->entity] < count) {
			open_range(finder, event->entity,
				   ((int64_t *)finder->starts.bytes)[finder->last[event->entity]]);
			close_range(finder, event->entity, event->time);
			finder->last[event->entity] = count;
		}
		if (query->from[event->name] && query->anchors[event->entity])
			must_add(&finder->starts, &event->time, sizeof(event->time));
	}
	if (finder->ranges.size)
		qsort(finder->ranges.bytes, finder->ranges.size / sizeof(struct range),
		      sizeof(struct range), by_start);
}

void ranges_find(const struct trace *trace, const struct range_query *query, struct ranges *ranges)
{
	size_t *tables = must_array(2 * trace->entities.count, size_t);
	struct range_finder finder = { trace, query, .open = tables,
				       .last = tables + trace->entities.count };

	if (!query->to)
		find_states(&finder);
	else if (query->anchors)
		find_anchored(&finder);
	else
		find_pairs(&finder);
	free(tables);
	free(finder.starts.bytes);

	*ranges = (struct ranges){ .all = (struct range *)finder.ranges.bytes,
				   .ends = (int64_t *)finder.ends.bytes };
	for (size_t i = 0; i < finder.ranges.size / sizeof(struct range); i++) {
		if (ranges->all[i].end == UNCLOSED)
			ranges->unclosed++;
		else
			ranges->all[ranges->count++] = ranges->all[i];
	}
}

void ranges_free(struct ranges *ranges)
{
	free(ranges->all);
	free(ranges->ends);
}

void ranges_sweep(const struct ranges *ranges, level_visitor *visit, void *context)
{
	int64_t since = 0;

	for (size_t opened = 0, closed = 0; closed < ranges->count;) {
		bool opens =
			opened < ranges->count && ranges->all[opened].start <= ranges->ends[closed];
		int64_t time = opens ? ranges->all[opened].start : ranges->ends[closed];

		if (time > since && opened > closed)
			visit(context, since, time, opened - closed);
		since = time;
		opened += opens;
		closed += !opens;
	}
}

static void add_level(void *context, int64_t start, int64_t end, size_t level)
{
	struct range_totals *totals = context;

	totals->covered += end - start;
	totals->sum += (__int128)(end - start) * level;
	if (level > totals->peak)
		totals->peak = level;
}

struct range_totals ranges_total(const struct ranges *ranges)
{
	struct range_totals totals = { 0 };

	ranges_sweep(ranges, add_level, &totals);
	return totals;
}
