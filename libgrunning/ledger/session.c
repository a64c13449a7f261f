/* One recording for one client. It has a thread, so that a client that stalls holds up no other. */
#include "libgrunning/ledger/session.h"

#include "base/atomic.h"
#include "base/attach.h"
#include "base/file.h"
#include "base/time.h"
#include "libgrunning/ledger/companion.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>

#pragma weak grunning_profiler_attach
#pragma weak grunning_trace_attach

/* One of each kind, and as many that are about to hear that the first is running. */
#define SESSIONS (2 * ATTACH_KINDS)
#define REQUEST_TIMEOUT (5 * SECOND)

static struct session {
	struct attach_session shared; /* first, so that its callback can find the rest */
	const struct grunning_debug *debug;
	struct held_fd connection, pipe;
	bool is_taken;
} sessions[SESSIONS];

static void send_reply(int connection, const struct attach_reply *reply)
{
	send(connection, reply, sizeof(*reply), MSG_NOSIGNAL | MSG_DONTWAIT);
}

/*
 * Until the client has spoken or gone. A closed descriptor wakes nobody, so it looks each second
 * whether the program has closed ours.
 */
static void await_client(const struct session *session, int64_t duration)
{
	int64_t start = read_clock(CLOCK_MONOTONIC);

	for (int64_t left = duration; left > 0;
	     left = duration - (read_clock(CLOCK_MONOTONIC) - start)) {
		struct pollfd client = { fd_get(&session->connection), POLLIN, 0 };
		struct timespec timeout = to_timespec(min64(left, SECOND));

		if (client.fd < 0 || ppoll(&client, 1, &timeout, NULL) > 0)
			return;
	}
}

static bool await_end(struct attach_session *shared)
{
	struct session *session = (struct session *)shared;

	send_reply(fd_get(&session->connection), &(struct attach_reply){ 0 });
	await_client(session, shared->request.duration_ns ?: INT64_MAX);
	return fd_get(&session->pipe) >= 0;
}

static int receive(struct session *session, struct problem *why)
{
	struct attach_request *request = &session->shared.request;
	struct attach_message message;
	struct stat status;
	int fd = -1;

	await_client(session, REQUEST_TIMEOUT);
	attach_message_init(&message, request);

	ssize_t size = recvmsg(fd_get(&session->connection), &message.header,
			       MSG_DONTWAIT | MSG_CMSG_CLOEXEC | MSG_TRUNC);
	struct cmsghdr *control = size < 0 ? NULL : CMSG_FIRSTHDR(&message.header);

	if (control && control->cmsg_type == SCM_RIGHTS &&
	    control->cmsg_len == CMSG_LEN(sizeof(fd)))
		memcpy(&fd, CMSG_DATA(control), sizeof(fd));

	bool has_pipe = fd_hold(&session->pipe, fd) && !fstat(session->pipe.fd, &status) &&
			S_ISFIFO(status.st_mode);

	if (size != sizeof(*request) || request->version != ATTACH_VERSION ||
	    request->kind >= ATTACH_KINDS)
		return fail(why, -EPROTO, "the request is not one that its release understands");
	if (!has_pipe)
		return fail(why, -EBADF, "it got no pipe to write to; is it out of descriptors?");
	request->partition[sizeof(request->partition) - 1] = '\0';
	request->events[sizeof(request->events) - 1] = '\0';
	snprintf(session->shared.path, sizeof(session->shared.path), "/proc/thread-self/fd/%d",
		 session->pipe.fd);
	return 0;
}

static void record(struct session *session)
{
	struct attach_reply *reply = &session->shared.reply;
	bool is_trace = session->shared.request.kind == ATTACH_TRACE;
	__typeof__(grunning_trace_attach) *attach =
		is_trace ? grunning_trace_attach : grunning_profiler_attach;

	if (!attach)
		attach = gr_companion_load(is_trace ? COMPANION_TRACE : COMPANION_PROBES,
					   is_trace ? "grunning_trace_attach"
						    : "grunning_profiler_attach",
					   &reply->why);
	if (attach)
		attach(session->debug, &session->shared);
	else
		reply->error = -ELIBACC;
}

static void end(struct session *session)
{
	fd_release(&session->pipe);
	fd_release(&session->connection);
	store_release(session->is_taken, false);
}

static void *serve(void *arg)
{
	struct session *session = arg;
	struct attach_reply *reply = &session->shared.reply;

	reply->error = receive(session, &reply->why);
	if (!reply->error)
		record(session);
	send_reply(fd_get(&session->connection), reply);
	end(session);
	return NULL;
}

/* Inside a user namespace, every user who has no id there appears as the overflow id. */
static bool stands_for_many(uid_t uid)
{
	char text[256];

	return read_small_file("/proc/sys/kernel/overflowuid", text, sizeof(text))
		       ? uid == strtoul(text, NULL, 10) &&
				 read_small_file("/proc/self/uid_map", text, sizeof(text)) &&
				 !strstr(text, " 4294967295")
		       : true;
}

/* A process that can take a privilege back does not belong to the user that it runs as for now. */
static bool is_own_user(int connection)
{
	uid_t real, effective, saved;
	struct ucred peer;

	return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer,
			   &(socklen_t){ sizeof(peer) }) &&
	       !getresuid(&real, &effective, &saved) && peer.uid == real && peer.uid == effective &&
	       peer.uid == saved && !stands_for_many(peer.uid);
}

static void refuse(int connection, int error, const char *why)
{
	struct attach_reply reply = { .error = error };

	problem_set(&reply.why, "%s", why);
	send_reply(connection, &reply);
}

void gr_session_admit(int connection, const struct grunning_debug *debug)
{
	struct session *session = sessions;
	pthread_t thread;

	while (session < sessions + SESSIONS && load_acquire(session->is_taken))
		session++;
	if (!is_own_user(connection)) {
		refuse(connection, -EACCES, "only its own user may ask it");
		close(connection);
	} else if (session == sessions + SESSIONS) {
		refuse(connection, -EBUSY, "it has too many clients already");
		close(connection);
	} else if (fd_hold(&session->connection, connection)) {
		session->shared = (struct attach_session){ .await_end = await_end };
		session->debug = debug;
		session->is_taken = true;

		/* It inherits the listener's name and blocked signals. */
		int error = pthread_create(&thread, NULL, serve, session);

		if (error) {
			refuse(session->connection.fd, -error, "it cannot start a thread");
			end(session);
		} else {
			pthread_detach(thread);
		}
	}
}

void gr_sessions_after_fork(void)
{
	for (struct session *session = sessions; session < sessions + SESSIONS; session++)
		end(session);
}
