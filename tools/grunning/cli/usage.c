/* Sums, means and percentiles of the ledger's figures. Those from a file may be anything. */
#include "tools/grunning/cli/usage.h"

#include "probes/profiler/format/profile.h"

const char *const time_part_headings[] = { "CPU", "OS", "QUEUED", "THROTTLED", "WAITING" };

static enum time_part part_of(unsigned state)
{
	if (state == GRUNNING_RUNNING)
		return PART_OS;
	if (state == GRUNNING_WAIT_THROTTLED)
		return PART_THROTTLED;
	return state_is_queued(state) ? PART_QUEUED : PART_WAITING;
}

int64_t usage_part(const struct path_usage *usage, enum time_part part)
{
	int64_t sum = part == PART_CPU ? usage->cpu_ns : 0;

	for (unsigned state = 0; state < GRUNNING_STATES; state++)
		if (part_of(state) == part && state != GRUNNING_DEAD)
			sum = value_sum(sum, usage->off_cpu_ns[state]);
	return sum;
}

void usage_add_executions(struct path_usage *sum, const struct path_usage *more)
{
	sum->executions = value_sum(sum->executions, more->executions);
	sum->ended_cpu_ns = value_sum(sum->ended_cpu_ns, more->ended_cpu_ns);
	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
		sum->cpu_histogram[bucket] =
			value_sum(sum->cpu_histogram[bucket], more->cpu_histogram[bucket]);
}

void usage_add(struct path_usage *sum, const struct path_usage *more)
{
	sum->cpu_ns = value_sum(sum->cpu_ns, more->cpu_ns);
	sum->running_ns = value_sum(sum->running_ns, more->running_ns);
	for (int state = 0; state < GRUNNING_STATES; state++)
		sum->off_cpu_ns[state] = value_sum(sum->off_cpu_ns[state], more->off_cpu_ns[state]);
	usage_add_executions(sum, more);
}

int64_t usage_mean(const struct path_usage *usage)
{
	return usage->executions > 0 ? usage->ended_cpu_ns / usage->executions : 0;
}

int64_t usage_p99(const struct path_usage *usage)
{
	int64_t above = 0;

	for (int bucket = GRUNNING_BUCKETS; bucket-- > 0;) {
		above = value_sum(above, usage->cpu_histogram[bucket]);
		/* The last bucket has no upper edge, but nothing in it is more than the sum. */
		if (above > usage->executions / 100)
			return bucket == GRUNNING_BUCKETS - 1 ? usage->ended_cpu_ns
							      : INT64_C(1) << bucket;
	}
	return 0;
}

json_t *usage_json(const struct path_usage *usage, bool in_detail)
{
	static const char *const keys[] = { "cpu_ns", "os_ns", "queued_ns", "throttled_ns",
					    "waiting_ns" };
	json_t *object = json_object();

	for (int part = 0; part < (in_detail ? TIME_PARTS : 1); part++)
		json_put(object, keys[part], json_integer(usage_part(usage, part)));
	json_put(object, "running_ns", json_integer(usage->running_ns));
	if (in_detail) {
		json_put(object, "executions", json_integer(usage->executions));
		json_put(object, "mean_cpu_ns", json_integer(usage_mean(usage)));
		json_put(object, "p99_cpu_ns", json_integer(usage_p99(usage)));
	}
	return object;
}

unsigned path_depth(const char *path)
{
	unsigned depth = *path != '\0';

	for (; *path; path++)
		depth += *path == '/';
	return depth;
}

void take_path(UNUSED const char *name, const char *text, void *into)
{
	size_t size = strlen(text);

	/* Arguments are writable, and last as long as the program. */
	if (size && text[size - 1] == '/')
		((char *)text)[size - 1] = '\0';
	*(const char **)into = text;
}
