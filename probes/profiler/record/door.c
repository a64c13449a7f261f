/* The recorder's end of the preload's protocol. */
#include "probes/profiler/record/door.h"

#include "base/proc.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int door_open(struct door *door)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t size = sizeof(address);

	*door = (struct door){ .fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK,
					    0) };
	/* Given no name, the kernel picks a free abstract one of five hex digits. */
	if (door->fd < 0 || bind(door->fd, (struct sockaddr *)&address, sizeof(sa_family_t)) ||
	    listen(door->fd, SOMAXCONN) ||
	    getsockname(door->fd, (struct sockaddr *)&address, &size)) {
		int error = -errno;

		door_close(door);
		return error;
	}
	memcpy(door->name, address.sun_path + 1, sizeof(door->name) - 1);
	return 0;
}

void door_close(struct door *door)
{
	if (door->fd >= 0)
		close(door->fd);
	door->fd = -1;
}

/* A command that root records may well change its user. */
static bool is_descendant(int pid)
{
	struct proc_stat stat;

	for (int depth = 0; pid > 0 && pid != getpid() && depth < 1000; depth++)
		pid = proc_read_stat(pid, 0, &stat) ? stat.parent : 0;
	return pid == getpid();
}

bool door_accept(const struct door *door, struct caller *caller)
{
	int fd = accept4(door->fd, NULL, NULL, SOCK_CLOEXEC);
	struct timeval patience = { .tv_sec = 5 };
	struct ucred peer;
	unsigned char call = 0;

	if (fd < 0)
		return false;
	/* An abstract socket has no file mode to keep others out. */
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) ||
	    (peer.uid != geteuid() && !is_descendant(peer.pid))) {
		close(fd);
		return false;
	}
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	TEMP_FAILURE_RETRY(recv(fd, &call, 1, 0));
	*caller = (struct caller){ fd, peer.pid, call };
	return true;
}

void door_answer(const struct caller *caller, int fd)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(fd))];
	} control = { .room = { 0 } };
	struct msghdr answer = {
		.msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = fd < 0 ? 0 : sizeof(control),
	};

	control.header.cmsg_len = CMSG_LEN(sizeof(fd));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	sendmsg(caller->fd, &answer, MSG_NOSIGNAL | MSG_DONTWAIT);
	close(caller->fd);
}
