/* Starting, calling and stopping the processes that cluster.h describes. */
#include "examples/rebalance/cluster.h"

#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEIGHBOURS 2

/* They outrank their node by this much, or they would be lost in the crowd on a busy machine. */
#define FIRST_NODE_NICENESS 5

#define TIMEOUT_SECONDS 60 /* for one reply */

static struct node {
	pid_t process;
	int socket;
} nodes[NODES];

static pid_t neighbours[NEIGHBOURS];

static pid_t fork_child(void)
{
	pid_t parent = getpid(), child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(1);
	return child;
}

static void start_neighbour(pid_t *process)
{
	*process = fork_child();
	if (!*process) {
		raise(SIGSTOP);
		for (;;)
			__asm__ volatile("");
	}
	waitpid(*process, NULL, WUNTRACED);
}

static void start_node(struct node *node)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *any = (struct sockaddr *)&address;
	struct timeval timeout = { .tv_sec = TIMEOUT_SECONDS };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	node->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    setsockopt(node->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    setsockopt(node->socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    bind(listener, any, size) || listen(listener, 1) || getsockname(listener, any, &size) ||
	    connect(node->socket, any, size))
		err(1, "cannot connect on loopback");
	node->process = fork_child();
	if (!node->process) {
		for (const struct node *other = nodes; other <= node; other++)
			close(other->socket);
		if (node == nodes)
			setpriority(PRIO_PROCESS, 0,
				    getpriority(PRIO_PROCESS, 0) + FIRST_NODE_NICENESS);
		run_node(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
		exit(0);
	}
	close(listener);
}

void cluster_start(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		err(1, "cannot keep to one CPU");
	for (int i = 0; i < NEIGHBOURS; i++)
		start_neighbour(&neighbours[i]);
	for (int i = 0; i < NODES; i++)
		start_node(&nodes[i]);
}

void cluster_stop(void)
{
	for (int i = 0; i < NEIGHBOURS; i++) {
		kill(neighbours[i], SIGKILL);
		waitpid(neighbours[i], NULL, 0);
	}
	for (int i = 0; i < NODES; i++) {
		int status;

		close(nodes[i].socket);
		if (waitpid(nodes[i].process, &status, 0) < 0 || status)
			errx(1, "node %d failed", i);
	}
}

static void send_to(int node, const void *bytes, size_t size)
{
	if (send(nodes[node].socket, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
		err(1, "node %d", node);
}

static void receive_from(int node, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = recv(nodes[node].socket, (char *)bytes + done, size - done, 0);

		if (got > 0)
			done += got;
		else if (!got || errno != EINTR) /* That comes of being stopped and continued. */
			errx(1, "node %d does not answer", node);
	}
}

void cluster_call(int node, struct node_message *message)
{
	send_to(node, message, sizeof(*message));
	receive_from(node, message, sizeof(*message));
}

void cluster_move(int round, int shard, int from, int to)
{
	struct node_message message = { .operation = EXPORT, .round = round, .shard = shard };

	cluster_call(from, &message);

	void *image = malloc(message.image_size);

	if (!image)
		err(1, "shard %d", shard);
	receive_from(from, image, message.image_size);
	message.operation = IMPORT;
	send_to(to, &message, sizeof(message));
	send_to(to, image, message.image_size);
	receive_from(to, &message, sizeof(message));
	free(image);
}

void cluster_set_noise(bool on)
{
	for (int i = 0; i < NEIGHBOURS; i++)
		kill(neighbours[i], on ? SIGCONT : SIGSTOP);
}
