/* The least that a coroutine library needs for grunning: a round robin on swapcontext(). */
#include <grunning/embed.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define ROUNDS 20

struct coroutine {
	const char *name;
	long steps; /* of work in each round */
	grunning_account *account;
	grunning_task *task; /* NULL once it has ended */
	ucontext_t context;
	char stack[64 * 1024];
};

static struct coroutine coroutines[2];
static struct coroutine *current;
static ucontext_t scheduler;

static void yield(void)
{
	grunning_switch(NULL, GRUNNING_RUNNABLE);
	swapcontext(&current->context, &scheduler);
}

static void work(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		for (long step = 0, value = 1; step < current->steps; step++) {
			value = value * 7 % 1000003;
			__asm__ volatile("" : "+r"(value));
		}
		yield();
	}
	grunning_task_destroy(current->task);
	current->task = NULL;
}

static void spawn(struct coroutine *co, const char *name, long steps)
{
	struct grunning_task_opts opts = { .size = sizeof(opts), .name = name };

	if (grunning_account_create(&opts.account, NULL, name) ||
	    grunning_task_create(&co->task, &opts) || getcontext(&co->context))
		abort();
	grunning_task_set_stack(co->task, co->stack, co->stack + sizeof(co->stack), NULL, NULL);
	co->name = name;
	co->steps = steps;
	co->account = opts.account;
	co->context.uc_stack = (stack_t){ .ss_sp = co->stack, .ss_size = sizeof(co->stack) };
	co->context.uc_link = &scheduler;
	makecontext(&co->context, work, 0);
}

int main(void)
{
	if (grunning_worker_attach())
		return 1;
	spawn(&coroutines[0], "heavy", 3000000);
	spawn(&coroutines[1], "light", 1000000);
	while (coroutines[0].task || coroutines[1].task) {
		for (current = coroutines; current < coroutines + 2; current++) {
			if (!current->task)
				continue;
			grunning_switch(current->task, GRUNNING_RUNNABLE);
			swapcontext(&scheduler, &current->context);
		}
	}
	for (current = coroutines; current < coroutines + 2; current++) {
		printf("%s used %.1f ms of CPU\n", current->name,
		       (double)grunning_account_cpu_time(current->account) / 1e6);
		grunning_account_release(current->account);
	}
	return grunning_worker_detach() != 0;
}
