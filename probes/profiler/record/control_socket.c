/* The recorder's end of the preload's protocol. */
#include "probes/profiler/record/control_socket.h"

#include "base/proc.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int control_socket_open(struct control_socket *control)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t size = sizeof(address);

	*control = (struct control_socket){
		.fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)
	};
	/* Given no name, the kernel picks a free abstract one of five hex digits. */
	if (control->fd < 0 ||
	    bind(control->fd, (struct sockaddr *)&address, sizeof(sa_family_t)) ||
	    listen(control->fd, SOMAXCONN) ||
	    getsockname(control->fd, (struct sockaddr *)&address, &size)) {
		int error = -errno;

		control_socket_close(control);
		return error;
	}
	memcpy(control->name, address.sun_path + 1, sizeof(control->name) - 1);
	return 0;
}

void control_socket_close(struct control_socket *control)
{
	if (control->fd >= 0)
		close(control->fd);
	control->fd = -1;
}

/* A command that root records may well change its user. */
static bool is_descendant(int pid)
{
	struct proc_stat stat;

	for (int depth = 0; pid > 0 && pid != getpid() && depth < 1000; depth++)
		pid = proc_read_stat(pid, 0, &stat) ? stat.parent : 0;
	return pid == getpid();
}

bool control_socket_accept(const struct control_socket *control, struct control_request *request)
{
	int fd = accept4(control->fd, NULL, NULL, SOCK_CLOEXEC);
	struct timeval timeout = { .tv_sec = 5 };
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
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	TEMP_FAILURE_RETRY(recv(fd, &call, 1, 0));
	*request = (struct control_request){ fd, peer.pid, call };
	return true;
}

void control_socket_answer(const struct control_request *request, int fd)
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
	sendmsg(request->fd, &answer, MSG_NOSIGNAL | MSG_DONTWAIT);
	close(request->fd);
}
