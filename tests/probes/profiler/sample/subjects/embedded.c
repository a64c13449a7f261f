/* Two coroutines on ucontext and the embed API, whose small stacks are filled with junk. */
#include "tests/probes/profiler/sample/subjects/subject.h"

#include <grunning/embed.h>
#include <ucontext.h>
#include <unistd.h>

#define STACK_WORDS 2048

static struct coroutine {
	ucontext_t context;
	grunning_task *task;
	uintptr_t stack[STACK_WORDS];
} left, right, scheduler;

static struct coroutine *current = &scheduler;
static long switches_left;

static NOINLINE void pass_to(struct coroutine *next, enum grunning_state why)
{
	struct coroutine *self = current;

	current = next;
	grunning_switch(next->task, why);
	swapcontext(&self->context, &next->context);
	STAY();
}

/* Its array keeps the junk that was there, in the middle of the live stack. */
static ALWAYS_INLINE void work_among_junk(void)
{
	uintptr_t junk[64];

	__asm__ volatile("" : : "r"(junk) : "memory");
	spin(300);
}

static NOINLINE void left_main(void)
{
	while (--switches_left > 0) {
		work_among_junk();
		pass_to(&right, GRUNNING_RUNNABLE);
	}
	pass_to(&scheduler, GRUNNING_DEAD);
}

static NOINLINE void right_main(void)
{
	while (--switches_left > 0) {
		work_among_junk();
		pass_to(&left, GRUNNING_WAIT_CHANNEL);
	}
	pass_to(&scheduler, GRUNNING_DEAD);
}

static void decoy(void)
{
	puts("never called");
}

static void prepare(struct coroutine *self, struct coroutine *other, const char *name,
		    void (*function)(void))
{
	struct grunning_task_opts opts = { .size = sizeof(opts), .name = name };

	/* Plausible return addresses, frame pointers into the other stack, and noise. */
	for (size_t i = 0; i < STACK_WORDS; i++)
		self->stack[i] = i % 3 == 0   ? (uintptr_t)decoy + 4
				 : i % 3 == 1 ? (uintptr_t)&other->stack[i]
					      : i * UINT64_C(0x9e3779b97f4a7c15);
	MUST(!grunning_account_create(&opts.account, NULL, name));
	MUST(!grunning_task_create(&self->task, &opts) && !getcontext(&self->context));
	self->context.uc_stack = (stack_t){ .ss_sp = self->stack, .ss_size = sizeof(self->stack) };
	makecontext(&self->context, function, 0);
	grunning_task_set_stack(self->task, self->stack, self->stack + STACK_WORDS, NULL, NULL);
}

/* The length is in thousands of switches. */
static void alternate(void)
{
	switches_left = length / MILLISECOND * 1000;
	MUST(!grunning_worker_attach());
	prepare(&left, &right, "left", left_main);
	prepare(&right, &left, "right", right_main);
	pass_to(&left, GRUNNING_RUNNABLE);
	burn(100 * MILLISECOND);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = { { "junk", alternate }, { 0 } };

	choose(scenes, argc, argv)->play();
	return 0;
}
