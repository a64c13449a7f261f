/* The text of a scrape. Numbers are printed from integers: exact, and the same in every locale. */
#include <grunning/metrics.h>

#include "base/sized.h"
#include "libgrunning/ledger/init.h"
#include "libgrunning/ledger/worker.h"
#include "libgrunning/metrics/accounts.h"
#include "libgrunning/metrics/endpoint.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#define WORKERS_SHOWN 256 /* The rest are added up as worker="other". */
#define WORKER_PARTS 4

/* Each path has a histogram, so it shows only the buckets from 4 us to 34 s. */
#define FIRST_EXECUTION_BUCKET 12
#define LAST_EXECUTION_BUCKET 35

/* A worker's own totals start afresh with each thread that attaches at its index. These do not. */
struct worker_series {
	bool was_attached;
	int tid;
	int64_t wall_ns;
	int64_t highest[WORKER_PARTS]; /* of the present thread */
	int64_t total[WORKER_PARTS];
};

struct grunning_metrics {
	pthread_mutex_t mutex; /* guards the rest */
	struct account_table accounts;
	struct worker_series *workers; /* by index */
	unsigned worker_count;
	unsigned attached;
	struct endpoint *endpoint;
};

static void update_worker(struct worker_series *series, const struct grunning_worker_snapshot *now)
{
	int64_t parts[WORKER_PARTS] = { now->running_ns, now->syscall_ns, now->scheduler_ns,
					now->idle_ns };

	if (now->tid != series->tid || now->wall_ns < series->wall_ns)
		memset(series->highest, 0, sizeof(series->highest));
	series->was_attached = true;
	series->tid = now->tid;
	series->wall_ns = now->wall_ns;

	/* A part can shrink by a nanosecond, which Prometheus would take for a reset. */
	for (int part = 0; part < WORKER_PARTS; part++) {
		series->total[part] += grunning_elapsed(series->highest[part], parts[part]);
		series->highest[part] = max64(series->highest[part], parts[part]);
	}
}

static int update_workers(grunning_metrics *metrics)
{
	const struct worker *newest = load_acquire(gr_workers);
	unsigned count = newest ? newest->index + 1 : 0;

	if (count > metrics->worker_count) {
		struct worker_series *grown = reallocarray(metrics->workers, count, sizeof(*grown));

		if (!grown)
			return -ENOMEM;
		memset(grown + metrics->worker_count, 0,
		       (count - metrics->worker_count) * sizeof(*grown));
		metrics->workers = grown;
		metrics->worker_count = count;
	}
	metrics->attached = 0;
	for (unsigned index = 0; index < count; index++) {
		struct grunning_worker_snapshot snapshot = { .size = sizeof(snapshot) };

		if (grunning_worker_read(index, &snapshot)) {
			metrics->workers[index].tid = 0;
		} else {
			update_worker(&metrics->workers[index], &snapshot);
			metrics->attached++;
		}
	}
	return 0;
}

static void print_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP grunning_%s %s\n# TYPE grunning_%s %s\n", name, help, name, type);
}

static void print_seconds(FILE *out, int64_t nanos, const char *end)
{
	fprintf(out, "%" PRId64 ".%09" PRId64 "%s", nanos / SECOND, nanos % SECOND, end);
}

static void print_time(FILE *out, const char *name, const char *help, int64_t nanos)
{
	print_family(out, name, "counter", help);
	fprintf(out, "grunning_%s ", name);
	print_seconds(out, nanos, "\n");
}

static void print_gauge(FILE *out, const char *name, const char *help, uint64_t value)
{
	print_family(out, name, "gauge", help);
	fprintf(out, "grunning_%s %" PRIu64 "\n", name, value);
}

static void print_account_time(FILE *out, const char *name, const struct series *series,
			       ticks_t ticks)
{
	fprintf(out, "grunning_%s{account=\"%s\"} ", name, series->label);
	print_seconds(out, ticks_to_ns(ticks), "\n");
}

static void print_off_cpu(FILE *out, const struct series *series)
{
	for (int state = 0; state < GRUNNING_STATES; state++) {
		if (!series->usage.off_cpu[state])
			continue;
		fprintf(out, "grunning_account_off_cpu_seconds_total{account=\"%s\",state=\"%s\"} ",
			series->label,
			state == GRUNNING_RUNNING ? "stolen" : grunning_state_name(state));
		print_seconds(out, ticks_to_ns(series->usage.off_cpu[state]), "\n");
	}
}

static uint64_t executions_of(const struct series *series)
{
	uint64_t count = 0;

	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
		count += series->executions[bucket];
	return count;
}

static void print_executions(FILE *out, const struct series *series)
{
	const char *name = "grunning_account_execution_cpu_seconds";
	uint64_t count = 0;

	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++) {
		count += series->executions[bucket];
		if (bucket < FIRST_EXECUTION_BUCKET || bucket > LAST_EXECUTION_BUCKET)
			continue;
		fprintf(out, "%s_bucket{account=\"%s\",le=\"", name, series->label);
		print_seconds(out, (INT64_C(1) << bucket) - 1, "");
		fprintf(out, "\"} %" PRIu64 "\n", count);
	}
	fprintf(out, "%s_bucket{account=\"%s\",le=\"+Inf\"} %" PRIu64 "\n", name, series->label,
		count);
	print_account_time(out, "account_execution_cpu_seconds_sum", series, series->ended_cpu);
	fprintf(out, "%s_count{account=\"%s\"} %" PRIu64 "\n", name, series->label, count);
}

