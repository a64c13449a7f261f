/* The recorder's life, and its loop. */
#include "probes/profiler/record/recorder.h"

#include "base/file.h"
#include "base/output.h"
#include "base/time.h"
#include "probes/profiler/agent/timers.h"
#include "probes/profiler/format/pprof.h"

#include <link.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#define POLL_INTERVAL_MAX (50 * MILLISECOND)
#define POLL_INTERVAL_MIN (5 * MILLISECOND)
#define SAMPLES_PER_POLL 5
#define WARNING_INTERVAL (60 * SECOND)

/* A second of typical samples from every CPU: naming a large library can take much of that. */
#define TYPICAL_SAMPLE 16384
#define RING_MIN (INT64_C(8) << 20)
#define RING_MAX (INT64_C(64) << 20)

/* Each periodic task takes at most one part in this many of a CPU. */
#define HOUSEKEEPING_COST_RATIO 500
#define READING_COST_RATIO                                                     \
	100 /* The last reading is all that is left of a process that crashes. \
	     */

#define PIECES_MAX 1000

static void fill_defaults(struct recorder_options *options)
{
	if (!options->kinds)
		options->kinds = 1U << KIND_CPU;
	if (!options->frequency)
		options->frequency = FREQUENCY_DEFAULT;
	if (options->overhead == 0)
		options->overhead = OVERHEAD_DEFAULT;
	if (!options->period)
		options->period = event_period(&options->event, options->frequency);
	if (!options->memory_max)
		options->memory_max = AGGREGATE_MEMORY_DEFAULT;
	if (!options->ring_size)
		options->ring_size = min64(
			max64(sysconf(_SC_NPROCESSORS_ONLN) * options->frequency * TYPICAL_SAMPLE,
			      RING_MIN),
			RING_MAX);
}

static int plan_file(struct recorder *recorder, const struct recorder_options *options,
		     const char *path, struct problem *why)
{
	if (destination_is_url(path))
		return fail(why, -EINVAL, "a server takes only continuous profiles");
	if (__builtin_popcount(options->kinds) > 1)
		return fail(why, -EINVAL,
			    "a file holds one type of profile; several need continuous profiling");

	int error = output_absolute(recorder->path, path);

	return error ? fail(why, error, "cannot write %s: %s", path, strerror(-error)) : 0;
}

int recorder_plan(struct recorder *recorder, struct recorder_options *options, const char *target,
		  struct problem *why)
{
	if (options->overhead != 0 && !(options->kinds & MEMORY_KINDS))
		return fail(why, -EINVAL, "only allocation and heap profiles take an overhead");
	if (!options->window)
		return plan_file(recorder, options, target, why);
	if (options->window < PERIOD_MIN || options->window > PERIOD_MAX)
		return fail(why, -EINVAL, "the period must be from 100ms to 24h");

	int error = destination_parse(&recorder->destination, target, why);

	options->clock_refresh = recorder->destination.resync_ns;
	return error ?: destination_check_period(&recorder->destination, options->window, why);
}

static struct sender_totals release(struct recorder *recorder)
{
	intern_clear(&recorder->processes.coverage.rows);
	aggregator_close(&recorder->aggregator);
	unwinder_destroy(recorder->processes.unwinder);
	images_destroy(recorder->processes.images);
	return recorder->exporter ? exporter_stop(recorder->exporter) : (struct sender_totals){ 0 };
}

int recorder_start(struct recorder *recorder, const struct recorder_options *options,
		   struct problem *why)
{
	struct process_table *processes = &recorder->processes;

	destination_name_service(&recorder->destination, recorder->command);

	int error = options->window
			    ? exporter_start(&recorder->exporter, &recorder->destination, why)
			    : output_check(recorder->path, why);

	if (error)
		return error;
	recorder->options = *options;
	fill_defaults(&recorder->options);
	recorder->sources.options = &recorder->options;
	recorder->sources.processes = processes;
	processes->aggregator = &recorder->aggregator;
	if (images_create(&processes->images) ||
	    unwinder_create(&processes->unwinder, options->unwind) ||
	    aggregator_open(&recorder->aggregator, &recorder->options, &processes->images->kernel))
		error = fail(why, -ENOMEM, "out of memory");
	else if (options->program)
		images_hold_file(processes->images, options->program);
	if (error || (error = sources_start(&recorder->sources, why))) {
		sources_stop(&recorder->sources);
		release(recorder);
		return error;
	}
	if (recorder->destination.warning.text[0])
		aggregator_warn(&recorder->aggregator, &recorder->destination.warning);
	aggregator_begin(&recorder->aggregator);
	return 0;
}

