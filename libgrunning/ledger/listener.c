/* Until a client comes, the host has one more descriptor, and one more thread that sleeps. */
#include "libgrunning/ledger/listener.h"

#include "base/atomic.h"
#include "base/attach.h"
#include "base/proc.h"
#include "base/time.h"
#include "libgrunning/ledger/session.h"

#include <dirent.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/random.h>

#define THREAD_NAME "grunning-attach"

/* After each connection, so that a flood of them, from any user, costs the host next to nothing. */
#define REST_MS 5

static struct {
	bool is_checked;
	bool is_running;
	bool starter_has_ended;
	const struct grunning_debug *debug;
	struct held_fd socket;
	struct sockaddr_un address;
	socklen_t address_size;
} the;

static int open_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (!fd_hold(&the.socket, fd))
		return -errno;
	if (!bind(the.socket.fd, (struct sockaddr *)&the.address, the.address_size) &&
	    !listen(the.socket.fd, 16))
		return 0;

	int error = -errno;

	fd_release(&the.socket);
	return error;
}

static bool is_our_thread(const char *tid)
{
	char path[PATH_MAX], name[32];

	snprintf(path, sizeof(path), "/proc/self/task/%s/comm", tid);
	return read_small_file(path, name, sizeof(name)) &&
	       strstr(THREAD_NAME "\ngrunning-probes\ngrunning-export\ngrunning-trace\n", name) &&
	       !strncmp(name, "grunning-", strlen("grunning-"));
}

/* A program may end by pthread_exit(), and must not then be kept alive by us. */
static bool host_has_ended(void)
{
	struct proc_stat stat;
	DIR *threads;
	long ours = 0;

	if (!proc_read_stat(0, 0, &stat) || stat.state != 'Z' ||
	    !(threads = opendir("/proc/self/task")))
		return false;
	for (struct dirent *thread; (thread = readdir(threads));)
		ours += is_our_thread(thread->d_name);
	closedir(threads);
	return stat.threads == ours + 1;
}

/* It polls, since a blocked accept() reserves a number, and the host's dup2() to that would fail.
 */
static void *listen_for_clients(UNUSED void *arg)
{
	pthread_setname_np(pthread_self(), THREAD_NAME);
	while (fd_get(&the.socket) >= 0 || !open_socket()) {
		struct pollfd listener = { the.socket.fd, POLLIN, 0 };
		bool may_end = load(the.starter_has_ended);

		if (may_end && host_has_ended())
			break;
		if (!poll(&listener, 1, may_end ? 1000 : -1))
			continue;

		int connection = accept4(fd_get(&the.socket), NULL, NULL, SOCK_CLOEXEC);

		if (connection >= 0)
			gr_session_admit(connection, the.debug);
		poll(NULL, 0, REST_MS);
	}
	fd_release(&the.socket);
	store(the.is_running, false);
	return NULL;
}

/* The host cannot have ended while the thread that started us lives, so only now must we look. */
static void on_starter_exit(UNUSED void *value)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	store(the.starter_has_ended, true);
	if (fd >= 0) {
		(void)!connect(fd, (struct sockaddr *)&the.address, the.address_size);
		close(fd);
	}
}

static int start(void)
{
	uint64_t salt = (uint64_t)read_clock(CLOCK_MONOTONIC);
	sigset_t all, before;
	pthread_key_t key;
	pthread_t thread;
	char name[64];

	(void)!getrandom(&salt, sizeof(salt), GRND_NONBLOCK);
	snprintf(name, sizeof(name), ATTACH_SOCKET_PREFIX "%" PRIx64, getpid(), salt);
	the.address_size = attach_address(&the.address, name);

	int error = open_socket();

	if (error)
		return error;
	the.starter_has_ended =
		pthread_key_create(&key, on_starter_exit) || pthread_setspecific(key, &the);
	store(the.is_running, true);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&thread, NULL, listen_for_clients, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!error)
		return -pthread_detach(thread);
	store(the.is_running, false);
	fd_release(&the.socket);
	return -error;
}

void gr_listener_start(const struct grunning_debug *debug)
{
	if (load(the.is_checked) || exchange(the.is_checked, true))
		return;

	const char *value = secure_getenv("GRUNNING_ATTACH");
	int saved = errno, error;

	if (!value || !*value || !strcmp(value, "0"))
		return;
	the.debug = debug;
	if (strcmp(value, "1") != 0)
		dprintf(STDERR_FILENO, "grunning: GRUNNING_ATTACH must be 1 or 0\n");
	else if ((error = start()))
		dprintf(STDERR_FILENO, "grunning: GRUNNING_ATTACH: cannot listen: %s\n",
			strerror(-error));
	errno = saved;
}

void gr_listener_after_fork(void)
{
	the.is_checked = the.is_running = false;
	fd_release(&the.socket);
	gr_sessions_after_fork();
}

EXPORT int grunning_listener_threads(void)
{
	return load(the.is_running);
}