static void print_accounts(FILE *out, const struct account_table *table)
{
	const struct series *first = table->series, *end = first + table->series_count, *series;

	print_family(out, "account_cpu_seconds_total", "counter",
		     "CPU time of the accounts with this path, descendants included.");
	for (series = first; series < end; series++)
		print_account_time(out, "account_cpu_seconds_total", series, series->usage.cpu);

	print_family(out, "account_running_seconds_total", "counter",
		     "Running time of the accounts with this path, descendants included.");
	for (series = first; series < end; series++)
		print_account_time(out, "account_running_seconds_total", series,
				   series->usage.running);

	print_family(out, "account_off_cpu_seconds_total", "counter",
		     "Time that their threads spent off the CPU, by state.");
	for (series = first; series < end; series++)
		print_off_cpu(out, series);

	print_family(out, "account_executions_total", "counter",
		     "Accounts with this path that have ended.");
	for (series = first; series < end; series++)
		if (executions_of(series))
			fprintf(out,
				"grunning_account_executions_total{account=\"%s\"} %" PRIu64 "\n",
				series->label, executions_of(series));

	print_family(out, "account_execution_cpu_seconds", "histogram",
		     "The CPU time of each of those.");
	for (series = first; series < end; series++)
		if (executions_of(series))
			print_executions(out, series);
}

static void print_worker(FILE *out, const char *label, const struct worker_series *series)
{
	static const char *const states[WORKER_PARTS] = { "running", "syscall", "scheduler",
							  "idle" };

	for (int part = 0; series->was_attached && part < WORKER_PARTS; part++) {
		fprintf(out, "grunning_worker_seconds_total{worker=\"%s\",state=\"%s\"} ", label,
			states[part]);
		print_seconds(out, series->total[part], "\n");
	}
}

static void print_workers(FILE *out, const grunning_metrics *metrics)
{
	struct worker_series others = { 0 };
	char label[16];

	print_gauge(out, "workers", "Kernel threads that are attached.", metrics->attached);
	print_family(out, "worker_seconds_total", "counter",
		     "Wall time of a kernel thread that runs green threads, by what it did.");
	for (unsigned index = 0; index < metrics->worker_count; index++) {
		const struct worker_series *series = &metrics->workers[index];

		if (index < WORKERS_SHOWN) {
			snprintf(label, sizeof(label), "%u", index);
			print_worker(out, label, series);
			continue;
		}
		others.was_attached |= series->was_attached;
		for (int part = 0; part < WORKER_PARTS; part++)
			others.total[part] += series->total[part];
	}
	print_worker(out, "other", &others);
}

static void print_histogram(FILE *out, const char *name, const char *help,
			    const struct grunning_histogram *histogram)
{
	uint64_t count = 0;

	print_family(out, name, "histogram", help);
	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++) {
		count += histogram->count[bucket];
		fprintf(out, "grunning_%s_bucket{le=\"", name);
		if (bucket < GRUNNING_BUCKETS - 1)
			print_seconds(out, (INT64_C(1) << bucket) - 1, "");
		else
			fputs("+Inf", out);
		fprintf(out, "\"} %" PRIu64 "\n", count);
	}
	fprintf(out, "grunning_%s_sum ", name);
	print_seconds(out, histogram->sum_ns, "\n");
	fprintf(out, "grunning_%s_count %" PRIu64 "\n", name, count);
}

static void print_guard(FILE *out, const char *guard, uint64_t count)
{
	fprintf(out, "grunning_guard_events_total{guard=\"%s\"} %" PRIu64 "\n", guard, count);
}