static void read_ledgers(struct recorder *recorder)
{
	for (struct profiled_process *process = recorder->processes.first; process;
	     process = process->next)
		process_read_ledger(&recorder->processes, process, false);
}

/* Not a periodic task that may be put off: the later it ran, the more it would have to do. */
static void sweep(struct recorder *recorder)
{
	int64_t now = read_clock(CLOCK_MONOTONIC);

	if (now < recorder->next_sweep)
		return;
	recorder->next_sweep = now + POLL_INTERVAL_MAX;
	for (struct profiled_process *process = recorder->processes.first, *next; process;
	     process = next) {
		next = process->next;
		if (!process->is_gone)
			process->is_gone = !coverage_read(&process->usage, process->pid);
		else if (!process_has_call_due(process))
			process_end(&recorder->processes, process);
	}
}

static void add_children(struct process_table *processes, int pid)
{
	char path[64], list[4096], *end;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, pid);
	if (!read_small_file(path, list, sizeof(list)))
		return;
	for (const char *at = list; (pid = (int)strtol(at, &end, 10)) > 0 && *end; at = end) {
		struct profiled_process *child =
			process_find(processes, pid) ? NULL : process_begin(processes, pid);

		snprintf(path, sizeof(path), "/proc/%d/comm", pid);
		if (child &&
		    read_small_file(path, child->usage.program, sizeof(child->usage.program)))
			*strchrnul(child->usage.program, '\n') = '\0';
	}
}

/* Those in which the preload did not start are followed for their CPU time, to report the gap. */
static void look_for_silent_processes(struct recorder *recorder)
{
	for (struct profiled_process *process = recorder->processes.first; process;
	     process = process->next)
		if (!process->is_gone)
			add_children(&recorder->processes, process->pid);
}

static int count_unloads(struct dl_phdr_info *info, UNUSED size_t size, void *unloads)
{
	*(uint64_t *)unloads = info->dlpi_subs;
	return 1;
}

/* With no preload to tell us of new threads and unloaded libraries, we look for ourselves. */
static void look_at_self(struct recorder *recorder)
{
	uint64_t unloads = 0;

	timers_scan();
	dl_iterate_phdr(count_unloads, &unloads);
	if (unloads != recorder->unloads)
		process_refresh(&recorder->processes, recorder->processes.first);
	recorder->unloads = unloads;
}

static void do_when_due(struct recorder *recorder, void (*task)(struct recorder *), int64_t *due,
			int64_t interval, int cost_ratio)
{
	int64_t now = read_clock(CLOCK_MONOTONIC);

	if (now < *due)
		return;

	int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID);

	task(recorder);
	*due = now + max64(interval, (read_clock(CLOCK_THREAD_CPUTIME_ID) - before) * cost_ratio);
}

static struct aggregator_totals recorded(const struct recorder *recorder)
{
	struct aggregator_totals totals = aggregator_totals(&recorder->aggregator);

	totals.sampler = recorder->options.sampler;
	totals.lost += sources_lost(&recorder->sources);
	return totals;
}

/* Without windows, each process's heap is added as the process ends. */
static void snapshot_heaps(struct recorder *recorder)
{
	struct aggregate *aggregate = aggregator_current(&recorder->aggregator, KIND_HEAP);

	if (!aggregate->profile || !recorder->options.window)
		return;
	for (struct profiled_process *process = recorder->processes.first; process;
	     process = process->next) {
		struct allocations *allocations = &process->allocations;

		if (!allocations->shared || process->is_gone)
			continue;
		process_drain(&recorder->processes, process, false);
		heap_gather(&allocations->heap, &allocations->shared->table, aggregate);
	}
	if (recorder->aggregator.totals.error) /* After a failure the snapshot is not trusted. */
		aggregate->profile->error = recorder->aggregator.totals.error;
}

