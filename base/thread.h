/* Threads of ours in someone else's process. */
#ifndef GRUNNING_BASE_THREAD_H
#define GRUNNING_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

/* The program's signals are for its own threads. The samplers' are let in, to show our cost too. */
static inline int thread_start(pthread_t *thread, void *(*function)(void *), void *arg)
{
	sigset_t blocked, old;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGPROF);
	sigdelset(&blocked, SIGTRAP);
	pthread_sigmask(SIG_SETMASK, &blocked, &old);

	int error = pthread_create(thread, NULL, function, arg);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return -error;
}

#endif
