/*
 * The signal handlers. They run on a stack of the worker's own, never switch green threads, and
 * keep errno. The kernel keeps every register, and the thread keeps its kernel thread and TLS.
 */
#include "runtime/preempt/preempt.h"

#include "base/escape.h"
#include "libgrunning/seam.h"
#include "runtime/core/handoff.h"
#include "runtime/core/queue.h"
#include "runtime/core/wake.h"

#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#define SIGNAL_STACK_SIZE ((size_t)128 << 10)

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static struct sigaction previous_stop, previous_segv;

/* CONFIG_POSIX_CPU_TIMERS_TASK_WORK is no choice: it is on wherever the architecture has it. */
bool rt_kernel_can_preempt(void)
{
#ifdef __x86_64__
	const char *first = "5.10";
#else
	const char *first = "5.16";
#endif
	struct utsname system;

	return !uname(&system) && strverscmp(system.release, first) >= 0;
}

/* The timer fires once. One that outlives its reason finds nothing to do, so none is disarmed. */
void rt_preempt_arm(struct rt_worker *worker)
{
	static const struct itimerspec soon = { .it_value.tv_nsec = 20 * MICROSECOND };

	if (rt_state.can_preempt && !(rt_state.opts.flags & GRT_COOPERATIVE))
		timer_settime(worker->cpu_timer, 0, &soon, NULL);
}

/* By its id: the worker may have retired since the caller looked, and its pthread_t with it. */
void rt_signal_send(struct rt_worker *worker)
{
	siginfo_t info = { .si_signo = rt_state.opts.signal, .si_code = SI_QUEUE };

	info.si_value.sival_ptr = &rt_state;
	syscall(SYS_rt_tgsigqueueinfo, getpid(), worker->tid, info.si_signo, &info);
}

/* Whether the worker must stop running its thread. One that lent its processor will get it back. */
static bool must_preempt(const struct rt_worker *worker, struct processor *proc)
{
	if (proc->worker != worker)
		return proc->lent_by != worker;
	return load(worker->evicted) ||
	       (proc->turn_over && load(worker->preempt) && rt_queue_has_work(proc));
}

static void preempt_if_due(struct rt_worker *worker)
{
	struct processor *proc = worker->proc;
	grt_thread *self = worker->thread;

	processor_lock(proc);
	if (!must_preempt(worker, proc)) {
		bool lent = proc->lent_by == worker && proc->turn_over;

		processor_unlock(proc);
		if (lent)
			rt_preempt_arm(worker);
		return;
	}
	if (injected(FAULT_MISSED_PREEMPT))
		gr_seam_restart_slice(task_of(self));
	store(worker->preempt_order, add_fetch(rt_state.counts.parks, 1));
	store_release(worker->preempted, self);
	rt_queue_push_self(proc, self, GRUNNING_PUSH_YIELDED);
	if (load(rt_state.preempts_lock_holders)) /* We may be one, and it should see that soon. */
		rt_monitor_wake();
	rt_sleep_bound(worker, proc, GRUNNING_PREEMPTED);
}

static void interrupt(struct rt_worker *worker, bool by_timer)
{
	if (!load(worker->thread)) /* Set by another worker, if this one sleeps bound. */
		return;
	if (load(worker->in_runtime) || !grunning_interruptible()) {
		if (by_timer) /* A scanner tries again by itself. */
			rt_preempt_arm(worker);
		return;
	}
	runtime_enter();
	if ((by_timer || load(worker->evicted)) && !worker->thread->announced)
		preempt_if_due(worker);
	else if (by_timer && load(worker->proc->worker) != worker)
		rt_preempt_arm(worker);
	rt_stop_if_scanned(worker);
	runtime_leave();
}

/* Calls the handler that was there before ours, as the kernel would. False if there was none. */
static bool pass_on(struct sigaction *previous, int signal, siginfo_t *info, void *context)
{
	struct sigaction action = { .sa_handler = load(previous->sa_handler) };
	sigset_t mask = ((const ucontext_t *)context)->uc_sigmask, ours;

	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
		return false;
	if ((previous->sa_flags & SA_RESETHAND) &&
	    exchange(previous->sa_handler, SIG_DFL) == SIG_DFL)
		return false;
	sigorset(&mask, &mask, &previous->sa_mask);
	if (!(previous->sa_flags & SA_NODEFER))
		sigaddset(&mask, signal);
	pthread_sigmask(SIG_SETMASK, &mask, &ours);
	if (previous->sa_flags & SA_SIGINFO)
		action.sa_sigaction(signal, info, context);
	else
		action.sa_handler(signal);
	pthread_sigmask(SIG_SETMASK, &ours, NULL);
	return true;
}

