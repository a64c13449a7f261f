/*
 * RADICAL stamps events with the host's own clock, so all files of a host move by one offset, and
 * distances between them stay as they were. A file with no sync is taken to be from the one host
 * that there is. Our traces count from their own start, so each has an offset to itself.
 */
#include "probes/trace/reader/records.h"

#include "base/compiler.h"

#define DISAGREEMENT_MAX SECOND

/* From the right, since an IPv6 address has colons of its own. */
static bool take_last(struct field *message, struct field *part)
{
	char *colon = memrchr(message->text, ':', message->size);

	if (!colon)
		return false;
	*part = (struct field){ colon + 1, message->text + message->size - colon - 1, false };
	message->size = colon - message->text;
	return true;
}

bool clocks_parse_sync(struct field message, struct clock_sync *sync)
{
	struct field mode, ntp, system;
	int64_t real;

	if (!take_last(&message, &mode) || !take_last(&message, &ntp) ||
	    !take_last(&message, &system) || parse_seconds(ntp.text, ntp.size, &real) ||
	    parse_seconds(system.text, system.size, &sync->time))
		return false;
	sync->host = message;
	sync->offset = sync->time - real;
	sync->measured = mode.size >= 3 && !memcmp(mode.text, "ntp", 3);
	return true;
}

static struct host_clock *host_at(const struct trace *trace, uint32_t index)
{
	return intern_value(&trace->hosts, index);
}

uint32_t clocks_add_sync(struct trace *trace, const struct clock_sync *sync, bool shared)
{
	uint32_t index = must_intern(&trace->hosts, sync->host.text, sync->host.size);

	if (!shared)
		return index;

	struct host_clock *host = host_at(trace, index);

	if (!host->known || sync->measured > host->measured) {
		*host = (struct host_clock){ true,	   sync->measured, sync->time,
					     sync->offset, sync->offset,   sync->offset };
	} else if (sync->measured == host->measured) {
		host->least = min64(host->least, sync->offset);
		host->most = max64(host->most, sync->offset);
		if (sync->time < host->time) { /* so that the order of the files does not matter */
			host->time = sync->time;
			host->offset = sync->offset;
		}
	}
	return index;
}

static size_t segment_end(const struct trace *trace, size_t index)
{
	return index + 1 < segment_count(trace) ? segment_at(trace, index + 1)->first
						: trace->count;
}

/* What the segments without a sync can go by. */
struct survey {
	unsigned hosts;
	const struct host_clock *host; /* the last of them */
	bool any_synced;
	size_t segments;       /* that have events */
	struct intern by_name; /* host without ip, to the int64_t offset */
};

static void survey_clocks(struct trace *trace, struct survey *survey)
{
	for (uint32_t i = 0; i < trace->hosts.count; i++) {
		const struct host_clock *host = host_at(trace, i);
		const char *id = text_at(&trace->hosts, i);

		if (!host->known)
			continue;

		uint32_t name = must_intern(&survey->by_name, id, strcspn(id, ":"));

		*(int64_t *)intern_value(&survey->by_name, name) = host->offset;
		survey->hosts++;
		survey->host = host;
		if ((__int128)host->most - host->least > DISAGREEMENT_MAX)
			trace_note(trace, "the syncs of %s differ by %.3f s; the earliest is used",
				   id, ((double)host->most - (double)host->least) / SECOND);
	}
	for (size_t i = 0; i < segment_count(trace); i++) {
		survey->any_synced |= segment_at(trace, i)->synced;
		survey->segments += segment_end(trace, i) > segment_at(trace, i)->first;
	}
}

static __int128 offset_of(struct trace *trace, const struct segment *segment,
			  const struct survey *survey)
{
	if (segment->synced && !segment->ours)
		return host_at(trace, segment->host)->offset;
	if (segment->synced) {
		/* Ours know only the system's time; RADICAL may know how wrong that was. */
		const char *id = text_at(&trace->hosts, segment->host);
		int name = intern_find(&survey->by_name, id, strcspn(id, ":"));

		return (__int128)segment->offset +
		       (name < 0 ? 0 : *(int64_t *)intern_value(&survey->by_name, name));
	}
	if (!segment->ours && survey->hosts == 1)
		return survey->host->offset;
	if (survey->segments > 1 && (survey->any_synced || segment->ours))
		trace_note(trace,
			   "%s could not be placed on the common clock: it has no sync_abs%s; its "
			   "times are taken as they are",
			   segment->path,
			   survey->hosts > 1 && !segment->ours ? ", and there are several hosts"
							       : "");
	return 0;
}

static bool subtract_offset(int64_t *time, int64_t offset)
{
	return !__builtin_sub_overflow(*time, offset, time) && *time <= TRACE_TIME_MAX &&
	       *time >= -TRACE_TIME_MAX;
}

static int refuse(const struct segment *segment, struct problem *why)
{
	return fail(why, -ERANGE, "%s: its sync_abs moves its times out of range", segment->path);
}

static int move_segments(struct trace *trace, const struct survey *survey, struct problem *why)
{
	for (size_t i = 0; i < segment_count(trace); i++) {
		struct segment *segment = segment_at(trace, i);
		size_t end = segment_end(trace, i);
		__int128 offset = segment->first < end ? offset_of(trace, segment, survey) : 0;

		if (offset > INT64_MAX || offset < INT64_MIN)
			return refuse(segment, why);
		segment->offset = (int64_t)offset;
		for (size_t at = segment->first; at < end; at++)
			if (!subtract_offset(&trace->events[at].time, segment->offset))
				return refuse(segment, why);
	}
	for (uint32_t i = 1; i < trace->processes.count; i++) {
		struct trace_process *process = process_at(trace, i);
		const struct segment *segment = segment_at(trace, process->segment);

		if (!subtract_offset(&process->end, segment->offset))
			return refuse(segment, why);
	}
	return 0;
}

int clocks_correct(struct trace *trace, struct problem *why)
{
	struct survey survey = { .by_name.value_size = sizeof(int64_t) };

	survey_clocks(trace, &survey);

	int error = move_segments(trace, &survey, why);

	intern_clear(&survey.by_name);
	return error;
}
