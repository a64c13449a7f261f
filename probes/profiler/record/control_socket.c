/* The sockets that preloaded processes call, their thread, and its queue. */
#include "probes/profiler/record/control_socket.h"

#include "base/atomic.h"
#include "base/thread.h"
#include "base/time.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/stat.h>

/*
 * Each waiting call may hold a ring, and descriptors in flight that count against its sender's
 * limit. Past this many, processes go unsampled, and the recorder reports the gap.
 */
#define BACKLOG 192
#define QUEUE_MAX 1024

/* Connections whose message has yet to come. */
#define SILENT_MAX 64

enum {
	POLL_STOP,
	POLL_LISTENERS,
	POLL_CONNECTIONS = POLL_LISTENERS + 2
};

bool agent_call_answer(struct agent_call *call, enum call_answer answer)
{
	if (call->connection < 0)
		return false;

	bool is_heard = send(call->connection, &(unsigned char){ answer }, 1, MSG_NOSIGNAL) == 1;

	close(call->connection);
	call->connection = -1;
	return is_heard;
}

void agent_call_destroy(struct agent_call *call)
{
	agent_call_answer(call, ANSWER_DONE);
	ring_unmap(&call->ring);
	counters_close(&call->traps);
	target_close(call->target);
	target_ledger_free(&call->ledger);
	free(call);
}

/* Tells processes that it is worth waiting for an answer. */
static void mark_responsive(const struct control_socket *control)
{
	struct sockaddr_un file;

	recorder_address(&file, control->id, false);
	utimensat(AT_FDCWD, file.sun_path, (struct timespec[2]){ 0 }, AT_SYMLINK_NOFOLLOW);
}

static void enqueue(struct control_socket *control, struct agent_call *call)
{
	pthread_mutex_lock(&control->lock);
	*(control->first ? &control->last->next : &control->first) = call;
	control->last = call;
	bump(control->queued, 1);
	eventfd_write(control->ready_fd, 1);
	pthread_mutex_unlock(&control->lock);
}

struct agent_call *control_socket_take(struct control_socket *control)
{
	if (!load(control->queued))
		return NULL;
	pthread_mutex_lock(&control->lock);

	struct agent_call *call = control->first;

	control->first = call->next;
	bump(control->queued, -1);
	if (!control->first && control->is_open)
		eventfd_read(control->ready_fd, &(eventfd_t){ 0 });
	pthread_mutex_unlock(&control->lock);
	return call;
}

static bool receive(struct agent_call *call, size_t size, uint64_t cookie)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(2 * sizeof(int))];
	} control = { .room = { 0 } };
	struct msghdr whole = {
		.msg_iov = (struct iovec[]){ { &call->message, sizeof(call->message) },
					     { call->maps, size - sizeof(call->message) } },
		.msg_iovlen = 2,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(2 * sizeof(int)),
	};
	struct ucred peer = { 0 };
	int fds[2] = { -1, -1 };
	bool is_ours = recvmsg(call->connection, &whole, MSG_CMSG_CLOEXEC) == (ssize_t)size &&
		       call->message.cookie == cookie && call->message.obstacle < OBSTACLES;

	if (control.header.cmsg_type == SCM_RIGHTS) {
		memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
		if (is_ours && ring_map(&call->ring, fds[0]))
			call->message.obstacle = OBSTACLE_NO_RING;
		close(fds[0]);
	}
	if (fds[1] >= 0 && (!is_ours || counters_add(&call->traps, fds[1])))
		close(fds[1]);
	getsockopt(call->connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	call->pid = peer.pid;
	call->time = read_clock(CLOCK_MONOTONIC);
	return is_ours && peer.pid;
}

