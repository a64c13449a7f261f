/* /proc/PID/task/TID/syscall, and a ptrace stop that sends no signal. */
#include "probes/inspect/kernel.h"

#include "base/compiler.h"
#include "base/file.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

/* Others may not be: signal(7) lists epoll_wait, and reads from a socket that has a timeout. */
static const long restarted_calls[] = {
	SYS_futex,    SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_ppoll,
	SYS_pselect6, SYS_wait4,     SYS_waitid,	  SYS_rt_sigsuspend,
#ifdef __x86_64__
	SYS_poll,     SYS_select,    SYS_pause,
#endif
};

/* The file holds "running", or the call's number and arguments, the SP and the PC. */
bool thread_is_blocked(pid_t pid, pid_t tid, struct blocked_thread *out)
{
	uint64_t sp = 0, pc = 0;
	char path[64], *at;

	*out = (struct blocked_thread){ 0 };
	snprintf(path, sizeof(path), "/proc/%d/task/%d/syscall", pid, tid);
	if (!read_small_file(path, out->text, sizeof(out->text)))
		return false;

	long call = strtol(out->text, &at, 10);

	while (at[0] == ' ' && at[1] == '0') {
		sp = pc;
		pc = strtoull(at, &at, 16);
	}
	for (size_t i = 0; i < ARRAY_SIZE(restarted_calls); i++)
		out->survives_stop |= call == restarted_calls[i];
	register_set(&out->registers, REGISTER_SP, sp);
	register_set(&out->registers, REGISTER_PC, pc);
	return sp && pc;
}

static void convert(const struct user_regs_struct *r, struct registers *out)
{
#ifdef __x86_64__
	const __u64 values[REGISTER_COUNT] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
					       r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
					       r->r12, r->r13, r->r14, r->r15, r->rip };

	memcpy(out->value, values, sizeof(values));
#else
	memcpy(out->value, r->regs, sizeof(r->regs));
	out->value[REGISTER_SP] = r->sp;
	out->value[REGISTER_PC] = r->pc;
#endif
	out->known = ALL_REGISTERS;
}

int thread_stop(pid_t tid, struct stopped_thread *out)
{
	struct user_regs_struct registers;
	struct iovec into = { &registers, sizeof(registers) };
	int status = 0;

	*out = (struct stopped_thread){ .tid = tid };
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL))
		return errno == ESRCH ? -ESRCH : -EPERM;
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	while (waitpid(tid, &status, __WALL) < 0 && errno == EINTR)
		continue;
	if (!WIFSTOPPED(status))
		return -ESRCH;
	if (status >> 16 != PTRACE_EVENT_STOP)
		out->signal = WSTOPSIG(status);
	if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &into)) {
		thread_release(out);
		return -ESRCH;
	}
	convert(&registers, &out->registers);
	return 0;
}

void thread_release(const struct stopped_thread *stop)
{
	ptrace(PTRACE_DETACH, stop->tid, NULL, (void *)(intptr_t)stop->signal);
}
