/*
 * A traced program that does as its arguments say, in order. It emits test/tick and test/tock, each
 * with its number as the message.
 */
#include "base/time.h"

#include <fcntl.h>
#include <grunning/trace.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static grunning_event *tick, *tock;

static void check(bool holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	_exit(3);
}

static void emit_many(const grunning_event *event, long count)
{
	static long sent;
	char number[24];

	while (count--) {
		snprintf(number, sizeof(number), "%ld", sent++);
		grunning_event_emit(event, "test.1", number);
	}
}

/* The message is CLOCK_MONOTONIC before the event; the next one's comes after it. */
static void emit_clock(void)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, read_clock(CLOCK_MONOTONIC));
	grunning_event_emit(tick, "clock.1", text);
}

/* The child defines an event, which starts its own trace, if `is_traced`. */
static void fork_child(bool is_traced)
{
	int status;
	pid_t child = fork();

	if (!child) {
		if (is_traced)
			grunning_event_define(&tock, "test", "tock");
		emit_many(tock, 1);
		exit(0);
	}
	check(waitpid(child, &status, 0) == child && status == 0, "fork");
}

static void take_descriptors(void)
{
	closefrom(STDERR_FILENO + 1);
	for (int i = 0; i < 8; i++)
		check(open("precious", O_CREAT | O_WRONLY, 0600) >= 0, "open");
}

static void await_file(const char *path)
{
	while (access(path, F_OK))
		usleep(1000);
}

static void obey(const char *word)
{
	const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "";
	long number = strtol(value, NULL, 10);

	if (!strncmp(word, "tick=", 5) || !strncmp(word, "tock=", 5))
		emit_many(word[1] == 'i' ? tick : tock, number);
	else if (!strcmp(word, "clock"))
		emit_clock();
	else if (!strncmp(word, "await=", 6))
		await_file(value);
	else if (!strncmp(word, "touch=", 6))
		check(!close(creat(value, 0600)), value);
	else if (!strncmp(word, "fork=", 5))
		fork_child(number);
	else if (!strncmp(word, "disk=", 5))
		check(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ number, number }), word);
	else if (!strcmp(word, "close"))
		take_descriptors();
	else if (!strcmp(word, "crash"))
		raise(SIGKILL);
	else if (!strcmp(word, "leave"))
		pthread_exit(NULL);
	else
		check(false, word);
}

int main(int argc, char **argv)
{
	check(!grunning_event_define(&tick, "test", "tick") &&
		      !grunning_event_define(&tock, "test", "tock"),
	      "define");
	for (int i = 1; i < argc; i++)
		obey(argv[i]);
	return EXIT_SUCCESS;
}
