/* The agent's life, and its signal handler. */
#include "probes/profiler/agent/agent.h"

#include "base/atomic.h"
#include "base/time.h"
#include "probes/profiler/agent/capture.h"
#include "probes/profiler/agent/hooks.h"
#include "probes/profiler/agent/session.h"
#include "probes/profiler/agent/timers.h"

#include <errno.h>
#include <string.h>

#ifndef TRAP_PERF
#define TRAP_PERF 6
#endif

/* The perf sampler gives way once threads that it cannot see have used this many periods. */
#define SHORT_PERIODS 5

static uint64_t cookies[SESSIONS_MAX]; /* outlive the rings, for signals that arrive late */
static int64_t short_threads_cpu;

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

/* The session whose perf event sent this, or -1. si_perf_data follows si_addr, and has no name. */
static int trap_session(const siginfo_t *info)
{
	uint64_t data;

	memcpy(&data, (const char *)info + offsetof(siginfo_t, si_addr) + sizeof(void *), 8);
	for (int index = 0; info->si_code == TRAP_PERF && data && index < SESSIONS_MAX; index++)
		if (data == load(cookies[index]))
			return index;
	return -1;
}

/* False if the session does not sample in this mode. `weight` is used only with the timers. */
static bool take_sample(unsigned index, enum agent_mode mode, uint64_t weight, ucontext_t *context)
{
	const struct sample_ring *ring = session_enter(index);

	if (!ring)
		return false;

	bool is_wanted = load(ring->header->config.mode) == mode;

	if (mode == AGENT_TRAPS)
		weight = ring->header->config.period;
	if (is_wanted && weight) {
		hooks_install_late(ring, index);
		capture_interrupted(ring, context, weight);
	}
	session_leave();
	return is_wanted;
}

static void on_timer(const siginfo_t *info, ucontext_t *context)
{
	uint64_t weight = timers_weight(info);
	bool is_wanted = false;

	for (unsigned index = 0; index < SESSIONS_MAX; index++)
		is_wanted |= take_sample(index, AGENT_TIMERS, weight, context);
	if (!is_wanted)
		timers_disarm(info);
}

/* Runs with every signal blocked, so a runtime cannot park the thread with a slot reserved. */
static void on_signal(int signal, siginfo_t *info, void *context)
{
	int saved = errno, trapped = signal == SIGTRAP ? trap_session(info) : -1;

	if (trapped >= 0) {
		take_sample(trapped, AGENT_TRAPS, 0, context);
	} else if (signal == SIGPROF && timers_sent(info)) {
		on_timer(info, context);
	} else {
		pass_on(signal, info, context);
		return;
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

	if (takeover->active && takeover->is_interposed)
		return 0;
	takeover->active = false; /* so that the preload lets this call through */
	sigfillset(&ours.sa_mask);
	if (sigaction(signal, &ours, &old))
		return -errno;
	if (old.sa_sigaction != on_signal)
		takeover->displaced = old;
	takeover->active = true;
	return 0;
}

static void start_timers(struct ring_header *header)
{
	store(header->config.mode, AGENT_TIMERS);
	if (take_over(SIGPROF) || timers_start((int64_t)header->config.period))
		store(header->obstacle, OBSTACLE_NO_TIMER);
}

int agent_start(int ring_fd)
{
	const struct sample_ring *ring;
	int index = session_open(&ring, ring_fd);

	if (index < 0)
		return index;

	struct ring_header *header = ring->header;

	store(cookies[index], header->config.cookie);
	capture_avoids_vm_readv |= header->config.avoids_vm_readv;
	if (hooks_install(ring, index) || alloc_sink_start(ring, index, ring_fd))
		store(header->obstacle, OBSTACLE_BUSY);
	if (header->config.mode == AGENT_TRAPS && take_over(SIGTRAP))
		store(header->config.mode, AGENT_ACCOUNTS);
	if (header->config.mode == AGENT_TIMERS)
		start_timers(header);
	return index;
}

void agent_give_up_traps(struct ring_header *header, enum obstacle obstacle)
{
	if (!compare_exchange(header->config.mode, &(uint32_t){ AGENT_TRAPS }, AGENT_ACCOUNTS))
		return;
	store(header->obstacle, obstacle);
	if (header->config.is_time)
		start_timers(header);
}

/* A perf event starts a full period in each new thread, so it never fires in a short one. */
static void watch_for_short_threads(struct ring_header *header)
{
	int64_t period = (int64_t)header->config.period;

	if (load(header->config.mode) != AGENT_TRAPS || !header->config.is_time)
		return;

	int64_t used = read_clock(CLOCK_THREAD_CPUTIME_ID);
	int64_t unseen = used < 4 * period ? add_fetch(short_threads_cpu, used % period) : 0;

	if (unseen > SHORT_PERIODS * period && unseen > read_clock(CLOCK_PROCESS_CPUTIME_ID) / 10)
		agent_give_up_traps(header, OBSTACLE_SHORT_THREADS);
}

void agent_end_thread(void)
{
	for (unsigned index = 0; index < SESSIONS_MAX; index++) {
		const struct sample_ring *ring = session_enter(index);

		if (!ring)
			continue;
		watch_for_short_threads(ring->header);
		session_leave();
	}
	timers_remove_self();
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
	short_threads_cpu = 0;
	timers_forget();
	session_forget();
	agent_stop();
}
