/* The real promtool and the real Prometheus, on names that are as awkward as can be. */
#include "tests/libgrunning/metrics/scrape.h"
#include "tests/scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static grunning_metrics *metrics;
static pid_t server;

static void set_up(void)
{
	attach_on_fake_clock();
	spend(new_account(NULL, "a\"b\\c\nd"), 2 * SECOND);
	spend(new_account(NULL, "\xff\xc3\xa9\r"), SECOND);
	spend(new_account(new_account(NULL, "twin"), "q"), SECOND);
	spend(new_account(new_account(NULL, "twin"), "q"), SECOND / 2);
	grunning_account_release(new_account(NULL, "ended"));
	metrics = new_metrics(0, 0);
	scratch_enter();
}

static void tear_down(void)
{
	if (server > 0) {
		kill(server, SIGKILL);
		waitpid(server, NULL, 0);
	}
	grunning_metrics_destroy(metrics);
	scratch_remove();
}

TestSuite(prometheus, .init = set_up, .fini = tear_down, .timeout = TIMEOUT);

static void exec_unpacked(char *const *argv)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	char path[4096];

	if (!cache && !home)
		return;
	snprintf(path, sizeof(path), "%s%s/grunning/prometheus/%s", cache ? cache : home,
		 cache ? "" : "/.cache", argv[0]);
	execv(path, argv);
}

/* Reads the file "input", writes "log", and dies with the test. Exits with 127 if it is absent. */
static pid_t start(char *const *argv)
{
	write_text("log", "");

	pid_t child = fork();

	if (!child) {
		int log = open("log", O_WRONLY | O_CLOEXEC);

		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(open("input", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(log, STDOUT_FILENO);
		dup2(log, STDERR_FILENO);
		execvp(argv[0], argv);
		exec_unpacked(argv);
		_exit(127);
	}
	cr_assert(child > 0);
	return child;
}

static const char *read_log(void)
{
	return read_to_end(open("log", O_RDONLY | O_CLOEXEC));
}

static int run(char *const *argv, const char *input)
{
	int status;

	write_text("input", input);
	waitpid(start(argv), &status, 0);
	if (WEXITSTATUS(status) == 127)
		cr_skip_test("%s is missing; run tests/libgrunning/metrics/get-prometheus",
			     argv[0]);
	return status;
}

Test(prometheus, promtool_finds_no_fault)
{
	char *argv[] = { "promtool", "check", "metrics", NULL };

	cr_assert(run(argv, scrape(metrics)) == 0, "%s", read_log());
	cr_assert_str_empty(read_log());
	cr_assert(run(argv, "a{b=\"\xff\"} 1\n") != 0, "promtool passes anything");
}

/* It listens on a port of the kernel's choice, and logs which. */
static int start_server(int target)
{
	static const char listening[] = "\"Listening on\" address=127.0.0.1:";
	char config[256];
	const char *found;

	snprintf(config, sizeof(config),
		 "global: {scrape_interval: 1s}\n"
		 "scrape_configs: [{job_name: test, static_configs: [{targets: "
		 "['127.0.0.1:%d']}]}]\n",
		 target);
	write_text("input", config);
	server = start((char *[]){ "prometheus", "--config.file=input", "--storage.tsdb.path=data",
				   "--web.listen-address=127.0.0.1:0", NULL });
	while (!(found = strstr(read_log(), listening)) || !strchr(found, '\n')) {
		if (waitpid(server, NULL, WNOHANG)) {
			server = 0;
			cr_assert_fail("prometheus ended: %s", read_log());
		}
		usleep(50000);
	}
	return (int)strtol(found + strlen(listening), NULL, 10);
}

static const char *query(int port, const char *expression)
{
	char request[512];

	snprintf(request, sizeof(request), "GET /api/v1/query?query=%s HTTP/1.0\r\n\r\n",
		 expression);
	return exchange_with(port, request);
}

static void assert_answer(int port, const char *expression, const char *part)
{
	const char *answer = query(port, expression);

	cr_assert(strstr(answer, part), "%s has no %s: %s", expression, part, answer);
}

Test(prometheus, a_real_server_scrapes_the_endpoint_and_answers_queries)
{
	assert_equal(run((char *[]){ "prometheus", "--version", NULL }, ""), 0);

	int target = grunning_metrics_serve(metrics, NULL, 0);

	cr_assert(target > 0);

	int port = start_server(target);

	while (!strstr(query(port, "up"), ",\"1\"]"))
		usleep(100000);
	assert_answer(port, "grunning_account_cpu_seconds_total==2",
		      "\"account\":\"a\\\"b\\\\c\\nd\"");
	assert_answer(port, "grunning_account_cpu_seconds_total==1",
		      "\"account\":\"\\\\xff\xc3\xa9\\\\x0d\"");
	assert_answer(port, "grunning_account_cpu_seconds_total==1.5", "\"account\":\"twin/q\"");
	assert_answer(port, "sum(grunning_worker_seconds_total)", ",\"4.5\"]");
	assert_answer(port, "histogram_quantile(1,grunning_slice_seconds_bucket)",
		      ",\"2.147483647\"]");
	assert_answer(port, "grunning_scheduling_latency_seconds_count", ",\"4\"]");
	assert_answer(port, "count(grunning_guard_events_total)", ",\"4\"]");
}

static void serve_request(grunning_account *tenant, const char *kind)
{
	grunning_account *request = new_account(tenant, kind);

	spend(request, MILLISECOND);
	grunning_account_release(request);
}

Test(prometheus, every_query_of_the_dashboard_returns_data)
{
	grunning_account *shop = new_account(NULL, "shop"), *bank = new_account(NULL, "bank");
	grunning_task *sleeper = running_task(shop);
	char port[16];
	int status;

	assert_equal(run((char *[]){ "prometheus", "--version", NULL }, ""), 0);
	grunning_switch(NULL, GRUNNING_WAIT_OTHER);
	snprintf(port, sizeof(port), "%d", start_server(grunning_metrics_serve(metrics, NULL, 0)));
	unlink("log"); /* The server keeps its own. */

	pid_t checker = start(
		(char *[]){ "python3", TOP_SRCDIR "/tests/libgrunning/metrics/dashboard.py",
			    TOP_SRCDIR "/tools/grafana/grunning-dashboard.json", port, NULL });

	while (!waitpid(checker, &status, WNOHANG)) {
		serve_request(shop, "search");
		serve_request(bank, "report");
		usleep(20000);
	}
	cr_assert(status == 0, "%s", read_log());
	grunning_task_destroy(sleeper);
}
