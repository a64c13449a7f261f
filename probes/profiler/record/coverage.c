/* Comparing sampled time with the kernel's, and guessing why they differ. */
#include "probes/profiler/record/coverage.h"

#include "base/time.h"

/* A gap is at least this long, this share of the CPU time, and more than chance explains. */
#define GAP_MIN (100 * MILLISECOND)
#define GAP_PERCENT_MIN 10
#define GAP_DEVIATIONS 4

#define ROWS_MAX 1024

/* Processes with no gap of their own are added up by program, since many small ones make one. */
struct coverage_key {
	char program[64];
	int32_t pid; /* 0 for such a sum */
	uint16_t obstacle, lacks_agent;
};

struct coverage_row {
	int64_t cpu_ns, system_ns, sampled_ns, processes;
};

const char *obstacle_text(enum obstacle obstacle)
{
	static const char *const texts[OBSTACLES] = {
		[OBSTACLE_GO] =
			"it is a Go program without cgo, which a sampler's signal would kill",
		[OBSTACLE_SECCOMP] = "it has installed a seccomp filter, which might kill the "
				     "preload's system calls",
		[OBSTACLE_NO_RING] = "it could not make a buffer for samples; see its limits on "
				     "file size, memory and open files",
		[OBSTACLE_NO_TIMER] = "it could not make a CPU timer",
		[OBSTACLE_NO_ANSWER] = "the recorder was stopped or starved when it began",
		[OBSTACLE_NO_EVENTS] = "the kernel refused to open perf events on it",
		[OBSTACLE_SHORT_THREADS] = "its threads end before perf's first sample",
		[OBSTACLE_BUSY] = "another profiler has its hooks for waits or allocations",
	};

	return texts[obstacle];
}

void coverage_note(struct process_usage *usage, int64_t cpu_ns, int64_t system_ns)
{
	usage->cpu_ns = max64(usage->cpu_ns, cpu_ns);
	usage->system_ns = max64(usage->system_ns, system_ns);
}

bool coverage_read(struct process_usage *usage, int pid)
{
	/* The kernel's three clocks of a process: all time by ticks, user time by ticks, and exact.
	 */
	clockid_t clocks = (clockid_t)(~(unsigned)pid << 3);
	struct timespec exact;

	if (clock_gettime(clocks | 2, &exact))
		return errno != EINVAL;

	int64_t all = read_clock(clocks), user = read_clock(clocks | 1);

	coverage_note(usage, exact.tv_sec * SECOND + exact.tv_nsec, user ? all - user : 0);
	return true;
}

static bool is_checked(const struct recorder_options *options)
{
	return options_want(options, KIND_CPU) && options->event.is_time;
}

static bool is_gap(const struct recorder_options *options, int64_t gap, int64_t cpu_ns)
{
	double variance = (double)cpu_ns * (double)options->period;

	return gap >= GAP_MIN && gap >= cpu_ns / 100 * GAP_PERCENT_MIN &&
	       (double)gap * (double)gap >= GAP_DEVIATIONS * GAP_DEVIATIONS * variance;
}

void coverage_add(struct coverage *coverage, const struct aggregator *aggregator,
		  struct process_usage *usage, int pid)
{
	struct coverage_key key = { .obstacle = usage->obstacle,
				    .lacks_agent = usage->lacks_agent };
	int64_t cpu_ns = usage->cpu_ns - usage->cpu_then;

	if (!is_checked(aggregator->options))
		return;
	if (coverage->rows.count < ROWS_MAX) {
		memcpy(key.program, usage->program, strlen(usage->program));
		key.pid = is_gap(aggregator->options, cpu_ns - usage->sampled_ns, cpu_ns) ? pid : 0;
	}
	coverage->rows.value_size = sizeof(struct coverage_row);

	int index = intern_add(&coverage->rows, &key, sizeof(key));

	if (index < 0)
		return;

	struct coverage_row *row = intern_value(&coverage->rows, index);

	row->cpu_ns += cpu_ns;
	row->system_ns += usage->system_ns - usage->system_then;
	row->sampled_ns += usage->sampled_ns;
	row->processes++;

