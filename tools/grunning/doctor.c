/* `grunning doctor`: what works on this machine, for this user, found out by trying it. */
#include "tools/grunning/cli/table.h"

#include "base/file.h"
#include "probes/inspect/target.h"
#include "probes/profiler/sample/check.h"
#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"
#include "tools/grunning/commands.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

static const char help[] =
	"Usage: grunning doctor [--json]\n"
	"Check which clocks, stack guards, samplers and events work here for this user, and say "
	"how\n"
	"to get the others. The status is 1 only if programs could not start or be profiled.\n"
	"\n"
	"      --json  print JSON\n"
	"\n"
	"Examples:\n"
	"  grunning doctor\n"
	"  grunning doctor --json | jq -r '.checks[] | select(.status != \"ok\").advice'\n";

enum status {
	OK,
	LIMITED,
	MISSING,
	BROKEN
};

static const char *const status_names[] = { "ok", "limited", "missing", "broken" };

struct findings {
	json_t *list; /* NULL if they are printed */
	bool broken;
};

static void print_wrapped(const char *text, int indent)
{
	const size_t width = 80 - indent;

	while (*text) {
		size_t size = strnlen(text, width + 1);
		const char *space = size > width ? memrchr(text, ' ', size) : NULL;
		char line[80];

		size = space ? (size_t)(space - text) : size;
		snprintf(line, sizeof(line), "%.*s", (int)size, text);
		printf("%*s", indent, "");
		cli_print_text(stdout, line);
		putchar('\n');
		text += size + (space != NULL);
	}
}

/* `advice` may be NULL. */
static void add(struct findings *findings, const char *name, enum status status, const char *value,
		const char *advice)
{
	static const enum style styles[] = { STYLE_GOOD, STYLE_WARNING, STYLE_WARNING, STYLE_BAD };

	findings->broken |= status == BROKEN;
	if (findings->list) {
		json_push(findings->list, json_pack("{ss ss ss so}", "name", name, "status",
						    status_names[status], "value", value, "advice",
						    advice ? json_text(advice) : json_null()));
		return;
	}
	printf("%s%-8s%s %-15s %s\n", cli_style(stdout, styles[status]), status_names[status],
	       cli_style(stdout, STYLE_PLAIN), name, value);
	print_wrapped(advice ? advice : "", 9);
}

static void add_clock(struct findings *findings, const char *name, const char *value, bool is_best,
		      const char *variable, const char *advice)
{
	const char *setting = getenv(variable);
	char chosen[128];

	snprintf(chosen, sizeof(chosen), "%s chose this; unset it to get the best that works.",
		 variable);
	if (setting && !strcmp(setting, value))
		advice = chosen;
	add(findings, name, is_best ? OK : LIMITED, value, is_best ? NULL : advice);
}

static void check_clocks(struct findings *findings)
{
	struct grunning_stats stats = { .size = sizeof(stats) };

	if (grunning_stats_read(&stats)) {
		add(findings, "clock", BROKEN, "none",
		    "No program can start: GRUNNING_CLOCK must be tsc or monotonic, and "
		    "GRUNNING_CPU_CLOCK perf or threshold. Correct or unset them.");
		return;
	}
	add_clock(findings, "clock", stats.clock, !strcmp(stats.clock, "tsc"), "GRUNNING_CLOCK",
		  "The kernel does not use the CPU's counter, so each switch pays for a "
		  "clock_gettime(). If the counter is steady, boot with clocksource=tsc or set "
		  "GRUNNING_CLOCK=tsc.");
	add_clock(findings, "cpu-clock", stats.cpu_clock, !strcmp(stats.cpu_clock, "perf"),
		  "GRUNNING_CPU_CLOCK",
		  "perf_event_open() is refused, so a slice of over 20 us costs a system call. "
		  "Set kernel.perf_event_paranoid to 2 or less; in a container, add CAP_PERFMON, "
		  "which is not enough at the higher levels of Debian and Ubuntu.");
}

