/* Reads perf's buffers, one for each CPU, and merges them by time. See perf_event_open(2). */
#include "probes/profiler/sample/perf_stream.h"

#include "base/atomic.h"
#include "base/compiler.h"
#include "base/file.h"
#include "probes/profiler/sample/event.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <time.h>

#define NEWS_BUFFER ((size_t)256 << 10)
#define SAMPLE_BUFFER ((size_t)4 << 20) /* or as much as may be locked */
#define STACK_BYTES 32768		/* the kernel writes this many, used or not */

/* The DWARF numbers of the registers that we ask for, in the kernel's order. */
#ifdef __x86_64__
#define WANTED_REGISTERS 0xff01ff
static const unsigned char register_order[] = { 0, 3, 2,  1,  4,  5,  6,  7, 16,
						8, 9, 10, 11, 12, 13, 14, 15 };
#define DWARF_NUMBER(index) register_order[index]
#else
#define WANTED_REGISTERS ALL_REGISTERS
#define DWARF_NUMBER(index) (index)
#endif

struct task_record {
	struct perf_event_header header;
	uint32_t pid, parent;
};

struct mmap_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

struct sample_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time;
	uint64_t abi; /* the rest is there only for PERF_SAMPLE_REGS_ABI_64 */
	uint64_t registers[REGISTER_COUNT];
	uint64_t room;
	unsigned char stack[]; /* `room` bytes, and then how many of them are real */
};

struct perf_stream {
	struct perf_stream_listener listener;
	uint64_t period;
	int64_t clock_offset; /* from the times of records to ours */
	struct counters counters;
	int epoll;
	struct sample *sample;
	uint64_t record[65536 / 8];
	size_t buffer_count;
	struct perf_event_mmap_page *buffers[];
};

static struct perf_event_attr perf_stream_attr(const struct perf_stream_options *options)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
	};

	if (options->event) {
		attr = options->event->attr;
		attr.sample_period = options->period;
		attr.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = WANTED_REGISTERS;
		attr.sample_stack_user = STACK_BYTES;
	}
	attr.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.sample_id_all = 1;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	attr.inherit = attr.exclude_kernel = attr.exclude_hv = 1;
	attr.disabled = attr.enable_on_exec = options->from_exec;
	attr.inherit_thread = attr.remove_on_exec = options->is_one_program;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	/* Wake at once, so that a file is opened before anyone can replace it. */
	attr.watermark = attr.wakeup_watermark = 1;
	return attr;
}

/* Maps a buffer for the counters from `first` on, which are all of one CPU. */
static int add_buffer(struct perf_stream *stream, size_t first, size_t size)
{
	const int *fds = stream->counters.fds;
	size_t page = getpagesize();
	void *buffer;

	while ((buffer = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fds[first],
			      0)) == MAP_FAILED)
		if ((size /= 2) < page)
			return -ENOMEM;
	stream->buffers[stream->buffer_count++] = buffer;
	for (size_t i = first; i < stream->counters.count; i++) {
		if (i > first && ioctl(fds[i], PERF_EVENT_IOC_SET_OUTPUT, fds[first]))
			return -errno;
	}
	/* By edge: the descriptor of a thread that has exited is readable for ever. */
	return epoll_ctl(stream->epoll, EPOLL_CTL_ADD, fds[first],
			 &(struct epoll_event){ .events = EPOLLIN | EPOLLET })
		       ? -errno
		       : 0;
}

int perf_stream_open(struct perf_stream **out, const struct perf_stream_options *options,
		     const struct perf_stream_listener *listener)
{
	struct perf_event_attr attr = perf_stream_attr(options);
	int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	struct perf_stream *stream = calloc(1, sizeof(*stream) + cpus * sizeof(void *));
	size_t size = options->event ? SAMPLE_BUFFER : NEWS_BUFFER;

	if (!stream)
		return -ENOMEM;
	stream->listener = *listener;
	stream->period = options->period;
	stream->clock_offset = monotonic_namespace_offset();
	stream->sample = calloc(1, sizeof(*stream->sample) + STACK_BYTES);
	stream->epoll = epoll_create1(EPOLL_CLOEXEC);

	int error = !stream->sample ? -ENOMEM : stream->epoll < 0 ? -errno : 0;

	/* A user may lock 512 KiB for each CPU, and 8 MiB besides: leave some for the last CPU. */
	while (size > 2 * NEWS_BUFFER && size * cpus > SAMPLE_BUFFER)
		size /= 2;
	for (int cpu = 0; !error && cpu < cpus; cpu++) {
		size_t first = stream->counters.count;

		error = counters_open(&stream->counters, &attr, options->pid, cpu);
		if (!error)
			error = add_buffer(stream, first, size);
		else if (error == -ENODEV) /* The CPU is offline. */
			error = 0;
	}
	if (error)
		perf_stream_close(stream);
	else
		*out = stream;
	return error;
}

