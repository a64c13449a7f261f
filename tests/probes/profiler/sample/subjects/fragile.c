/* A program that has little stack, forbids system calls, or cannot afford to wait. */
#include "tests/probes/profiler/sample/subjects/subject.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define GUARD 65536

static NOINLINE void hot(void)
{
	burn(length);
	STAY_DISTINCT();
}

static stack_t guarded_stack(size_t size)
{
	char *area = mmap(NULL, GUARD + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(area != MAP_FAILED && !mprotect(area + GUARD, size, PROT_READ | PROT_WRITE));
	return (stack_t){ .ss_sp = area + GUARD, .ss_size = size };
}

static void on_signal(UNUSED int number)
{
	char frame[2048];

	hot();
	__asm__ volatile("" : : "r"(frame) : "memory");
}

/* It sees the stacks that it has set, and no other. */
static void *use_signal_stack(UNUSED void *arg)
{
	stack_t stack = guarded_stack(strtoul(arguments[0], NULL, 10)), seen;

	MUST(!sigaltstack(&stack, &seen) && seen.ss_flags == SS_DISABLE);
	MUST(!sigaltstack(NULL, &seen) && seen.ss_sp == stack.ss_sp &&
	     seen.ss_size == stack.ss_size && !seen.ss_flags);
	if (stack.ss_size >= 8192)
		raise(SIGUSR1);
	else
		hot();
	return NULL;
}

static void signal_stacks(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
	pthread_t thread;

	MUST(!sigaction(SIGUSR1, &action, NULL));
	use_signal_stack(NULL);
	MUST(!pthread_create(&thread, NULL, use_signal_stack, NULL) && !pthread_join(thread, NULL));
}

static void tiny_coroutine(void)
{
	ucontext_t outer, inner;

	burn(0); /* Binding a symbol takes more stack than there will be. */
	MUST(!getcontext(&inner));
	inner.uc_stack = guarded_stack(768);
	inner.uc_link = &outer;
	makecontext(&inner, hot, 0);
	MUST(!swapcontext(&outer, &inner));
}

static void forbid(long number)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(rules), rules };

	MUST(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	MUST(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program));
}

static void run_the_rest(void)
{
	if (*arguments)
		MUST(!execvp(*arguments, arguments));
}

static void sandbox(void)
{
	forbid(SYS_process_vm_readv);
	forbid(SYS_socket);
	forbid(SYS_memfd_create);
	forbid(SYS_timer_create);
	hot();
	run_the_rest();
}

/* As systemd's filters for a service do. */
static void forbid_tracing(void)
{
	forbid(SYS_bpf);
	forbid(SYS_perf_event_open);
	forbid(SYS_process_vm_readv);
	run_the_rest();
}

/* Unlike libc's calls, this really blocks the sampler's signal. */
static void block_signals(void)
{
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){ UINT64_MAX }, NULL, 8);
	hot();
}

static void *work_briefly(UNUSED void *arg)
{
	spin(100000);
	return NULL;
}

static void await(int pid)
{
	int status;

	MUST(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
}

static void make_call(unsigned kind)
{
	pthread_t thread;
	void *library;
	int pid = -1;

	switch (kind % 4) {
	case 0:
		if (!(pid = fork()))
			_exit(0);
		await(pid);
		break;
	case 1:
		MUST(!posix_spawnp(&pid, "true", NULL, NULL, (char *[]){ "true", NULL }, environ));
		await(pid);
		break;
	case 2:
		MUST((library = dlopen("libm.so.6", RTLD_NOW)) && !dlclose(library));
		break;
	default:
		MUST(!pthread_create(&thread, NULL, work_briefly, NULL) &&
		     !pthread_join(thread, NULL));
	}
}

/* Makes each call that the preload takes part in, until the file "stop" appears. */
static void calls(void)
{
	int64_t longest = 0, end = read_clock(CLOCK_MONOTONIC) + length;
	unsigned made = 0;

	puts("running");
	fflush(stdout);
	while (access("stop", F_OK) && read_clock(CLOCK_MONOTONIC) < end) {
		int64_t before = read_clock(CLOCK_MONOTONIC);

		make_call(made++);
		longest = max64(longest, read_clock(CLOCK_MONOTONIC) - before);
		burn(2 * MILLISECOND);
	}
	printf("done %u %lld\n", made, (long long)(longest / MILLISECOND));
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "signal-stacks", signal_stacks },
		{ "coroutine", tiny_coroutine },
		{ "sandbox", sandbox },
		{ "forbid-tracing", forbid_tracing },
		{ "block", block_signals },
		{ "calls", calls },
		{ 0 },
	};

	choose(scenes, argc, argv)->play();
	return 0;
}
