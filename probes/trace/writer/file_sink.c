/* The sink for a path. */
#include "probes/trace/protocol/file.h"
#include "probes/trace/protocol/line.h"
#include "probes/trace/writer/sink.h"

#include <poll.h>
#include <string.h>

static struct file_sink {
	struct trace_sink sink;
	struct trace_file file;
	const char *path;
	const char *partition;
	int64_t last_time;
} the = { .file.fd = -1 };

static int offer(UNUSED struct trace_sink *sink, const struct text_chunk *chunk,
		 struct problem *why)
{
	char context[WRITTEN_LINE_MAX], label[PARTITION_MAX + 1];

	snprintf(label, sizeof(label), "%s", program_invocation_short_name);

	char *end = put_record(context, chunk->time, "trace_partition", the.partition, label);

	end = mempcpy(end, chunk->bytes, chunk->recap);
	the.last_time = chunk->time;

	int error = trace_file_append(&the.file, context, end - context,
				      chunk->bytes + chunk->recap, chunk->size - chunk->recap);

	if (error == -EBADF)
		return fail(why, error, "the program closed the descriptor of %s", the.path);
	if (error && error != -EAGAIN)
		return fail(why, error, "cannot write %s: %s", the.path, strerror(-error));
	return error;
}

static void wait_a_while(UNUSED struct trace_sink *sink, int64_t nanos)
{
	struct timespec timeout = to_timespec(nanos);
	struct pollfd pipe = { .fd = the.file.fd, .events = POLLOUT };

	ppoll(&pipe, the.file.is_behind && !S_ISREG(the.file.identity.st_mode), &timeout, NULL);
}

static void close_file(UNUSED struct trace_sink *sink)
{
	trace_file_close(&the.file, the.last_time);
}

int file_sink_open(struct trace_sink **out, const char *path, const char *partition,
		   struct problem *why)
{
	int error = trace_file_open(&the.file, path, why);

	if (error)
		return error;
	the.sink = (struct trace_sink){ offer, wait_a_while, close_file, .reader = 1,
					.epoch = the.file.epoch };
	the.path = path;
	the.partition = partition;
	the.last_time = 0;
	*out = &the.sink;
	return 0;
}

void file_sink_forget(void)
{
	trace_file_forget(&the.file);
}
