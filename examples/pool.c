/*
 * A plain thread-pool server that bills its tenants. The lines marked "billing" are all that it
 * took.
 *
 * usage: pool [PORT]. A client sends "TENANT ROUNDS", for tenant 0 or 1, and gets a hash back.
 */
#include <grunning/grunning.h> /* billing */
#include <grunning/metrics.h>  /* billing */
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define THREADS 4

static int listener;
static grunning_account *tenants[2]; /* billing */

static unsigned long hash(unsigned long rounds)
{
	unsigned long value = rounds;

	while (rounds--)
		value = value * 6364136223846793005UL + (value >> 32);
	return value;
}

static void handle(int client)
{
	char text[64] = "", *rest;
	grunning_account *request; /* billing */

	if (read(client, text, sizeof(text) - 1) <= 0)
		return;

	unsigned long tenant = strtoul(text, &rest, 10), rounds = strtoul(rest, NULL, 10);

	if (tenant > 1 || grunning_account_create(&request, tenants[tenant], "hash")) /* billing */
		return;
	grunning_account_enter(request); /* billing */
	dprintf(client, "%lx\n", hash(rounds));
	grunning_account_enter(NULL);	   /* billing */
	grunning_account_release(request); /* billing */
}

static void *work(void *unused)
{
	for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client))
		handle(client);
	return unused;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(argc > 1 ? strtoul(argv[1], NULL, 10) : 0),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	grunning_metrics *metrics; /* billing */
	pthread_t thread;

	signal(SIGPIPE, SIG_IGN);
	listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 128) ||
	    getsockname(listener, (struct sockaddr *)&address, &size)) {
		perror("pool");
		return 1;
	}
	if (grunning_account_create(&tenants[0], NULL, "acme") ||   /* billing */
	    grunning_account_create(&tenants[1], NULL, "globex") || /* billing */
	    grunning_metrics_create(&metrics, NULL))		    /* billing */
		return 1;
	printf("requests on port %d, metrics on port %d\n", ntohs(address.sin_port),
	       grunning_metrics_serve(metrics, NULL, 0)); /* billing */
	fflush(stdout);
	for (int i = 1; i < THREADS; i++)
		pthread_create(&thread, NULL, work, NULL);
	work(NULL);
	return 1;
}
