/* The agent's life, and its signal handler. */
#include "probes/profiler/agent/agent.h"

#include "base/atomic.h"
#include "probes/profiler/agent/capture.h"
#include "probes/profiler/agent/hooks.h"
#include "probes/profiler/agent/session.h"
#include "probes/profiler/agent/timers.h"

#include <errno.h>
#include <string.h>

#ifndef TRAP_PERF
#define TRAP_PERF 6
#endif

static uint64_t cookie; /* outlives the ring, for signals that arrive late */

/* Does what would have happened without us. */
static void pass_on(int signal, siginfo_t *info, ucontext_t *context)
{
	struct signal_takeover *takeover = session_takeover(signal);
	struct sigaction action = takeover->displaced;

	if (action.sa_handler == SIG_DFL) {
		takeover->active = false;
		sigaction(signal, &action, NULL);
		raise(signal);
	} else if (action.sa_handler != SIG_IGN) {
		sigorset(&action.sa_mask, &action.sa_mask, &context->uc_sigmask);
		pthread_sigmask(SIG_SETMASK, &action.sa_mask, NULL);
		if (action.sa_flags & SA_SIGINFO)
			action.sa_sigaction(signal, info, context);
		else
			action.sa_handler(signal);
	}
}

/* si_perf_data follows si_addr; glibc has no name for it. */
static bool is_our_trap(const siginfo_t *info)
{
	uint64_t data;

	memcpy(&data, (const char *)info + offsetof(siginfo_t, si_addr) + sizeof(void *), 8);
	return info->si_code == TRAP_PERF && data == load(cookie);
}

/* Runs with every signal blocked, so a runtime cannot park the thread with a slot reserved. */
static void on_signal(int signal, siginfo_t *info, void *context)
{
	int saved = errno;

	if (signal == SIGTRAP ? !is_our_trap(info) : !timers_sent(info)) {
		pass_on(signal, info, context);
		return;
	}

	const struct sample_ring *ring = session_enter();

	if (ring) {
		uint64_t weight =
			signal == SIGTRAP ? ring->header->config.period : timers_weight(info);

		hooks_install_late(ring);
		capture_interrupted(ring, context, weight);
		session_leave();
	} else if (signal == SIGPROF) {
		timers_disarm(info);
	}
	errno = saved;
}

static int take_over(int signal)
{
	struct signal_takeover *takeover = session_takeover(signal);
	struct sigaction old, ours = {
		.sa_sigaction = on_signal,
		.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK,
	};

	takeover->active = false; /* so that the preload lets this call through */
	sigfillset(&ours.sa_mask);
	if (sigaction(signal, &ours, &old))
		return -errno;
	if (old.sa_sigaction != on_signal)
		takeover->displaced = old;
	takeover->active = true;
	return 0;
}

int agent_start(int ring_fd)
{
	const struct sample_ring *ring;
	int error = session_open(&ring, ring_fd);

	if (error)
		return error;

	const struct agent_config *config = &ring->header->config;

	store(cookie, config->cookie);
	error = hooks_install(ring);
	if (!error && config->mode == AGENT_TRAPS)
		error = take_over(SIGTRAP);
	if (!error && config->mode == AGENT_TIMERS && !(error = take_over(SIGPROF)))
		error = timers_start((int64_t)config->period);
	if (!error)
		error = alloc_sink_start(ring, ring_fd);
	if (error)
		agent_stop();
	return error;
}

void agent_stop(void)
{
	timers_stop();
	alloc_sink_stop();
	session_close();
	hooks_remove();
}

void agent_forget(void)
{
	timers_forget();
	session_forget();
	agent_stop();
}