	/* The kernel's figure is too low for a process that ended between two looks. */
	coverage->accounted_ns += max64(cpu_ns, usage->sampled_ns);
	usage->cpu_then = usage->cpu_ns;
	usage->system_then = usage->system_ns;
	usage->sampled_ns = 0;
}

static const char *likely_reason(const struct recorder_options *options,
				 const struct coverage_key *key, const struct coverage_row *row,
				 uint64_t lost)
{
	int64_t gap = row->cpu_ns - row->sampled_ns, period = (int64_t)options->period;

	if ((int64_t)lost * period >= gap / 2)
		return "the buffer was full; raise --buffer";
	if (options->sampler == SAMPLER_PERF && row->system_ns >= gap / 2 && row->sampled_ns)
		return "perf does not sample time in the kernel; bpf and signal do";
	if (key->obstacle)
		return obstacle_text(key->obstacle);
	if (key->lacks_agent)
		return "the preload did not start in it, as with a static or set-user-ID program, "
		       "a cleared environment, a sandbox or a stopped recorder; use the bpf "
		       "sampler";
	if (options->sampler == SAMPLER_BPF)
		return "it ran on a CPU that came online later, or the kernel limited the rate";
	if (row->cpu_ns / row->processes < 4 * period)
		return "its processes are short-lived; raise --frequency, or use the bpf sampler";
	if (options->sampler == SAMPLER_SIGNAL)
		return "its threads are short-lived, block the sampler's signal or share a CPU and "
		       "miss the kernel's tick, or it went on to run a program without the "
		       "preload; use the bpf sampler";
	return "its threads are short-lived or block the sampler's signal, or it went on to run a "
	       "program without the preload; use the bpf sampler";
}

static void report(struct aggregator *aggregator, const char *program, struct profile_gap gap,
		   const char *reason)
{
	struct profile *profile = aggregator_current(aggregator, KIND_CPU)->profile;
	struct aggregator_totals *totals = &aggregator->totals;
	char pid[32] = "";

	gap.program = profile_add_string(profile, program);
	gap.reason = profile_add_string(profile, reason);
	profile_add_gap(profile, &gap);
	totals->gaps++;
	if (gap.cpu_ns - gap.sampled_ns <= totals->largest_gap_ns)
		return;
	totals->largest_gap_ns = gap.cpu_ns - gap.sampled_ns;
	if (gap.pid)
		snprintf(pid, sizeof(pid), " (process %d)", (int)gap.pid);
	problem_set(
		&totals->gap,
		"%.2f s of the %.2f s of CPU time of %s%s was not sampled; the likely reason: %s",
		(double)totals->largest_gap_ns / SECOND, (double)gap.cpu_ns / SECOND, program, pid,
		reason);
}

void coverage_finish(struct coverage *coverage, struct aggregator *aggregator, int64_t total_ns,
		     uint64_t lost)
{
	const struct recorder_options *options = aggregator->options;
	int64_t unknown = total_ns - coverage->accounted_ns;

	for (uint32_t i = 0; i < coverage->rows.count; i++) {
		const struct coverage_key *key = intern_key(&coverage->rows, i);
		const struct coverage_row *row = intern_value(&coverage->rows, i);
		struct profile_gap gap = { .pid = key->pid,
					   .cpu_ns = row->cpu_ns,
					   .sampled_ns = row->sampled_ns };

		if (is_gap(options, row->cpu_ns - row->sampled_ns, row->cpu_ns))
			report(aggregator, key->program[0] ? key->program : "other programs", gap,
			       likely_reason(options, key, row, lost));
	}
	intern_clear(&coverage->rows);
	if (is_checked(options) && is_gap(options, unknown, total_ns))
		report(aggregator, "the command",
		       (struct profile_gap){ .cpu_ns = total_ns, .sampled_ns = total_ns - unknown },
		       options->sampler == SAMPLER_BPF
			       ? "the buffer was full, or processes were orphaned before they were "
				 "seen"
			       : "it went to starting and ending processes, or to some in which "
				 "the preload did not start; use the bpf sampler");
}