static void cut(struct recorder *recorder, int64_t end)
{
	struct aggregator *aggregator = &recorder->aggregator;
	uint64_t lost = recorded(recorder).lost;

	coverage_finish(&recorder->processes.coverage, aggregator, recorder->command_cpu_ns,
			lost - aggregator->lost_before);
	aggregator_cut(aggregator, end, lost);
}

static void end_window(struct recorder *recorder)
{
	struct aggregator *aggregator = &recorder->aggregator;
	struct profiled_process *oldest = NULL;

	if (!aggregator_prepare(aggregator))
		return;
	/* After a stall the buffers hold much, which must not pass for a gap. */
	for (struct profiled_process *process = recorder->processes.first; process;
	     process = process->next)
		if (!process->is_gone)
			coverage_read(&process->usage, process->pid);
	sources_drain(&recorder->sources);
	for (struct profiled_process *process = recorder->processes.first; process;
	     process = process->next) {
		process_flush_accounts(&recorder->processes, process);
		if (!process_has_call_due(process))
			process_check_coverage(&recorder->processes, process);
		oldest = process;
	}
	snapshot_heaps(recorder);
	cut(recorder, read_clock(CLOCK_MONOTONIC));
	if (oldest)
		aggregator_name_program(aggregator, space_program(oldest->space));
}

/* Writes the file into a new folder in `parent`, in pieces that the limit on file size allows. */
static bool keep_in(const char *parent, const struct buffer *file, char folder[PATH_MAX])
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };
	char path[PATH_MAX + 16];
	size_t done = 0;
	int pieces = 0;

	getrlimit(RLIMIT_FSIZE, &limit);
	snprintf(folder, PATH_MAX, "%s/grunning-XXXXXX", parent ? parent : "");
	if (!parent || limit.rlim_cur <= file->size / PIECES_MAX || !mkdtemp(folder))
		return false;
	for (size_t size; done < file->size; done += size) {
		size = file->size - done < limit.rlim_cur ? file->size - done : limit.rlim_cur;
		snprintf(path, sizeof(path), "%s/%03d", folder, pieces++);
		if (output_write(path, file->bytes + done, size, NULL))
			break;
	}
	while (done < file->size && pieces--) {
		snprintf(path, sizeof(path), "%s/%03d", folder, pieces);
		unlink(path);
	}
	return rmdir(folder) != 0;
}

static int write_file(const struct profile *profile, const char *path, struct problem *why)
{
	const char *const elsewhere[] = { secure_getenv("TMPDIR"), P_tmpdir, "/var/tmp",
					  "/dev/shm" };
	struct buffer file = { 0 };
	char folder[PATH_MAX];
	int error = pprof_write(profile, path, why);

	if ((error == -ENOSPC || error == -EDQUOT || error == -EFBIG) &&
	    !pprof_encode(profile, &file)) {
		for (size_t i = 0; i < ARRAY_SIZE(elsewhere); i++) {
			if (!keep_in(elsewhere[i], &file, folder))
				continue;
			problem_set(why,
				    "cannot write %.200s: %s; the profile is kept, and this puts "
				    "it together: cat %.150s/* >FILE",
				    path, strerror(-error), folder);
			break;
		}
	}
	buffer_free(&file);
	return error;
}

static int pass_on_windows(struct recorder *recorder, struct problem *why)
{
	struct finished_window finished;
	int error = 0;

	/* The time of the last look at the buffers: a stall of our own is no reason to give up. */
	while (aggregator_take(&recorder->aggregator, recorder->processes.drained_at, &finished)) {
		for (enum kind kind = 0; kind < KINDS; kind++) {
			struct profile *profile = finished.profiles[kind];

			if (!profile)
				continue;
			profile->command = profile_add_string(profile, recorder->command);
			if (recorder->exporter)
				exporter_put(recorder->exporter, profile, finished.samples[kind],
					     finished.opened_ns);
			else
				error = write_file(profile, recorder->path, why);
			profile_destroy(profile);
		}
	}
	return error;
}

static void warn_of_errors(struct recorder *recorder)
{
	int64_t now = read_clock(CLOCK_MONOTONIC);
	struct sender_totals sent = exporter_totals(recorder->exporter);

	if (sent.errors == recorder->errors_told || now < recorder->next_warning)
		return;
	recorder->errors_told = sent.errors;
	recorder->next_warning = now + WARNING_INTERVAL;
	recorder->warn(sent.last_error.text);
}

