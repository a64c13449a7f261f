/*
 * A program of the release: it is compiled against that release's headers. Two green threads work
 * 3:1 and then wait. It prints what the library says of them, as a line of JSON, and stays until
 * its standard input closes. A byte on that input starts a third thread, which spins.
 */
#include <dlfcn.h>
#include <grunning/rt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MILLISECOND INT64_C(1000000)

struct job {
	const char *name;
	int64_t cpu_ns;
	grunning_account *account;
	grt_thread *thread;
};

static grunning_account *tenant;
static grt_chan *ending;
static volatile int has_ended;

static void must(int error)
{
	if (error)
		abort();
}

static void work_then_wait(void *argument)
{
	const struct job *job = argument;
	char item;

	while (!has_ended && grunning_cpu_time() < job->cpu_ns)
		for (volatile int step = 0; step < 10000; step++)
			continue;
	grt_chan_recv(ending, &item, GRT_FOREVER);
}

static void start(struct job *job)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts), .name = job->name };

	must(grunning_account_create(&job->account, tenant, job->name));
	opts.account = job->account;
	must(grt_spawn(&job->thread, work_then_wait, job, &opts));
}

static void print_when_waiting(const struct job *job)
{
	struct grunning_snapshot snapshot = { .size = sizeof(snapshot) };

	while (snapshot.state != GRUNNING_WAIT_CHANNEL) {
		grt_sleep(10 * MILLISECOND);
		must(grunning_task_snapshot(grt_thread_task(job->thread), &snapshot));
	}
	printf("\"%s\": %lld, ", job->name, (long long)grunning_account_cpu_time(job->account));
}

static void run(void *unused)
{
	struct job jobs[] = {
		{ .name = "heavy", .cpu_ns = 300 * MILLISECOND },
		{ .name = "light", .cpu_ns = 100 * MILLISECOND },
		{ .name = "spinner", .cpu_ns = INT64_MAX },
	};
	Dl_info library = { .dli_fname = "" };

	(void)unused;
	must(grunning_account_create(&tenant, NULL, "tenant"));
	must(grt_chan_create(&ending, 1, 0));
	start(&jobs[0]);
	start(&jobs[1]);
	printf("{");
	print_when_waiting(&jobs[0]);
	print_when_waiting(&jobs[1]);
	dladdr(dlsym(RTLD_DEFAULT, "grunning_cpu_time"), &library);
	printf("\"library\": \"%s\"}\n", library.dli_fname);
	fflush(stdout);

	for (ssize_t got = 1; got == 1;) {
		char byte;

		grt_blocking_begin();
		got = read(STDIN_FILENO, &byte, 1);
		grt_blocking_end();
		if (got == 1 && !jobs[2].thread)
			start(&jobs[2]);
	}
	has_ended = 1;
	grt_chan_close(ending);
	for (int i = 0; i < 3 && jobs[i].thread; i++)
		must(grt_join(jobs[i].thread));
}

int main(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	return grt_run(run, NULL,
		       &(struct grt_opts){ .size = sizeof(struct grt_opts), .workers = 1 });
}
