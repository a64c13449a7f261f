/* What the preload's interposed functions need: the originals, and whether to step in. */
#ifndef GRUNNING_AGENT_INTERPOSE_H
#define GRUNNING_AGENT_INTERPOSE_H

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The functions that ours interpose. */
struct originals {
	__typeof__(dlclose) *dlclose;
	__typeof__(pthread_create) *pthread_create;
	__typeof__(pthread_sigmask) *pthread_sigmask;
	__typeof__(prctl) *prctl;
	__typeof__(syscall) *syscall;
	__typeof__(signal) *signal;
	__typeof__(sigprocmask) *sigprocmask;
	__typeof__(sigaction) *sigaction;
};

/* Other libraries' constructors may call us before ours has run. */
const struct originals *preload_find_originals(void);

#define ORIGINAL(name) (preload_find_originals()->name)

/* Tells this process from a vfork() child that shares its memory. 0 if it is not recorded. */
extern int preload_recorded_pid;

bool preload_is_recording(void);

/* In the calling thread, those that the agent has taken over. */
void preload_unblock_signals(void);

/* Called before the program installs a seccomp filter. May be NULL. */
extern void (*preload_before_seccomp)(void);

#endif
