/* A libFuzzer target: any bytes are refused with a cause, or give a trace whose sums agree. */
#include "probes/trace/analysis/intervals.h"
#include "probes/trace/analysis/ranges.h"
#include "probes/trace/reader/trace.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static int read_bytes(struct trace *trace, const uint8_t *bytes, size_t size, struct problem *why)
{
	int fd = memfd_create("trace", MFD_CLOEXEC);

	if (fd < 0 || pwrite(fd, bytes, size, 0) != (ssize_t)size)
		abort();
	return trace_read(trace, fd, "input", why);
}

static void check_events(const struct trace *trace)
{
	for (size_t i = 0; i < trace->count; i++) {
		const struct trace_event *event = &trace->events[i];

		assert(i ? event->time >= event[-1].time : event->time == 0);
		assert(event->time <= trace->span);
		assert(event->name < trace->names.count && event->message < trace->messages.count);
		assert(event->entity < trace->entities.count &&
		       event->source < trace->entities.count);
	}
}

static void add_state(void *context, const struct trace_event *entry, int64_t end)
{
	assert(end >= entry->time);
	*(__int128 *)context += end - entry->time;
}

static void check_worker_interval(void *context, const struct worker_interval *interval)
{
	const struct trace *trace = context;

	assert(interval->start >= 0 && interval->start < interval->end &&
	       interval->end <= trace->span);
	assert(interval->activity < ACTIVITIES);
}

static void check_ranges(const struct trace *trace, const struct range_query *query)
{
	struct ranges ranges;
	__int128 sum = 0;

	ranges_find(trace, query, &ranges);
	for (size_t i = 0; i < ranges.count; i++) {
		assert(ranges.all[i].start <= ranges.all[i].end);
		sum += ranges.all[i].end - ranges.all[i].start;
	}

	struct range_totals totals = ranges_total(&ranges);

	assert(totals.sum == sum && totals.covered <= sum && totals.covered <= trace->span);
	ranges_free(&ranges);
}

static void check_measures(struct trace *trace)
{
	size_t size = trace->entities.count + trace->names.count + 1;
	bool *all = memset(malloc(size), true, size), *odd = malloc(size);
	__int128 in_states = 0;

	for (size_t i = 0; i < size; i++)
		odd[i] = i % 2;
	intervals_walk_states(trace, add_state, &in_states);
	assert(in_states <= (__int128)trace->span * trace->entities.count);
	intervals_walk_workers(trace, check_worker_interval, trace);
	check_ranges(trace, &(struct range_query){ all, odd, odd + 1, NULL });
	check_ranges(trace, &(struct range_query){ all, odd, odd + 1, odd });
	check_ranges(trace, &(struct range_query){ all, odd, NULL, NULL });
	check_ranges(trace, &(struct range_query){ all, all, NULL, NULL });
	free(all);
	free(odd);
}

/* A form feed, if there is one, ends the first of two files. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const uint8_t *feed = size ? memchr(bytes, '\f', size) : NULL;
	size_t first = feed ? (size_t)(feed - bytes) : size;
	struct trace trace = { .keep_messages = true };
	struct problem why = { "" };

	trace_init(&trace);
	if (read_bytes(&trace, bytes, first, &why) ||
	    (feed && read_bytes(&trace, feed + 1, size - first - 1, &why)) ||
	    trace_merge(&trace, &why)) {
		assert(strstr(why.text, "input"));
	} else {
		check_events(&trace);
		check_measures(&trace);
	}
	trace_free(&trace);
	return 0;
}
