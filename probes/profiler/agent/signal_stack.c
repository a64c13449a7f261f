/* Each thread's substitute signal stack. */
#include "probes/profiler/agent/signal_stack.h"

#include "base/atomic.h"
#include "base/syscall.h"

#include <pthread.h>
#include <sys/mman.h>

/* The program's own handlers may run here too. Only pages in use cost memory. */
#define STACK_SIZE ((size_t)256 << 10)
#define GUARD_SIZE ((size_t)64 << 10) /* the largest page */
#define SMALL ((size_t)64 << 10)
#define KERNEL_MINIMUM 2048 /* It refuses less, and the program should hear of that. */

static pthread_key_t key;
static bool has_key, is_stopped;
static THREAD_LOCAL char *ours;
static THREAD_LOCAL stack_t hidden; /* what the program has set, while ours stands in for it */

static int set_stack(const stack_t *wanted, stack_t *old)
{
	return (int)raw_syscall3(SYS_sigaltstack, (long)wanted, (long)old, 0);
}

static void release(void *mapping)
{
	stack_t now = { 0 };

	if (load(is_stopped) || set_stack(NULL, &now) ||
	    (now.ss_sp == ours && set_stack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL)))
		return;
	ours = NULL;
	munmap(mapping, GUARD_SIZE + STACK_SIZE);
}

static void create_key(void)
{
	has_key = !pthread_key_create(&key, release);
}

static void allocate(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, create_key);

	char *mapping = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_NONE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);

	if (mapping == MAP_FAILED)
		return;
	if (!has_key || mprotect(mapping + GUARD_SIZE, STACK_SIZE, PROT_READ | PROT_WRITE) ||
	    pthread_setspecific(key, mapping))
		munmap(mapping, GUARD_SIZE + STACK_SIZE);
	else
		ours = mapping + GUARD_SIZE;
}

static bool is_small(const stack_t *stack)
{
	return stack->ss_flags & SS_DISABLE ||
	       (stack->ss_size >= KERNEL_MINIMUM && stack->ss_size < SMALL);
}

void signal_stack_provide(void)
{
	stack_t now = { 0 };

	if (!ours)
		allocate();
	if (!set_stack(NULL, &now) && is_small(&now))
		signal_stack_change(&now, NULL);
}

void signal_stack_widen(void)
{
	stack_t now = { 0 };

	if (!set_stack(NULL, &now) && !(now.ss_flags & SS_DISABLE) && is_small(&now))
		signal_stack_provide();
}

int signal_stack_change(const stack_t *wanted, stack_t *old)
{
	stack_t asked = wanted ? *wanted : hidden, before = { 0 };
	stack_t substitute = { .ss_sp = ours,
			       .ss_flags = asked.ss_flags & ~SS_DISABLE,
			       .ss_size = STACK_SIZE };
	bool substitutes = wanted && ours && is_small(wanted);
	int error = set_stack(substitutes ? &substitute : wanted, &before);

	if (error)
		return error;
	if (ours && before.ss_sp == ours) {
		int flags = hidden.ss_flags & SS_DISABLE ? SS_DISABLE : before.ss_flags;

		before = flags == SS_DISABLE ? (stack_t){ 0 } : hidden;
		before.ss_flags = flags;
	}
	if (old)
		*old = before;
	hidden = asked;
	return 0;
}

void signal_stack_stop(void)
{
	store(is_stopped, true);
}