/* A profiler that is left on has no end at which to say this. */
static void warn_of_gaps(struct recorder *recorder)
{
	struct aggregator_totals totals = recorded(recorder);

	if (strcmp(totals.warning.text, recorder->warning_told.text) != 0)
		recorder->warn(totals.warning.text);
	if (totals.obstacles && !recorder->obstacle_told)
		recorder->warn(totals.obstacle.text);
	if (totals.gaps && !recorder->gap_told)
		recorder->warn(totals.gap.text);
	recorder->warning_told = totals.warning;
	recorder->obstacle_told = totals.obstacles;
	recorder->gap_told = totals.gaps;
}

bool recorder_poll(struct recorder *recorder, int fd, int64_t timeout_ns)
{
	const struct recorder_options *options = &recorder->options;
	struct sources *sources = &recorder->sources;
	int64_t turn = max64(SAMPLES_PER_POLL * SECOND / options->frequency, POLL_INTERVAL_MIN);
	int64_t longest =
		min64(timeout_ns, recorder->aggregator.windows.due - read_clock(CLOCK_MONOTONIC));
	struct timespec timeout =
		to_timespec(max64(0, min64(longest, min64(turn, POLL_INTERVAL_MAX))));
	struct pollfd fds[] = {
		{ .fd = fd, .events = POLLIN },
		{ .fd = sources->control.is_open ? sources->control.ready_fd : -1,
		  .events = POLLIN },
		{ .fd = sources->stream ? perf_stream_fd(sources->stream) : -1, .events = POLLIN },
		{ .fd = sources->processes->bpf ? bpf_sampler_fd(sources->processes->bpf) : -1,
		  .events = POLLIN },
	};

	ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL);
	if (read_clock(CLOCK_MONOTONIC) >= recorder->aggregator.windows.due &&
	    !recorder->aggregator.totals.error)
		end_window(recorder);
	if (fds[2].revents)
		perf_stream_acknowledge(sources->stream);
	sources_drain(sources);
	if (options->subject == SUBJECT_SELF && !sources->stream)
		do_when_due(recorder, look_at_self, &recorder->next_scan, 0,
			    HOUSEKEEPING_COST_RATIO);
	if (sources->control.is_open && recorder->processes.needs_agents)
		do_when_due(recorder, look_for_silent_processes, &recorder->next_search, SECOND / 2,
			    HOUSEKEEPING_COST_RATIO);
	do_when_due(recorder, read_ledgers, &recorder->next_reading, 2 * POLL_INTERVAL_MAX,
		    READING_COST_RATIO);
	sweep(recorder);
	pass_on_windows(recorder, NULL);
	if (recorder->exporter && recorder->warn) {
		warn_of_errors(recorder);
		warn_of_gaps(recorder);
	}
	return fds[0].revents;
}

struct recorder_totals recorder_totals(const struct recorder *recorder)
{
	struct recorder_totals totals = { .recorded = recorded(recorder) };

	if (recorder->exporter)
		totals.sent = exporter_totals(recorder->exporter);
	return totals;
}

int recorder_finish(struct recorder *recorder, struct recorder_totals *totals, struct problem *why)
{
	int64_t end = read_clock(CLOCK_MONOTONIC);

	control_socket_close(&recorder->sources.control);
	sources_drain(&recorder->sources);

	/* Ledgers first: an account that closes after this is still reported by its agent. */
	for (struct profiled_process *process = recorder->processes.first; process;
	     process = process->next) {
		if (!process->is_gone)
			coverage_read(&process->usage, process->pid);
		process_read_ledger(&recorder->processes, process, true);
	}
	sources_drain(&recorder->sources);
	snapshot_heaps(recorder);
	sources_stop(&recorder->sources);
	cut(recorder, end);

	int error = pass_on_windows(recorder, why);

	totals->recorded = recorded(recorder);
	totals->sent = release(recorder);
	if (totals->recorded.error)
		return fail(why, totals->recorded.error, "profiling has stopped: %.400s",
			    totals->recorded.failure.text);
	return error;
}
