/* Children that enter a sandbox which kills on perf_event_open(), and then want a perf page. */
#include "stress/harness/scenario.h"

#include <grunning/embed.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Enough of them, and far enough apart, that a plain pthread would take a page. */
#define SLOW_READS 1100

static bool install_filter(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ ARRAY_SIZE(rules), rules });
}

static void work_in_sandbox(struct actor *self)
{
	if (!install_filter()) {
		rule_out(BIT(FILTERS), "no seccomp filter can be installed here");
		return;
	}
	for (int left = pick(self, 2) ? SLOW_READS : 0; left; left--) {
		for (int64_t start = grt_now(); grt_now() - start < 25 * MICROSECOND;)
			continue;
		check_own_clocks(self);
	}
	must(self, grunning_worker_attach());
	work(self, 256);
	count_event(self, FILTERS, 1);
}

static void run_parent(struct actor *self)
{
	while (keep_running()) {
		work(self, 16);
		run_in_child(self, work_in_sandbox);
	}
}

static void set_up_seccomp(UNUSED struct actor *coordinator)
{
	add_actors(1, "parent", run_parent, PLAIN);
}

const struct scenario seccomp_scenario = {
	.name = "seccomp",
	.about = "the clocks under a filter that kills on perf_event_open()",
	.paths = BIT(FILTERS),
	.set_up = set_up_seccomp,
};
