/*
 * Keeps the sampler's signal working in a program that knows nothing of it. Shells and daemons
 * reset or catch every signal, and would die of the next sample; servers block them all in their
 * workers, and would never be sampled. The program's own action still gets the signals that are not
 * ours. A program may also set a signal stack that is too small for us, or forbid our system calls.
 */
#include "probes/profiler/agent/interpose.h"

#include "base/atomic.h"
#include "base/syscall.h"
#include "probes/profiler/agent/session.h"
#include "probes/profiler/agent/signal_stack.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <unistd.h>

int preload_recorded_pid;
void (*preload_before_seccomp)(void);

static struct originals originals;

bool preload_is_recording(void)
{
	return preload_recorded_pid && preload_recorded_pid == getpid();
}

const struct originals *preload_find_originals(void)
{
	if (!load_acquire(originals.sigaction)) {
		originals.dlclose = dlsym(RTLD_NEXT, "dlclose");
		originals.pthread_create = dlsym(RTLD_NEXT, "pthread_create");
		originals.pthread_sigmask = dlsym(RTLD_NEXT, "pthread_sigmask");
		originals.prctl = dlsym(RTLD_NEXT, "prctl");
		originals.syscall = dlsym(RTLD_NEXT, "syscall");
		originals.signal = dlsym(RTLD_NEXT, "signal");
		originals.sigprocmask = dlsym(RTLD_NEXT, "sigprocmask");
		store_release(originals.sigaction, dlsym(RTLD_NEXT, "sigaction"));
	}
	return &originals;
}

static const int sampling_signals[] = { SIGPROF, SIGTRAP };

void preload_unblock_signals(void)
{
	sigset_t ours;

	sigemptyset(&ours);
	for (size_t i = 0; i < ARRAY_SIZE(sampling_signals); i++)
		if (session_takeover(sampling_signals[i])->active)
			sigaddset(&ours, sampling_signals[i]);
	ORIGINAL(pthread_sigmask)(SIG_UNBLOCK, &ours, NULL);
}

static struct sigaction *displaced_action(int sig)
{
	struct signal_takeover *takeover = session_takeover(sig);

	/* The action of a vfork() child is its own. Ours stays in place when the recording ends. */
	return takeover && takeover->active && (!preload_recorded_pid || preload_is_recording())
		       ? &takeover->displaced
		       : NULL;
}

EXPORT int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
	struct sigaction *displaced = displaced_action(sig);

	if (!displaced)
		return ORIGINAL(sigaction)(sig, act, oact);

	struct sigaction old = *displaced;

	if (act)
		*displaced = *act;
	if (oact)
		*oact = old;
	return 0;
}

EXPORT sighandler_t signal(int sig, sighandler_t handler)
{
	struct sigaction *displaced = displaced_action(sig);

	if (!displaced)
		return ORIGINAL(signal)(sig, handler);

	sighandler_t old = displaced->sa_handler;

	*displaced = (struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART };
	return old;
}

/* signal(), in a program that was compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int sig, sighandler_t handler)
{
	struct sigaction old,
		action = { .sa_handler = handler, .sa_flags = SA_RESETHAND | SA_NODEFER };

	return sigaction(sig, &action, &old) ? SIG_ERR : old.sa_handler;
}

static const sigset_t *without_ours(int how, const sigset_t *set, sigset_t *copy)
{
	if (!set || how == SIG_UNBLOCK || !preload_recorded_pid)
		return set;
	*copy = *set;
	for (size_t i = 0; i < ARRAY_SIZE(sampling_signals); i++)
		if (session_takeover(sampling_signals[i])->active)
			sigdelset(copy, sampling_signals[i]);
	return copy;
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
	sigset_t copy;

	return ORIGINAL(sigprocmask)(how, without_ours(how, set, &copy), oset);
}

EXPORT int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
	sigset_t copy;

	return ORIGINAL(pthread_sigmask)(how, without_ours(how, newmask, &copy), oldmask);
}

static long with_errno(long result)
{
	if (result >= 0 || result < -4095)
		return result;
	errno = (int)-result;
	return -1;
}

EXPORT int sigaltstack(const stack_t *ss, stack_t *oss)
{
	if (preload_recorded_pid && !preload_is_recording())
		return (int)with_errno(raw_syscall3(SYS_sigaltstack, (long)ss, (long)oss, 0));
	return (int)with_errno(signal_stack_change(ss, oss));
}

static void leave_before_seccomp(void)
{
	if (preload_before_seccomp && preload_is_recording())
		preload_before_seccomp();
}

/* An allocator may call these two from within dlsym(), so they do not look for the originals. */
EXPORT int prctl(int option, ...)
{
	va_list list;

	va_start(list, option);

	long a = va_arg(list, long), b = va_arg(list, long);
	long c = va_arg(list, long), d = va_arg(list, long);

	va_end(list);
	if (option == PR_SET_SECCOMP && (a == SECCOMP_MODE_STRICT || b))
		leave_before_seccomp();
	if (load_acquire(originals.sigaction))
		return originals.prctl(option, a, b, c, d);
	return (int)with_errno(raw_syscall(SYS_prctl, option, a, b, c, d, 0));
}

EXPORT long syscall(long sysno, ...)
{
	va_list list;

	va_start(list, sysno);

	long a = va_arg(list, long), b = va_arg(list, long), c = va_arg(list, long);
	long d = va_arg(list, long), e = va_arg(list, long), f = va_arg(list, long);

	va_end(list);
	/* libseccomp probes the kernel with calls that must fail, and install nothing. */
	if ((sysno == SYS_seccomp && (int)a == SECCOMP_SET_MODE_STRICT && !(int)b) ||
	    (sysno == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER && c) ||
	    (sysno == SYS_prctl && (int)a == PR_SET_SECCOMP))
		leave_before_seccomp();
	if (load_acquire(originals.sigaction))
		return originals.syscall(sysno, a, b, c, d, e, f);
	return with_errno(raw_syscall(sysno, a, b, c, d, e, f));
}
