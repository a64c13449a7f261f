/*
 * A program on the installed library that forks while another thread is in a read section of
 * liburcu. Each child must get through a grace period. Built with OWN_CALLS, it makes liburcu's
 * calls around the fork, as that library's manual says to.
 */
#include <criterion/criterion.h>
#include <grunning/grunning.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <urcu/urcu-bp.h>

#define SEVERAL_BATCHES 1000 /* of dead accounts, each of which waits for a grace period */

static sem_t is_reading, may_stop;
static pthread_t reader;

static void *read_until_told(void *arg)
{
	urcu_bp_read_lock();
	sem_post(&is_reading);
	sem_wait(&may_stop);
	urcu_bp_read_unlock();
	return arg;
}

static void start_reader(void)
{
	cr_assert(!sem_init(&is_reading, 0, 0) && !sem_init(&may_stop, 0, 0));
	cr_assert_eq(pthread_create(&reader, NULL, read_until_told, NULL), 0);
	sem_wait(&is_reading);
}

static void stop_reader(void)
{
	sem_post(&may_stop);
	pthread_join(reader, NULL);
}

TestSuite(forks, .init = start_reader, .fini = stop_reader, .timeout = 120);

/* Given what fork() returned, in both processes. */
static void use_accounts_in_child(pid_t child)
{
	grunning_account *account;
	int status;

	for (int i = 0; !child && i < SEVERAL_BATCHES; i++) {
		if (grunning_account_create(&account, NULL, "request"))
			_exit(1);
		grunning_account_release(account);
	}
	if (!child)
		_exit(0);
	cr_assert_eq(waitpid(child, &status, 0), child);
	cr_assert_eq(status, 0);
}

#ifdef OWN_CALLS

Test(forks, a_program_may_make_the_calls_of_liburcu_around_a_fork)
{
	urcu_bp_before_fork();

	pid_t child = fork();

	(child ? urcu_bp_after_fork_parent : urcu_bp_after_fork_child)();
	use_accounts_in_child(child);
}

Test(forks, a_program_may_have_them_as_its_fork_handlers)
{
	pthread_atfork(urcu_bp_before_fork, urcu_bp_after_fork_parent, urcu_bp_after_fork_child);
	use_accounts_in_child(fork());
}

Test(forks, it_need_not_make_them_at_every_fork)
{
	use_accounts_in_child(fork());
}

#else

Test(forks, a_program_that_never_makes_them_may_fork_with_every_signal_blocked)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	pid_t child = fork();

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	use_accounts_in_child(child);
}

#endif
