/* Reads from a pipe that another green thread writes to, and gives up after a second. */
#include <grunning/rt.h>
#include <stdio.h>
#include <unistd.h>

static void greet(void *io)
{
	grt_write(io, "hello", 5, GRT_FOREVER);
	grt_io_close(io);
}

static void start(void *got)
{
	grt_io *reader, *writer;
	int ends[2];

	if (pipe(ends) || grt_io_open(&reader, ends[0]) || grt_io_open(&writer, ends[1]) ||
	    grt_spawn(NULL, greet, writer, NULL))
		return;
	grt_read(reader, got, 5, grt_now() + 1000000000);
	grt_io_close(reader);
}

int main(void)
{
	char got[6] = "";

	return grt_run(start, got, NULL) || !*got || puts(got) < 0;
}