/* An emulator may accept the advice and do nothing, so the kernel must be seen to fault. */
static void check_guards(struct findings *findings)
{
	size_t size = getpagesize();
	void *page = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char maps[32] = "65530", advice[256];

	if (page == MAP_FAILED)
		cli_die("out of memory");

	bool works = !madvise(page, size, MADV_GUARD_INSTALL) &&
		     syscall(SYS_faccessat, AT_FDCWD, page, F_OK) && errno == EFAULT;

	munmap(page, size);
	read_small_file("/proc/sys/vm/max_map_count", maps, sizeof(maps));
	snprintf(advice, sizeof(advice),
		 "Each stack takes two mappings, which leaves room for about %ld green threads. "
		 "Raise vm.max_map_count, or use Linux 6.13.",
		 strtol(maps, NULL, 10) / 2);
	add(findings, "stack-guards", works ? OK : LIMITED, works ? "madvise" : "mprotect",
	    works ? NULL : advice);
}

static void check_attaching(struct findings *findings)
{
	const char *yama = target_permission_advice();
	struct target *self;
	struct problem why;

	if (target_open(&self, getpid(), &why)) {
		add(findings, "attach", MISSING, "no process", why.text);
		return;
	}
	target_close(self);
	if (yama)
		add(findings, "attach", LIMITED, "as Yama allows", yama);
	else
		add(findings, "attach", OK, geteuid() ? "this user's processes" : "any process",
		    NULL);
}

static void check_samplers(struct findings *findings)
{
	struct sampled_event event;
	struct problem why;
	const char *best = NULL;

	if (event_parse(&event, NULL, &why)) {
		add(findings, "sampler", BROKEN, "none", why.text);
		return;
	}
	for (int sampler = 0; sampler < SAMPLER_AUTO; sampler++) {
		bool works = !sampler_check(sampler, &event, &why);
		char name[32];

		snprintf(name, sizeof(name), "sampler-%s", sampler_names[sampler]);
		add(findings, name, works ? OK : MISSING, works ? "works" : "does not work",
		    works ? NULL : why.text);
		if (works && !best)
			best = sampler_names[sampler];
	}
	add(findings, "sampler-auto", best ? OK : BROKEN, best ? best : "none", NULL);
}

static void check_events(struct findings *findings)
{
	struct buffer present = { 0 }, absent = { 0 };
	struct problem why;
	struct sampled_event event;

	for (const char *const *name = common_events; *name; name++) {
		struct problem *first_cause = absent.size ? NULL : &why;
		bool works = !event_parse(&event, *name, first_cause) &&
			     !event_check(&event, first_cause);

		buffer_add_item(works ? &present : &absent, " ", *name);
	}
	if (present.size)
		add(findings, "events", OK, present.bytes, NULL);
	if (absent.size)
		add(findings, "other-events", MISSING, absent.bytes, why.text);
	buffer_free(&present);
	buffer_free(&absent);
}

int command_doctor(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, { 0 } };
	struct findings findings = { 0 };
	struct utsname system = { 0 };
	bool json = false;

	while (cli_option(argc, argv, "", options, help) != -1)
		json = true;
	if (optind < argc)
		cli_die_usage("unexpected argument '%s'", argv[optind]);
	uname(&system);
	if (json)
		findings.list = must(json_array());
	else
		printf("grunning %s on Linux %s, %s, as user %u\n\n", PACKAGE_VERSION,
		       system.release, system.machine, geteuid());
	check_clocks(&findings);
	check_guards(&findings);
	check_attaching(&findings);
	check_samplers(&findings);
	check_events(&findings);
	if (json)
		json_print(json_pack("{ss so so}", "version", PACKAGE_VERSION, "kernel",
				     json_text(system.release), "checks", findings.list));
	return findings.broken ? EXIT_FAILURE : EXIT_SUCCESS;
}
