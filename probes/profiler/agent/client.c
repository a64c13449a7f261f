/* Calling on a recorder, without ever blocking on it. */
#include "probes/profiler/agent/client.h"

#include "base/atomic.h"
#include "base/time.h"

#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* With tens of thousands of stacks the list of mappings is slow to read. The recorder then tries.
 */
#define MAPS_TIMEOUT (10 * MILLISECOND)

static bool has_timed_out;

bool invitation_read(struct invitation *out, const char **text)
{
	const char *hex = *text;
	size_t length = strcspn(hex, ":");

	if (length != 2 * sizeof(*out))
		return false;
	for (size_t i = 0; i < sizeof(*out); i++)
		((unsigned char *)out)[i] =
			strtoul((char[3]){ hex[2 * i], hex[2 * i + 1] }, NULL, 16);
	*text += length + (hex[length] == ':');
	return out->version == RING_VERSION;
}

/* Fills `text`, which has room for CALL_MAPS_MAX bytes. Returns their number, or 0. */
static size_t read_code_mappings(char *text)
{
	int64_t deadline = read_clock(CLOCK_THREAD_CPUTIME_ID) + MAPS_TIMEOUT;
	int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	char *kept = text, *end = text;
	ssize_t size;

	if (fd < 0)
		return 0;
	while ((size = read(fd, end, text + CALL_MAPS_MAX - end)) > 0) {
		char *line = kept;

		end += size;
		for (char *stop; (stop = memchr(line, '\n', end - line)); line = stop + 1) {
			const char *space = memchr(line, ' ', stop - line);

			if (space && stop - space > 3 && space[3] == 'x')
				kept = (char *)memmove(kept, line, stop + 1 - line) +
				       (stop + 1 - line);
		}
		end = (char *)memmove(kept, line, end - line) + (end - line);
		if (end == text + CALL_MAPS_MAX || read_clock(CLOCK_THREAD_CPUTIME_ID) > deadline)
			break;
	}
	close(fd);
	return size ? 0 : kept - text;
}

static bool reach(int connection, uint64_t id, bool is_abstract)
{
	struct sockaddr_un address;
	socklen_t size = recorder_address(&address, id, is_abstract);

	return connect(connection, (struct sockaddr *)&address, size) == 0;
}

static bool send_message(int connection, const struct invitation *recorder,
			 const struct client_call *call)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_SELF, &usage);

	struct call_message message = {
		.cookie = recorder->config.cookie,
		.call = call->call,
		.obstacle = call->obstacle,
		.has_ledger = call->ring && load(call->ring->header->config.debug),
		.head = call->ring ? load(call->ring->header->head) : 0,
		.cpu_ns = timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime),
		.system_ns = timeval_ns(usage.ru_stime),
	};
	char *maps = !recorder->wants_maps || call->call == CALL_UNLOADED
			     ? MAP_FAILED
			     : mmap(NULL, CALL_MAPS_MAX, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct iovec parts[] = { { &message, sizeof(message) },
				 { maps, maps == MAP_FAILED ? 0 : read_code_mappings(maps) } };
	const int fds[] = { call->ring_fd, call->event_fd };
	size_t fds_size = (call->event_fd < 0 ? 1 : 2) * sizeof(int);
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(fds))];
	} control = { .room = { 0 } };
	struct msghdr whole = {
		.msg_iov = parts,
		.msg_iovlen = parts[1].iov_len ? 2 : 1,
		.msg_control = &control,
		.msg_controllen = call->ring_fd < 0 ? 0 : CMSG_SPACE(fds_size),
	};

	control.header.cmsg_len = CMSG_LEN(fds_size);
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), fds, fds_size);

	bool is_sent = sendmsg(connection, &whole, MSG_NOSIGNAL) > 0;

	if (maps != MAP_FAILED)
		munmap(maps, CALL_MAPS_MAX);
	if (is_sent && call->ring)
		add_fetch(call->ring->header->calls, 1);
	return is_sent;
}

/* Only the wait counts: a process that was itself kept off the CPU has not been held up by us. */
static void await_answer(int connection, uint64_t id, int64_t *time_left)
{
	struct sockaddr_un file;
	struct stat status;
	bool is_answered = false;

	recorder_address(&file, id, false);
	if (load(has_timed_out) || (!stat(file.sun_path, &status) && status.st_mtime))
		return;
	while (!is_answered && *time_left > 0) {
		struct timespec timeout = to_timespec(*time_left);
		int64_t before = read_clock(CLOCK_MONOTONIC);

		is_answered =
			ppoll(&(struct pollfd){ connection, POLLIN, 0 }, 1, &timeout, NULL) > 0;
		*time_left -= read_clock(CLOCK_MONOTONIC) - before;
	}
	if (is_answered)
		return;
	store(has_timed_out, true);
	utimensat(AT_FDCWD, file.sun_path, NULL, AT_SYMLINK_NOFOLLOW);
}

enum call_answer client_call(const struct invitation *recorder, const struct client_call *call)
{
	int saved = errno, cancel_state;
	int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	unsigned char answer = ANSWER_NONE;

	/* None of the calls that we stand in for is a cancellation point. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (connection >= 0 &&
	    (reach(connection, recorder->id, true) ||
	     (errno != EAGAIN && reach(connection, recorder->id, false))) &&
	    send_message(connection, recorder, call) && call->time_left) {
		await_answer(connection, recorder->id, call->time_left);
		/* From here on an answer fails, so both sides agree on whether there was one. */
		shutdown(connection, SHUT_RD);
		recv(connection, &answer, 1, 0);
	}
	if (connection >= 0)
		close(connection);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved;
	return answer;
}