static void on_stop_signal(int signal, siginfo_t *info, void *context)
{
	struct rt_worker *worker = this_worker();
	int saved = errno;

	if ((info->si_code != SI_TIMER && info->si_code != SI_QUEUE) ||
	    info->si_value.sival_ptr != &rt_state)
		pass_on(&previous_stop, signal, info, context);
	else if (worker)
		interrupt(worker, info->si_code == SI_TIMER);
	errno = saved;
}

static bool in_guard(const struct stack *stack, const char *address)
{
	return (uintptr_t)stack->low - (uintptr_t)address - 1 < GUARD_SIZE;
}

static void die_if_overflowed(const grt_thread *thread, const char *address, const char *sp)
{
	char message[2400];

	if (!thread || !thread->stack ||
	    !(in_guard(thread->stack, address) || in_guard(thread->stack, sp)))
		return;
	snprintf(message, sizeof(message),
		 "stack overflow in thread \"%s\" of account \"%s\": its stack_size is %zu KiB",
		 ESCAPED(grunning_task_name(task_of(thread))),
		 ESCAPED(grunning_account_path(grunning_task_account(task_of(thread)))),
		 stack_size(thread->stack->size_class) >> 10);
	misuse(message);
}

static void on_segv(int signal, siginfo_t *info, void *context)
{
	bool fault = info->si_code > 0;

	if (fault)
		die_if_overflowed(this_thread(), info->si_addr, interrupted_sp(context));
	if (pass_on(&previous_segv, signal, info, context) ||
	    (!fault && load(previous_segv.sa_handler) == SIG_IGN))
		return;
	/* A fault happens again on return, and the core dump then shows it as it was. */
	sigaction(SIGSEGV, &previous_segv, NULL);
	if (!fault)
		raise(signal);
}

int rt_signals_install(void)
{
	struct sigaction action = { .sa_sigaction = on_stop_signal,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART };

	/* The program's handlers must not run where a green thread stands still. */
	sigfillset(&action.sa_mask);
	if (sigaction(rt_state.opts.signal, &action, &previous_stop))
		return -errno;
	action.sa_sigaction = on_segv;
	sigemptyset(&action.sa_mask);
	sigaction(SIGSEGV, NULL, &previous_segv);
	if (previous_segv.sa_handler != SIG_IGN && !(previous_segv.sa_flags & SA_RESTART))
		action.sa_flags &= ~SA_RESTART;
	sigaction(SIGSEGV, &action, NULL);
	return 0;
}

/* A handler that the program has installed in the meantime stays. */
static void restore(int signal, void (*ours)(int, siginfo_t *, void *),
		    const struct sigaction *previous)
{
	struct sigaction current;

	if (!sigaction(signal, NULL, &current) && current.sa_sigaction == ours)
		sigaction(signal, previous, NULL);
}

void rt_signals_restore(void)
{
	restore(rt_state.opts.signal, on_stop_signal, &previous_stop);
	restore(SIGSEGV, on_segv, &previous_segv);
}

/* A sanitizer may have given the thread a signal stack already, and will want to free it. */
static int use_signal_stack(struct rt_worker *worker)
{
	stack_t current;

	worker->signal_stack = NULL;
	if (!sigaltstack(NULL, &current) && !(current.ss_flags & SS_DISABLE))
		return 0;
	worker->signal_stack = rt_stack_from_pool(stack_class(SIGNAL_STACK_SIZE), NULL);
	if (!worker->signal_stack)
		return -ENOMEM;
	sigaltstack(&(stack_t){ .ss_sp = worker->signal_stack->low, .ss_size = SIGNAL_STACK_SIZE },
		    NULL);
	return 0;
}

static void drop_signal_stack(struct rt_worker *worker)
{
	if (worker->signal_stack) {
		sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
		rt_stack_to_pool(worker->signal_stack);
	}
}

int rt_signals_attach(struct rt_worker *worker)
{
	struct sigevent event = {
		.sigev_notify = SIGEV_THREAD_ID,
		.sigev_signo = rt_state.opts.signal,
		.sigev_value.sival_ptr = &rt_state,
	};
	sigset_t ours;
	int error = use_signal_stack(worker);

	if (error)
		return error;
	event.sigev_notify_thread_id = worker->tid;
	if (rt_state.can_preempt &&
	    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &worker->cpu_timer)) {
		error = -errno;
		drop_signal_stack(worker);
		return error;
	}
	sigemptyset(&ours);
	sigaddset(&ours, rt_state.opts.signal);
	sigaddset(&ours, SIGSEGV);
	return -pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
}

void rt_signals_detach(struct rt_worker *worker)
{
	if (rt_state.can_preempt)
		timer_delete(worker->cpu_timer);
	drop_signal_stack(worker);
}
