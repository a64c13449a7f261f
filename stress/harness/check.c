/* The invariants: clocks never go back, and ledgers add up exactly. */
#include "stress/harness/scenario.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define STEPS_PER_AUDIT 64

static void note(struct actor *self, const char *what)
{
	self->history[self->steps++ % HISTORY] = (struct step){ what, self->time, self->cpu };
}

/* Forced transitions are invisible to their victim, except in its ledger. */
static void note_forced(struct actor *self, const struct grunning_snapshot *now)
{
	const struct grunning_snapshot *before = &self->ledger;

	if (now->preemptions > before->preemptions)
		note(self, "was preempted");
	if (now->state_ns[GRUNNING_WAIT_SUSPENDED] > before->state_ns[GRUNNING_WAIT_SUSPENDED])
		note(self, "was stopped for a scan");
}

/* Other threads may be stopped with any lock, so this takes none, and the supervisor prints. */
void violation(struct actor *self, const struct actor *subject, const char *format, ...)
{
	struct violation *first = &shm->first;
	va_list arguments;
	sigset_t all;

	/* The first finder must not be suspended by a second, who would never resume it. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	if (add_fetch(shm->violations, 1) > 1)
		for (;;)
			pause();
	va_start(arguments, format);
	vsnprintf(first->text, sizeof(first->text), format, arguments);
	va_end(arguments);
	first->finder = self;
	first->subject = subject;
	first->ledger.size = sizeof(first->ledger);
	if (subject && subject->thread &&
	    !grunning_task_snapshot(grt_thread_task(subject->thread), &first->ledger) &&
	    subject == self)
		note_forced(self, &first->ledger);
	_exit(1);
}

NOINLINE const void *kernel_thread(void)
{
	static __thread char marker;
	const void *address = &marker;

	__asm__ volatile("" : "+r"(address)); /* or the compiler would take it for a constant */
	return address;
}

void step(struct actor *self, const char *what)
{
	const void *here = kernel_thread();

	if (unlikely(here != self->kernel_thread)) {
		self->kernel_thread = here;
		count_event(self, MIGRATIONS, 1);
		note(self, "moved to another kernel thread");
	}
	note(self, what); /* first, so that it is in the report if the check fails */
	check_own_clocks(self);
	self->history[(self->steps - 1) % HISTORY] = (struct step){ what, self->time, self->cpu };
	if (unlikely(!pick(self, STEPS_PER_AUDIT)))
		audit_self(self);
}

bool audit_task(struct actor *self, const struct actor *subject, const grunning_task *task,
		struct grunning_snapshot *out)
{
	int64_t sum = 0;

	out->size = sizeof(*out);
	if (grunning_task_snapshot(task, out))
		return false;
	for (int state = 0; state < GRUNNING_STATES; state++) {
		expect_of(self, subject, out->state_ns[state] >= 0,
			  "task %llu has %lld ns in state %d", (unsigned long long)out->id,
			  (long long)out->state_ns[state], state);
		sum += out->state_ns[state];
	}
	expect_of(self, subject, sum == out->lifetime_ns,
		  "the states of task %llu add up to %+lld ns from its lifetime",
		  (unsigned long long)out->id, (long long)(sum - out->lifetime_ns));
	count_event(self, AUDITS, 1);
	return true;
}

void audit_self(struct actor *self)
{
	struct grunning_snapshot now;

	if (self->flags & PLAIN)
		return;
	expect(self, audit_task(self, self, grunning_task_self(), &now), "it has no ledger");
	expect(self, now.state == GRUNNING_RUNNING, "it runs, but its ledger says %s",
	       grunning_state_name(now.state));
	expect(self, !self->ledger.id || now.id == self->ledger.id, "it has another's ledger");

	/* Only the thread's own reads know how far a clock had got before it stepped back. */
	expect(self, shm->clock_jumps || now.state_ns[GRUNNING_RUNNING] >= self->time,
	       "its snapshot lacks %lld ns of running time that it had read before",
	       (long long)(self->time - now.state_ns[GRUNNING_RUNNING]));

	note_forced(self, &now);
	count_event(self, SWITCHES, now.switches - self->ledger.switches);
	store(self->count[PREEMPTIONS], now.preemptions);
	self->ledger = now;
}

void audit_workers(struct actor *self)
{
	for (unsigned index = 0;; index++) {
		struct grunning_worker_snapshot worker = { .size = sizeof(worker) };
		int error = grunning_worker_read(index, &worker);

		if (error == -ENOENT)
			return;
		if (error == -ESRCH)
			continue;

		int64_t sum = worker.running_ns + worker.syscall_ns + worker.scheduler_ns +
			      worker.idle_ns;

		expect_of(self, NULL, !error && sum == worker.wall_ns,
			  "the parts of worker %u add up to %+lld ns from its wall time", index,
			  (long long)(sum - worker.wall_ns));
		count_event(self, AUDITS, 1);
	}
}

void check_account(struct actor *self, const grunning_account *account, struct account_view *view)
{
	check_forward(self, NULL, "an account's running time", &view->time,
		      grunning_account_time(account));
	check_forward(self, NULL, "an account's CPU time", &view->cpu,
		      grunning_account_cpu_time(account));
}

bool timed_out(struct actor *self, int result, int64_t deadline)
{
	if (!result)
		return false;
	expect(self, result == -ETIMEDOUT, "a wait returned %d", result);
	expect(self, grt_now() >= deadline, "a wait timed out before its deadline");
	count_event(self, TIMEOUTS, 1);
	return true;
}