static void print_labelled(FILE *out, const char *name, const char *label, const char *value,
			   uint64_t count)
{
	fprintf(out, "grunning_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, value, count);
}

static void print_control(FILE *out)
{
	static const char *const reasons[] = {
		[GRUNNING_STOP_CANCELLED] = "cancelled",
		[GRUNNING_STOP_DEADLINE] = "deadline",
		[GRUNNING_STOP_LIMIT] = "limit",
	};
	const struct control_stats *stats = &gr_control_stats;

	print_gauge(out, "processors", "How many tasks can run at once; 0 with no runtime.",
		    load(gr_clock.processors));
	print_family(out, "queue_length", "gauge", "Threads and work that wait for their turn.");
	print_labelled(out, "queue_length", "queue", "runnable", load(stats->runnable_threads));
	print_labelled(out, "queue_length", "queue", "throttled", load(stats->throttled_threads));
	print_labelled(out, "queue_length", "queue", "work", load(stats->queued_work));
	print_family(out, "cancellations_total", "counter", "Accounts that were stopped.");
	for (size_t reason = GRUNNING_STOP_CANCELLED; reason < ARRAY_SIZE(reasons); reason++)
		print_labelled(out, "cancellations_total", "reason", reasons[reason],
			       load(stats->stops[reason]));
}

static void print_all(FILE *out, const grunning_metrics *metrics,
		      const struct grunning_stats *stats)
{
	print_family(out, "info", "gauge", "The sources of the two clocks.");
	fprintf(out, "grunning_info{clock=\"%s\",cpu_clock=\"%s\"} 1\n", stats->clock,
		stats->cpu_clock);
	print_time(out, "cpu_seconds_total", "CPU time of the root account.",
		   grunning_account_cpu_time(NULL));
	print_time(out, "running_seconds_total", "Running time of the root account.",
		   grunning_account_time(NULL));
	print_time(out, "scheduler_cpu_seconds_total", "CPU time of workers outside any task.",
		   stats->scheduler_cpu_ns);

	print_gauge(out, "accounts", "Accounts that are alive.", stats->accounts);
	print_gauge(out, "accounts_omitted", "Accounts left out for the limit or for a long path.",
		    metrics->accounts.omitted);
	print_gauge(out, "account_paths_limit", "The most account paths that are shown.",
		    metrics->accounts.max_paths);
	print_accounts(out, &metrics->accounts);
	print_workers(out, metrics);

	print_histogram(out, "slice_seconds", "How long tasks ran at a time.", &stats->slices);
	print_histogram(out, "scheduling_latency_seconds",
			"How long runnable tasks waited for a processor.", &stats->latencies);

	print_control(out);
	print_family(out, "guard_events_total", "counter", "What the guards of the clocks caught.");
	print_guard(out, "clock_step", stats->clock_steps);
	print_guard(out, "cpu_correction", stats->cpu_corrections);
	print_guard(out, "observer_clamp", stats->observer_clamps);
	print_guard(out, "misbilled", stats->misbilled);
}

struct text {
	char *bytes;
	size_t size, room;
};

/* open_memstream() would do this, but glibc's drops what it has no room for and sets no error. */
static ssize_t append(void *cookie, const char *bytes, size_t size)
{
	struct text *text = cookie;

	if (text->room - text->size <= size) {
		size_t room = 2 * (text->size + size);
		char *grown = realloc(text->bytes, room);

		if (!grown)
			return 0;
		text->bytes = grown;
		text->room = room;
	}
	*(char *)mempcpy(text->bytes + text->size, bytes, size) = '\0';
	text->size += size;
	return (ssize_t)size;
}

static int scrape(grunning_metrics *metrics, char **text)
{
	struct grunning_stats stats = { .size = sizeof(stats) };
	int error = grunning_stats_read(&stats);
	struct text buffer = { 0 };

	if (error || (error = update_workers(metrics)) ||
	    (error = gr_account_table_update(&metrics->accounts)))
		return error;

	FILE *out = fopencookie(&buffer, "w", (cookie_io_functions_t){ .write = append });

	if (!out)
		return -ENOMEM;
	print_all(out, metrics, &stats);
	error = ferror(out);
	if (fclose(out) || error) {
		free(buffer.bytes);
		return -ENOMEM;
	}
	*text = buffer.bytes;
	return 0;
}

EXPORT int grunning_metrics_create(grunning_metrics **out, const struct grunning_metrics_opts *opts)
{
	struct grunning_metrics_opts options;
	int error = sized_read(&options, sizeof(options), opts);

	if (error || (error = gr_init()))
		return error;
	if (!out)
		return -EINVAL;

	grunning_metrics *metrics = calloc(1, sizeof(*metrics));

	if (!metrics)
		return -ENOMEM;
	pthread_mutex_init(&metrics->mutex, NULL);
	metrics->accounts.max_paths = options.max_accounts ? options.max_accounts : 1000;
	metrics->accounts.max_depth =
		options.max_depth ? options.max_depth : GRUNNING_ACCOUNT_DEPTH_MAX;
	*out = metrics;
	return 0;
}

EXPORT void grunning_metrics_destroy(grunning_metrics *metrics)
{
	if (!metrics)
		return;
	/* At a fork, the endpoint's thread may have been half way through a scrape. */
	if (metrics->endpoint && !gr_endpoint_stop(metrics->endpoint))
		return;
	gr_account_table_free(&metrics->accounts);
	free(metrics->workers);
	pthread_mutex_destroy(&metrics->mutex);
	free(metrics);
}

EXPORT int grunning_metrics_text(grunning_metrics *metrics, char **out)
{
	if (!metrics || !out)
		return -EINVAL;
	pthread_mutex_lock(&metrics->mutex);
	int error = scrape(metrics, out);

	pthread_mutex_unlock(&metrics->mutex);
	return error;
}

EXPORT int grunning_metrics_serve(grunning_metrics *metrics, const char *address, int port)
{
	if (!metrics)
		return -EINVAL;
	pthread_mutex_lock(&metrics->mutex);
	int result = metrics->endpoint
			     ? -EBUSY
			     : gr_endpoint_start(&metrics->endpoint,
						 (struct scraper){ grunning_metrics_text, metrics },
						 address, port);

	pthread_mutex_unlock(&metrics->mutex);
	return result;
}
