/* The client's end of the protocol in base/attach.h. */
#include "tools/grunning/attach.h"

#include "base/output.h"
#include "base/proc.h"
#include "base/time.h"
#include "tools/grunning/cli/terminal.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#define ANSWER_TIMEOUT_MS 20000
#define PIPE_SIZE (1 << 20)

struct attachment {
	int pid;
	int socket, pipe, signals;
	const char *output;
	FILE *trace;	       /* written as it comes; NULL for a profile */
	struct buffer profile; /* written whole or not at all */
};

/* In a container it is not the one that we see. */
static int own_pid_of(int pid)
{
	char path[64], text[8192], *line;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	if (!read_small_file(path, text, sizeof(text)))
		cli_die("no process %d", pid);
	if (!(line = strstr(text, "\nNSpid:")))
		return pid;
	*strchrnul(line + 1, '\n') = '\0';
	return (int)strtol(strrchr(line, '\t'), NULL, 10);
}

/* Anyone can listen under any name, so it is the kernel that says who does. -1 if another. */
static int connect_to(int pid, const char *name)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	struct ucred peer;

	if (fd < 0)
		cli_die("cannot make a socket: %m");
	if (!connect(fd, (struct sockaddr *)&address, attach_address(&address, name)) &&
	    !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	    peer.pid == pid)
		return fd;
	close(fd);
	return -1;
}

static int find_listener(int pid)
{
	char path[64], prefix[32], line[512];
	bool is_listed = false;
	int fd = -1;

	snprintf(prefix, sizeof(prefix), " @" ATTACH_SOCKET_PREFIX, own_pid_of(pid));
	snprintf(path, sizeof(path), "/proc/%d/net/unix", pid);

	FILE *sockets = fopen(path, "re");

	if (!sockets)
		cli_die("cannot read %s: %m", path);
	while (fd < 0 && fgets(line, sizeof(line), sockets)) {
		char *name = strstr(line, prefix);

		if (name) {
			*strchrnul(name, '\n') = '\0';
			is_listed = true;
			fd = connect_to(pid, name + strlen(" @"));
		}
	}
	fclose(sockets);
	if (fd < 0 && is_listed)
		cli_die("cannot connect to process %d; if it is in a container, run this there",
			pid);
	if (fd < 0)
		cli_die("process %d has not opted in: it must be started with GRUNNING_ATTACH=1, "
			"and use libgrunning",
			pid);
	return fd;
}

/* A failure shows in the reply: a process that refuses us does not wait for the request. */
static void send_request(struct attachment *attachment, struct attach_request *request)
{
	struct attach_message message;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		cli_die("cannot make a pipe: %m");
	fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
	request->version = ATTACH_VERSION;
	attach_message_init(&message, request);

	struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);

	*control = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(int)),
				     .cmsg_level = SOL_SOCKET,
				     .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(control), &ends[1], sizeof(int));
	sendmsg(attachment->socket, &message.header, MSG_NOSIGNAL);
	close(ends[1]);
	attachment->pipe = ends[0];
}

static bool take_reply(const struct attachment *attachment, struct attach_reply *reply)
{
	ssize_t size = recv(attachment->socket, reply, sizeof(*reply), 0);

	/* The request was left unread. The kernel says so once, ahead of the reason. */
	if (size < 0 && errno == ECONNRESET)
		size = recv(attachment->socket, reply, sizeof(*reply), 0);
	reply->why.text[sizeof(reply->why.text) - 1] = '\0';
	return size == sizeof(*reply);
}

static void await_start(const struct attachment *attachment)
{
	struct attach_reply reply;

	if (poll(&(struct pollfd){ attachment->socket, POLLIN, 0 }, 1, ANSWER_TIMEOUT_MS) <= 0)
		cli_die("process %d does not answer; is it stopped?", attachment->pid);
	if (!take_reply(attachment, &reply))
		cli_die("process %d hung up; try again", attachment->pid);
	if (reply.error)
		cli_die("process %d cannot record: %s", attachment->pid, reply.why.text);
}

