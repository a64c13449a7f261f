/*
 * The library that `grunning record` preloads into a command and all its descendants. It starts the
 * agent, and follows the program through fork, dlclose, new threads and exit.
 */
#include "base/atomic.h"
#include "probes/profiler/agent/agent.h"
#include "probes/profiler/agent/interpose.h"
#include "probes/profiler/agent/protocol.h"
#include "probes/profiler/agent/session.h"
#include "probes/profiler/agent/timers.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* A recorder that has been stopped must not hang the program. */
#define TIMEOUT_SECONDS 20

static struct sockaddr_un recorder = { .sun_family = AF_UNIX };
static socklen_t recorder_size;
static pthread_key_t thread_exit;

/* Returns the descriptor that came with the answer, or -1. */
static int exchange_bytes(int connection, char byte)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = { 0 };
	struct msghdr answer = {
		.msg_iov = &(struct iovec){ &byte, 1 },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	int fd = -1;

	if (!TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&recorder, recorder_size)) &&
	    send(connection, &byte, 1, MSG_NOSIGNAL) == 1 &&
	    TEMP_FAILURE_RETRY(recvmsg(connection, &answer, MSG_CMSG_CLOEXEC)) == 1 &&
	    control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

static int call_recorder(enum recorder_call call)
{
	static const struct timeval timeout = { .tv_sec = TIMEOUT_SECONDS };
	int saved = errno, fd = -1, cancel_state;
	int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	/* None of the calls that we stand in for is a cancellation point. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (connection >= 0) {
		setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
		setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
		fd = exchange_bytes(connection, (char)call);
		close(connection);
	}
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved;
	return fd;
}

static void join_recording(enum recorder_call call)
{
	int saved = errno;
	int ring = call_recorder(call);

	if (ring >= 0 && agent_start(ring) == 0) {
		preload_recorded_pid = getpid();
		preload_unblock_signals();
		call_recorder(CALL_READY);
	}
	if (ring >= 0)
		close(ring);
	errno = saved;
}

static void after_fork_in_child(void)
{
	if (!preload_recorded_pid)
		return;
	preload_recorded_pid = 0;
	agent_forget();
	join_recording(CALL_FORKED);
}

static void on_thread_exit(UNUSED void *value)
{
	timers_remove_self();
}

__attribute__((constructor)) static void on_load(void)
{
	const char *name = getenv(RECORDER_VARIABLE);
	size_t length = name ? strlen(name) : 0;

	preload_find_originals();
	if (!length || length >= sizeof(recorder.sun_path) ||
	    pthread_key_create(&thread_exit, on_thread_exit) ||
	    pthread_atfork(NULL, NULL, after_fork_in_child))
		return;
	memcpy(recorder.sun_path + 1, name, length);
	recorder_size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
	join_recording(CALL_EXECED);
}

__attribute__((destructor)) static void on_exit_call(void)
{
	if (preload_is_recording())
		call_recorder(CALL_EXITING);
}

EXPORT void _exit(int status)
{
	on_exit_call();
	for (;;)
		syscall(SYS_exit_group, status);
}

EXPORT void _Exit(int status)
{
	_exit(status);
}

/* dlopen() is left alone: it searches by its caller's RUNPATH. New code is found when sampled. */
EXPORT int dlclose(void *handle)
{
	bool is_recording = preload_is_recording();

	if (is_recording)
		call_recorder(CALL_REMAPPED);

	int result = ORIGINAL(dlclose)(handle);

	if (is_recording)
		call_recorder(CALL_REMAPPED);
	return result;
}

struct thread_start {
	void *(*function)(void *);
	void *arg;
};

static void *start_thread_with_timer(void *arg)
{
	struct thread_start start = *(struct thread_start *)arg;

	store_release(((struct thread_start *)arg)->function, NULL);
	preload_unblock_signals();
	timers_add_self();
	pthread_setspecific(thread_exit, &thread_exit);
	return start.function(start.arg);
}

/*
 * Not from malloc(): the new thread would free it, and so be given an arena that it may never need.
 * If a thousand threads are yet to start, the next one waits.
 */
static struct thread_start *claim_start(void *(*function)(void *), void *arg)
{
	static struct thread_start starts[1024];

	for (size_t i = 0;; i = (i + 1) % ARRAY_SIZE(starts)) {
		void *(*none)(void *) = NULL;

		if (compare_exchange(starts[i].function, &none, function)) {
			starts[i].arg = arg;
			return &starts[i];
		}
		if (i == ARRAY_SIZE(starts) - 1)
			sched_yield();
	}
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
			  void *(*start_routine)(void *), void *arg)
{
	if (!preload_is_recording() || !session_takeover(SIGPROF)->active)
		return ORIGINAL(pthread_create)(thread, attr, start_routine, arg);

	struct thread_start *start = claim_start(start_routine, arg);
	int error = ORIGINAL(pthread_create)(thread, attr, start_thread_with_timer, start);

	if (error)
		store_release(start->function, NULL);
	return error;
}
