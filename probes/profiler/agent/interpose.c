/*
 * Keeps the sampler's signal working in a program that knows nothing of it. Shells and daemons
 * reset or catch every signal, and would die of the next sample; servers block them all in their
 * workers, and would never be sampled. The program's own action still gets the signals that are not
 * ours.
 */

#include "probes/profiler/agent/interpose.h"

#include "base/atomic.h"
#include "probes/profiler/agent/session.h"

#include <unistd.h>

int preload_recorded_pid;

bool preload_is_recording(void)
{
	return preload_recorded_pid && preload_recorded_pid == getpid();
}

const struct originals *preload_find_originals(void)
{
	static struct originals originals;

	if (!load_acquire(originals.sigaction)) {
		originals.dlclose = dlsym(RTLD_NEXT, "dlclose");
		originals.pthread_create = dlsym(RTLD_NEXT, "pthread_create");
		originals.pthread_sigmask = dlsym(RTLD_NEXT, "pthread_sigmask");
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

	return takeover && takeover->active && preload_is_recording() ? &takeover->displaced : NULL;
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
	if (!set || how == SIG_UNBLOCK)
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
