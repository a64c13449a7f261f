/*
 * liburcu at a fork. Its state is the process's, so a program that uses it too may be making its
 * calls around this fork. They do not nest, and it cannot be asked whether they have been made. But
 * they block every signal, and our handlers are registered at load, and so run inside the
 * program's.
 */
#include "libgrunning/ledger/rcu.h"

#include "base/dynamic.h"

#include <signal.h>

/* But for two that cannot be blocked, and two that the profiler's preload does not let be. */
static bool blocks_every_signal(void)
{
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	for (int number = 1; number <= SIGSYS; number++)
		if (number != SIGKILL && number != SIGSTOP && number != SIGPROF &&
		    number != SIGTRAP && !sigismember(&mask, number))
			return false;
	return true;
}

/* Whatever is linked statically with us might. */
static int might_call(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *arg)
{
	const char *file = basename(object->dlpi_name);

	if (strstr(file, "liburcu-bp.so") || strstr(file, "libgrunning.so"))
		return false;
	for (const ElfW(Phdr) *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum;
	     at++)
		if (at->p_type == PT_DYNAMIC)
			return dynamic_names((const void *)(object->dlpi_addr + at->p_vaddr),
					     object->dlpi_addr, "rcu_bp_before_fork");
	return true;
}

bool gr_rcu_is_ready_for_fork(void)
{
	return blocks_every_signal() && dl_iterate_phdr(might_call, NULL);
}
