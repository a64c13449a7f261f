/* The program's own handlers, for the signals that the runtime takes. */
#include "tests/runtime/harness.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>

static sigjmp_buf back;
static volatile sig_atomic_t calls;
static sigset_t mask_in_handler;
static int *volatile nowhere;

static void handle(int signal, void (*handler)(int), int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	sigaddset(&action.sa_mask, SIGUSR1);
	equal(sigaction(signal, &action, NULL), 0);
}

static void fault_three_times(UNUSED void *unused)
{
	for (volatile int i = 0; i < 3; i++)
		if (!sigsetjmp(back, 0))
			*nowhere = 1;
}

static void raise_again(int signal)
{
	if (++calls > 1)
		_exit(3);
	raise(signal);
}

static void crash_with_report(void)
{
	handle(SIGSEGV, raise_again, SA_RESETHAND);
	grt_run(fault_three_times, NULL, NULL);
}

TEST(handlers, with_resethand_one_runs_once_and_the_process_dies)
{
	char output[4096];

	need_bare_machine("the tool reports the fault itself");
	equal(WTERMSIG(run_child(crash_with_report, output, sizeof(output))), SIGSEGV);
}

static void jump_back(UNUSED int signal)
{
	calls++;
	siglongjmp(back, 1);
}

TEST(handlers, with_nodefer_one_can_jump_out_and_catch_the_next_fault)
{
	need_bare_machine("the tool reports the fault itself");
	handle(SIGSEGV, jump_back, SA_NODEFER);
	equal(grt_run(fault_three_times, NULL, NULL), 0);
	equal(calls, 3);
}

static void note_mask(UNUSED int signal)
{
	calls++;
	pthread_sigmask(SIG_SETMASK, NULL, &mask_in_handler);
}

static void raise_both(UNUSED void *unused)
{
	for (const int *signal = (const int[]){ SIGSEGV, SIGURG, 0 }; *signal; signal++) {
		raise(*signal);
		check(sigismember(&mask_in_handler, *signal));
		check(sigismember(&mask_in_handler, SIGUSR1));
		check(!sigismember(&mask_in_handler, SIGUSR2));
	}
	raise(SIGURG);
}

TEST(handlers, each_runs_with_its_own_mask_and_a_reset_outlasts_the_runtime)
{
	need_bare_machine("the tool delivers signals in its own way");
	handle(SIGSEGV, note_mask, 0);
	handle(SIGURG, note_mask, SA_RESETHAND);
	equal(grt_run(raise_both, NULL, NULL), 0);
	equal(calls, 2);
	check(signal(SIGURG, SIG_DFL) == SIG_DFL);
	check(signal(SIGSEGV, SIG_DFL) == note_mask);
}
