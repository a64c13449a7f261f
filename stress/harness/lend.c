/* A plain actor lending itself to a new pthread or to a child process, and waiting for its end. */
#include "stress/harness/scenario.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_SECONDS 15

void run_in_pthread(struct actor *self, void *(*body)(void *arg), void *arg)
{
	pthread_t pthread;

	self->time = self->cpu = 0;
	must(self, pthread_create(&pthread, NULL, body, arg));
	must(self, pthread_join(pthread, NULL));
	self->time = self->cpu = 0;
	count_event(self, PTHREADS, 1);
}

void run_in_child(struct actor *self, void (*body)(struct actor *self))
{
	int64_t time = self->time, cpu = self->cpu;
	pid_t child = fork();
	int status;

	expect(self, child >= 0, "fork() failed with %d", errno);
	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		alarm(CHILD_SECONDS);
		body(self);
		_exit(0);
	}
	expect(self, waitpid(child, &status, 0) == child, "its child is lost");
	if (status && load(shm->violations)) /* The child has made the report. */
		_exit(1);
	expect(self, !WIFSIGNALED(status), "its child %s SIG%s",
	       WTERMSIG(status) == SIGALRM ? "hung until" : "died of",
	       sigabbrev_np(WTERMSIG(status)));
	expect(self, !status, "its child exited with status %d", WEXITSTATUS(status));
	self->time = time;
	self->cpu = cpu;
}