void perf_stream_close(struct perf_stream *stream)
{
	if (!stream)
		return;
	for (size_t i = 0; i < stream->buffer_count; i++)
		munmap(stream->buffers[i],
		       stream->buffers[i]->data_offset + stream->buffers[i]->data_size);
	counters_close(&stream->counters);
	if (stream->epoll >= 0)
		close(stream->epoll);
	free(stream->sample);
	free(stream);
}

int perf_stream_fd(const struct perf_stream *stream)
{
	return stream->epoll;
}

void perf_stream_acknowledge(struct perf_stream *stream)
{
	struct epoll_event events[64];

	epoll_wait(stream->epoll, events, ARRAY_SIZE(events), 0);
}

/* Copies from `offset` bytes into the oldest record, which may wrap. */
static void peek(const struct perf_event_mmap_page *buffer, size_t offset, void *out, size_t size)
{
	const char *data = (const char *)buffer + buffer->data_offset;
	size_t start = (buffer->data_tail + offset) % buffer->data_size;
	size_t before_wrap = min64((int64_t)size, (int64_t)(buffer->data_size - start));

	memcpy(out, data + start, before_wrap);
	memcpy((char *)out + before_wrap, data, size - before_wrap);
}

/* UINT64_MAX if the buffer is empty. Every record but a sample ends with its time. */
static uint64_t oldest_time(const struct perf_event_mmap_page *buffer)
{
	struct perf_event_header header;
	uint64_t time;

	if (load_acquire(buffer->data_head) == buffer->data_tail)
		return UINT64_MAX;
	peek(buffer, 0, &header, sizeof(header));
	peek(buffer,
	     header.type == PERF_RECORD_SAMPLE ? offsetof(struct sample_record, time)
					       : header.size - sizeof(time),
	     &time, sizeof(time));
	return time;
}

static void tell_sample(struct perf_stream *stream, const struct sample_record *record)
{
	struct sample *sample = stream->sample;
	char path[64];

	*sample = (struct sample){
		.time = record->time + stream->clock_offset,
		.weight = stream->period,
		.count = 1,
		.thread_id = record->tid,
		.pid = record->pid,
		.flags = SAMPLE_NO_STACK,
	};
	snprintf(path, sizeof(path), "/proc/%u/task/%u/comm", record->pid, record->tid);
	read_small_file(path, sample->name, sizeof(sample->name));
	sample->name[strcspn(sample->name, "\n")] = '\0';
	if (record->abi == PERF_SAMPLE_REGS_ABI_64) {
		sample->flags = 0;
		for (int i = 0; i < REGISTER_COUNT; i++)
			register_set(&sample->registers, DWARF_NUMBER(i), record->registers[i]);
		if (record->room)
			sample->stack_size = *(const uint64_t *)(record->stack + record->room);
		sample->stack_start = sample->registers.value[REGISTER_SP];
		memcpy(sample->stack, record->stack, sample->stack_size);
	}
	stream->listener.sampled(stream->listener.arg, sample);
}

static void tell(struct perf_stream *stream, const void *record)
{
	const struct perf_stream_listener *listener = &stream->listener;
	const struct task_record *task = record;
	const struct mmap_record *map = record;

	switch (task->header.type) {
	case PERF_RECORD_MMAP2:
		listener->mapped(listener->arg, (int)map->pid,
				 &(struct proc_mapping){ map->start, map->start + map->size,
							 map->offset,
							 makedev(map->major, map->minor),
							 map->inode, map->path, "r-xp" });
		break;
	case PERF_RECORD_FORK:
		if (task->pid != task->parent)
			listener->forked(listener->arg, (int)task->parent, (int)task->pid);
		break;
	case PERF_RECORD_COMM:
		if (task->header.misc & PERF_RECORD_MISC_COMM_EXEC)
			listener->execed(listener->arg, (int)task->pid);
		break;
	case PERF_RECORD_LOST:
		listener->lost(listener->arg, ((const struct lost_record *)record)->count);
		break;
	case PERF_RECORD_SAMPLE:
		tell_sample(stream, record);
	}
}

void perf_stream_advance(struct perf_stream *stream, uint64_t until)
{
	for (;;) {
		struct perf_event_mmap_page *first = NULL;
		struct perf_event_header header;
		uint64_t earliest = until - stream->clock_offset;

		for (size_t i = 0; i < stream->buffer_count; i++) {
			uint64_t time = oldest_time(stream->buffers[i]);

			if (time <= earliest) {
				earliest = time;
				first = stream->buffers[i];
			}
		}
		if (!first)
			return;
		peek(first, 0, &header, sizeof(header));
		peek(first, 0, stream->record, header.size);
		store_release(first->data_tail, first->data_tail + header.size);
		tell(stream, stream->record);
	}
}