static int catch_signals(void)
{
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGHUP);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	signal(SIGPIPE, SIG_IGN);

	int fd = signalfd(-1, &caught, SFD_CLOEXEC);

	if (fd < 0)
		cli_die("cannot catch signals: %m");
	return fd;
}

/* Returns what read() does. */
static ssize_t take_output(struct attachment *attachment)
{
	static char bytes[PIPE_SIZE];
	ssize_t size = read(attachment->pipe, bytes, sizeof(bytes));

	if (size > 0 && !attachment->trace)
		must_add(&attachment->profile, bytes, size);
	else if (size > 0 && !fwrite(bytes, size, 1, attachment->trace))
		cli_die("cannot write %s: %m", attachment->output);
	return size;
}

/* The first signal asks the process to stop, and a second gives up on it. */
static void await_end(struct attachment *attachment)
{
	struct pollfd fds[] = { { attachment->socket, POLLIN, 0 },
				{ attachment->pipe, POLLIN, 0 },
				{ attachment->signals, POLLIN, 0 } };
	struct signalfd_siginfo info;
	int64_t asked_at = 0;

	while (!fds[0].revents) {
		poll(fds, ARRAY_SIZE(fds), -1);
		if (fds[1].revents && !take_output(attachment))
			fds[1].fd = -1;
		if (!fds[2].revents || read(attachment->signals, &info, sizeof(info)) <= 0)
			continue;

		int64_t now = read_clock(CLOCK_MONOTONIC);

		/* timeout(1) sends each signal twice. */
		if (asked_at && now - asked_at > SECOND)
			cli_die("gave up waiting for process %d", attachment->pid);
		asked_at = asked_at ?: now;
		shutdown(attachment->socket, SHUT_WR);
	}
	while (take_output(attachment) > 0)
		continue;
}

static int finish(struct attachment *attachment, bool quiet)
{
	const char *things = attachment->trace ? "events" : "samples";
	const char *lost = attachment->trace ? "dropped" : "lost";
	struct attach_reply reply;
	struct problem why;
	bool has_reply = take_reply(attachment, &reply);

	if (attachment->trace && fclose(attachment->trace))
		cli_die("cannot write %s: %m", attachment->output);
	if (!has_reply && attachment->trace) {
		cli_note("wrote %s, up to the end of process %d", attachment->output,
			 attachment->pid);
		return EXIT_SUCCESS;
	}
	if (!has_reply)
		cli_die("process %d ended before it had written the profile", attachment->pid);
	if (reply.error)
		cli_die("process %d could not finish: %s", attachment->pid, reply.why.text);
	if (!attachment->trace && output_write(attachment->output, attachment->profile.bytes,
					       attachment->profile.size, &why))
		cli_die("%s", why.text);
	buffer_free(&attachment->profile);
	if (!quiet || reply.lost)
		cli_note("wrote %s: %" PRIu64 " %s, %" PRIu64 " %s", attachment->output,
			 reply.recorded, things, reply.lost, lost);
	if (reply.why.text[0])
		cli_note("%s", reply.why.text);
	return EXIT_SUCCESS;
}

int attach_record(int pid, struct attach_request *request, const char *output, bool quiet)
{
	struct attachment attachment = { .pid = pid, .output = output };
	struct problem why;

	if (output_check(output, &why))
		cli_die("%s", why.text);
	attachment.socket = find_listener(pid);
	send_request(&attachment, request);
	await_start(&attachment);
	attachment.signals = catch_signals();

	/* Only now, so that a refusal does not empty the last trace. */
	if (request->kind == ATTACH_TRACE && !(attachment.trace = fopen(output, "we")))
		cli_die("cannot write %s: %m", output);
	if (!quiet)
		cli_note("process %d is recording; Ctrl-C to stop", pid);
	await_end(&attachment);
	return finish(&attachment, quiet);
}