/* False if the message has yet to come. Otherwise the connection is taken care of. */
static bool serve(struct control_socket *control, int connection)
{
	ssize_t size = recv(connection, NULL, 0, MSG_PEEK | MSG_TRUNC);

	if (size < 0 && errno == EAGAIN)
		return false;

	bool fits = (size_t)size - sizeof(struct call_message) <= CALL_MAPS_MAX;
	struct agent_call *call = fits ? calloc(1, sizeof(*call) + size) : NULL;

	if (!call) {
		close(connection);
		return true;
	}
	call->connection = connection;
	if (receive(call, size, control->cookie)) {
		mark_responsive(control);
		control->prepare(control->arg, call);
		enqueue(control, call);
	} else {
		agent_call_destroy(call);
	}
	return true;
}

/* Oldest first, which keeps the calls of one thread in order. Returns how many are left. */
static size_t serve_all(struct control_socket *control, struct pollfd *connections, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (serve(control, connections[i].fd))
			continue;
		if (!i && count == SILENT_MAX)
			close(connections[i].fd);
		else
			connections[kept++] = connections[i];
	}
	return kept;
}

static void *run(void *arg)
{
	struct control_socket *control = arg;
	struct pollfd fds[POLL_CONNECTIONS + SILENT_MAX] = {
		{ control->stop_fd, POLLIN, 0 },
		{ control->listeners[0], POLLIN, 0 },
		{ control->listeners[1], POLLIN, 0 },
	};
	struct pollfd *connections = fds + POLL_CONNECTIONS;
	size_t count = 0;

	pthread_setname_np(pthread_self(), "grunning-calls");
	for (unsigned last_rounds = 0; last_rounds <= BACKLOG;) {
		bool has_accepted = false;

		poll(fds, POLL_CONNECTIONS + count, -1);
		for (size_t i = 0; i < 2 && (load(control->queued) < QUEUE_MAX || last_rounds);
		     i++) {
			int fd = accept4(control->listeners[i], NULL, NULL,
					 SOCK_CLOEXEC | SOCK_NONBLOCK);

			if (fd >= 0)
				connections[count++] = (struct pollfd){ fd, POLLIN, 0 };
			has_accepted |= fd >= 0;
			count = serve_all(control, connections, count);
		}
		if (fds[POLL_STOP].revents && last_rounds++ && !has_accepted)
			break;
		/* The queue is full, or there is no descriptor to accept with. */
		if (!has_accepted &&
		    (fds[POLL_LISTENERS].revents | fds[POLL_LISTENERS + 1].revents))
			poll(fds, 1, 10);
	}
	while (count)
		close(connections[--count].fd);
	return NULL;
}

/* Any user may connect, since a command that root records may well change its user. */
static int listen_at(uint64_t id, bool is_abstract)
{
	struct sockaddr_un address;
	socklen_t size = recorder_address(&address, id, is_abstract);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd >= 0 && !bind(fd, (struct sockaddr *)&address, size) && !listen(fd, BACKLOG) &&
	    (is_abstract || !chmod(address.sun_path, 0666)))
		return fd;

	int error = -errno;

	if (fd >= 0)
		close(fd);
	return error;
}

static void release(struct control_socket *control)
{
	const int fds[] = { control->listeners[0], control->listeners[1], control->stop_fd,
			    control->ready_fd };
	struct sockaddr_un file;

	recorder_address(&file, control->id, false);
	unlink(file.sun_path);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	control->is_open = false;
}

int control_socket_open(struct control_socket *control)
{
	if (getrandom(&control->id, sizeof(control->id), 0) < 0)
		return -errno;
	pthread_mutex_init(&control->lock, NULL);
	control->listeners[0] = listen_at(control->id, true);
	control->listeners[1] = listen_at(control->id, false); /* We can do without this one. */
	control->stop_fd = eventfd(0, EFD_CLOEXEC);
	control->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	control->is_open = true;

	int error = control->stop_fd < 0 || control->ready_fd < 0 ? -errno : 0;

	mark_responsive(control);
	if (control->listeners[0] < 0)
		error = control->listeners[0];
	if (error || (error = thread_start(&control->thread, run, control)))
		release(control);
	return error;
}

void control_socket_close(struct control_socket *control)
{
	if (!control->is_open)
		return;
	eventfd_write(control->stop_fd, 1);
	pthread_join(control->thread, NULL);
	release(control);
}
