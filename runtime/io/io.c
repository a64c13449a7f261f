/* Socket and pipe calls: try the system call, and on EAGAIN wait for the next event. */
#include "runtime/io/poller.h"
#include "runtime/sync/wait.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>

#define ALL_EVENTS (EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI)

/* For what raises no event, and must be tried again: the pause doubles from one to the other. */
#define PAUSE_MIN (100 * MICROSECOND)
#define PAUSE_MAX (10 * MILLISECOND)

/* Begins each call. Keeps the descriptor open, and so its number taken, until done_with(). */
static int begin(grt_io *io)
{
	if (!io)
		return -EINVAL;

	uint32_t users = load(io->users);

	do {
		if (!users || load(io->closing))
			return -EBADF;
	} while (!compare_exchange(io->users, &users, users + 1));
	grt_checkpoint(); /* A peer that is always ready must not keep the thread from yielding. */
	return 0;
}

static void done_with(grt_io *io)
{
	if (add_fetch(io->users, -1) == 0) {
		int fd = io->fd;

		rt_poller_remove(io);
		close(fd);
	}
}

/* Read before the system call, so that an event that comes during the call is not slept on. */
static uint32_t events_so_far(const grt_io *io, enum direction direction)
{
	return load_acquire(io->events[direction]);
}

static int await_event(grt_io *io, enum direction direction, uint32_t seen, int64_t deadline)
{
	struct rt_worker *worker = runtime_enter();
	grt_thread *self = worker ? worker->thread : NULL;
	int result = 0;

	spin_lock(&io->lock);
	if (io->closing || io->events[direction] != seen) {
		spin_unlock(&io->lock);
	} else {
		if (self)
			store(self->awaits_io, true);
		result = wait_on(
			worker, &io->lock, &io->waiters[direction],
			(struct wait_opts){ .reason = GRUNNING_WAIT_IO, .deadline = deadline });
		if (self)
			store(self->awaits_io, false);
	}
	runtime_leave();
	return load(io->closing) ? -EBADF : result;
}

/* Waits for the next try. The last is made at the deadline, and after that comes -ETIMEDOUT. */
static int pause_before_retry(int64_t *pause, int64_t deadline)
{
	int64_t now = grt_now();
	struct wait wait;

	if (now >= deadline)
		return -ETIMEDOUT;
	*pause = min64(max64(2 * *pause, PAUSE_MIN), PAUSE_MAX);

	struct rt_worker *worker = runtime_enter();
	int result = wait_begin(worker, &wait, min64(now + *pause, deadline), true);

	if (!result)
		result = wait_commit(worker, &wait, GRUNNING_WAIT_IO);
	runtime_leave();
	return result == -ETIMEDOUT ? 0 : result;
}

/* After a system call has failed: 0 to try it again, or the error to return. */
static int retry(grt_io *io, enum direction direction, uint32_t seen, int64_t deadline)
{
	int error = errno;

	if (error == EAGAIN)
		return await_event(io, direction, seen, deadline);
	return error == EINTR ? 0 : -error;
}

EXPORT int grt_io_open(grt_io **out, int fd)
{
	int protocol = 0;
	int flags = fcntl(fd, F_GETFL);

	if (flags < 0 || !out)
		return out ? -errno : -EINVAL;

	int error = rt_poller_add(out, fd, ALL_EVENTS, false);

	if (error)
		return error;
	fcntl(fd, F_SETFL, flags | O_NONBLOCK);
	(*out)->is_socket = !getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol,
					&(socklen_t){ sizeof(protocol) });

	int domain = 0;

	getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){ sizeof(domain) });
	(*out)->is_tcp = protocol == IPPROTO_TCP && (domain == AF_INET || domain == AF_INET6);
	return 0;
}

EXPORT int grt_io_close(grt_io *io)
{
	struct claims claims = { 0 };

	if (!io)
		return -EINVAL;
	runtime_enter();
	spin_lock(&io->lock);

	bool was_closing = io->closing;

	store(io->closing, true);
	rt_claim_all(&io->waiters[IN], -EBADF, &claims);
	rt_claim_all(&io->waiters[OUT], -EBADF, &claims);
	spin_unlock(&io->lock);
	rt_wake_all(&claims, NULL, LANE_READY);
	runtime_leave();
	if (was_closing)
		return -EBADF;
	done_with(io);
	return 0;
}

EXPORT int grt_io_fd(const grt_io *io)
{
	return io ? io->fd : -EINVAL;
}

