/* The agent's life, its signal handler, and its hooks into libgrunning. */
#include "probes/profiler/agent/agent.h"

#include "base/spinlock.h"
#include "libgrunning/ledger/debug.h"
#include "probes/profiler/agent/capture.h"
#include "probes/profiler/agent/report.h"
#include "probes/profiler/agent/timers.h"
#include "probes/profiler/agent/waits.h"

#include <string.h>

#ifndef TRAP_PERF
#define TRAP_PERF 6
#endif

static struct ring ring;
static bool is_running;
static unsigned users;			   /* threads between agent_enter() and agent_leave() */
static uint64_t cookie;			   /* outlives the ring, for signals that arrive late */
static const struct grunning_debug *books; /* once our hooks are in */

static struct takeover {
	bool active;
	struct sigaction displaced;
} traps, timers;

const struct ring *agent_enter(void)
{
	add_fetch(users, 1);
	if (load_ordered(is_running) && !load(ring.header->orders.stopped))
		return &ring;
	agent_leave();
	return NULL;
}

void agent_leave(void)
{
	add_fetch(users, -1);
}

/* Nobody is inside the account any more, so its cells hold all of it. */
static int64_t running_time(const grunning_account *account, const struct clock *clock)
{
	uint64_t ticks = 0;

	for (const struct cell *cell = account->cells; cell; cell = cell->next)
		ticks += load(cell->running);
	return (int64_t)((unsigned __int128)ticks * clock->ns_per_tick >> 32);
}

static void on_account_closed(const grunning_account *account, int64_t cpu_ns)
{
	const struct grunning_debug *debug = load(books);

	if (!debug || !agent_enter())
		return;

	size_t length = min64(account->path_length, SAMPLE_ACCOUNT_SIZE - 1);
	size_t size = sizeof(struct closed_account) + length + 1;
	struct closed_account *closed = ring_reserve(&ring, RECORD_ACCOUNT, size);

	if (closed) {
		*closed = (struct closed_account){ account->id, cpu_ns,
						   running_time(account, debug->clock) };
		memcpy(closed->path, account->path, length);
		closed->path[length] = '\0';
		ring_commit(&ring, closed, size);
	}
	agent_leave();
}

static int install_hooks(const struct grunning_debug *debug)
{
	if (!debug || debug->version != LAYOUT_VERSION || exchange(books, debug))
		return 0;
	if (compare_exchange(*debug->account_hook, &(account_hook *){ NULL }, on_account_closed))
		store(ring.header->reports_accounts, true);
	if (!ring.header->orders.wait_interval)
		return 0;
	waits_start((int64_t)ring.header->orders.wait_interval);
	if (!compare_exchange(*debug->hook, &(transition_hook *){ NULL }, waits_hook))
		return -EBUSY;
	add_fetch(*debug->hooks_set, 1);
	return 0;
}

static void remove_hooks(void)
{
	const struct grunning_debug *debug = exchange(books, NULL);

	if (!debug)
		return;
	compare_exchange(*debug->account_hook, &(account_hook *){ on_account_closed }, NULL);
	if (compare_exchange(*debug->hook, &(transition_hook *){ waits_hook }, NULL))
		add_fetch(*debug->hooks_set, -1);
}

/* NULL until libgrunning's constructor has run: the library may be in mid-dlopen(). */
const struct worker *agent_worker(void)
{
	const struct grunning_debug *debug = (const void *)load(ring.header->orders.debug);

	if (!debug || debug->version != LAYOUT_VERSION || !debug->worker_tls_offset)
		return NULL;
	if (!load(books))
		install_hooks(debug);
	return *(struct worker **)((char *)__builtin_thread_pointer() + debug->worker_tls_offset);
}

struct sigaction *agent_displaced_action(int signal)
{
	struct takeover *takeover = signal == SIGTRAP ? &traps : signal == SIGPROF ? &timers : NULL;

	return takeover && takeover->active ? &takeover->displaced : NULL;
}

/* Does what would have happened without us. */
static void pass_on(int signal, siginfo_t *info, ucontext_t *context)
{
	struct takeover *takeover = signal == SIGTRAP ? &traps : &timers;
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
	if (agent_enter()) {
		uint64_t weight =
			signal == SIGTRAP ? ring.header->orders.period : timers_weight(info);

		capture_interrupted(&ring, context, agent_worker(), weight);
		agent_leave();
	} else if (signal == SIGPROF) {
		timers_disarm(info);
	}
	errno = saved;
}

static int take_over(int signal, struct takeover *takeover)
{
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
	if (ring.header)
		return -EBUSY;

	int error = ring_map(&ring, ring_fd);

	if (error)
		return error;

	const struct agent_orders *orders = &ring.header->orders;

	if (orders->populate)
		ring_populate(&ring);
	store(cookie, orders->cookie);
	store_ordered(is_running, true);
	error = install_hooks((const void *)orders->debug);
	if (!error && orders->job == JOB_TRAPS)
		error = take_over(SIGTRAP, &traps);
	if (!error && orders->job == JOB_TIMERS && !(error = take_over(SIGPROF, &timers)))
		error = timers_start((int64_t)orders->period);
	if (!error)
		error = report_start(&ring, ring_fd);
	if (error)
		agent_stop();
	return error;
}

void agent_stop(void)
{
	timers_stop();
	report_stop();
	store_ordered(is_running, false);
	for (unsigned attempt = 0; load_ordered(users); attempt++)
		back_off(attempt);
	remove_hooks();
	ring_unmap(&ring);
}

void agent_forget(void)
{
	timers_forget();
	users = 0;
	agent_stop();
}