EXPORT int grt_accept(grt_io **out, grt_io *listener, struct sockaddr *peer, socklen_t *peer_size,
		      int64_t deadline)
{
	int error = out ? begin(listener) : -EINVAL;
	int fd = -1;

	if (error)
		return error;
	while (fd < 0 && !error) {
		uint32_t seen = events_so_far(listener, IN);

		fd = accept4(listener->fd, peer, peer_size, SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (fd < 0 && errno != ECONNABORTED)
			error = retry(listener, IN, seen, deadline);
	}
	if (!error && (error = rt_poller_add(out, fd, ALL_EVENTS, false)))
		close(fd);
	if (!error) {
		(*out)->is_socket = true;
		(*out)->is_tcp = listener->is_tcp;
	}
	done_with(listener);
	return error;
}

EXPORT int grt_connect(grt_io *io, const struct sockaddr *peer, socklen_t peer_size,
		       int64_t deadline)
{
	int error = begin(io);
	int64_t pause = 0;

	if (error)
		return error;

	/* On Linux, calling again is the way to ask how the first call went. */
	for (bool again = false; !error; again = true) {
		uint32_t seen = events_so_far(io, OUT);

		if (load(io->closing))
			error = -EBADF;
		else if (!connect(io->fd, peer, peer_size) || (again && errno == EISCONN))
			break;
		else if (errno == EINPROGRESS || errno == EALREADY)
			error = await_event(io, OUT, seen, deadline);
		else if (errno == EAGAIN && peer->sa_family == AF_UNIX) /* Its backlog is full. */
			error = pause_before_retry(&pause, deadline);
		else if (errno != EINTR)
			error = -errno;
	}
	done_with(io);
	return error;
}

/*
 * A TCP read that comes back short has emptied the socket, and whatever arrives later raises an
 * event. So the next read waits for that first, and saves the call that would say EAGAIN. If that
 * wait fails we still try, since the event may not have been fetched yet.
 */
static void await_if_drained(grt_io *io, int64_t deadline)
{
	uint32_t seen = events_so_far(io, IN);

	if (load(io->drained_at) == (uint64_t)seen + 1 && !load(io->hung_up))
		await_event(io, IN, seen, deadline);
}

EXPORT ssize_t grt_read(grt_io *io, void *buffer, size_t size, int64_t deadline)
{
	ssize_t result = begin(io);

	if (result)
		return result;
	if (size)
		await_if_drained(io, deadline);
	for (result = load(io->closing) ? -EBADF : 0; !result;) {
		uint32_t seen = events_so_far(io, IN);
		ssize_t got =
			io->is_socket ? recv(io->fd, buffer, size, 0) : read(io->fd, buffer, size);

		if (got >= 0) {
			bool drained = io->is_tcp && got && (size_t)got < size;

			store(io->drained_at, drained ? (uint64_t)seen + 1 : 0);
			result = got;
			break;
		}
		result = retry(io, IN, seen, deadline);
	}
	done_with(io);
	return result;
}

EXPORT ssize_t grt_write(grt_io *io, const void *buffer, size_t size, int64_t deadline)
{
	int error = begin(io);
	size_t done = 0;

	if (error)
		return error;
	while (!error) {
		uint32_t seen = events_so_far(io, OUT);
		const char *rest = (const char *)buffer + done;
		ssize_t put = io->is_socket ? send(io->fd, rest, size - done, MSG_NOSIGNAL)
					    : write(io->fd, rest, size - done);

		if (put < 0)
			error = retry(io, OUT, seen, deadline);
		else if ((done += put) == size)
			break;
	}
	done_with(io);
	return done ? (ssize_t)done : error;
}

static int poll_now(int fd, int events)
{
	struct pollfd one = { fd, (short)events, 0 };

	if (poll(&one, 1, 0) < 0)
		return errno == EINTR ? 0 : -errno;
	return one.revents & POLLNVAL ? -EBADF : one.revents;
}

static int wait_for_copy(int fd, int events, int64_t deadline)
{
	/* epoll takes a descriptor once, and this one may be in the set, or have other waiters. */
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	grt_io *io;

	if (copy < 0)
		return -errno;

	int result = rt_poller_add(&io, copy, events, true);

	if (result) {
		close(copy);
		return result;
	}
	while (!result) {
		uint32_t seen = events_so_far(io, IN);

		result = poll_now(copy, events);
		if (!result)
			result = await_event(io, IN, seen, deadline);
	}
	done_with(io);
	return result == -EBADF ? -ESRCH : result; /* Only the runtime's end closes the copy. */
}

/* These limits are the process's or the user's, so another thread may soon make room. */
static bool is_shortage(int error)
{
	return error == -EMFILE || error == -ENFILE || error == -ENOSPC;
}

EXPORT int grt_wait_fd(int fd, int events, int64_t deadline)
{
	if (!events || (events & ~(POLLIN | POLLOUT | POLLPRI | POLLRDHUP)))
		return -EINVAL;

	int result = fd < 0 ? -EBADF : poll_now(fd, events);

	if (result)
		return result;
	add_fetch(rt_fd_waits, 1);
	for (int64_t pause = 0; !result;) {
		result = wait_for_copy(fd, events, deadline);
		if (!is_shortage(result))
			break;
		result =
			load_acquire(rt_state.open) ? pause_before_retry(&pause, deadline) : -ESRCH;
		if (!result)
			result = poll_now(fd, events);
	}
	add_fetch(rt_fd_waits, -1);
	return result;
}
