/*
 * The bpf sampler's user side: loading, attaching and draining.
 *
 * A clock is sampled on each CPU, and the program picks out our processes. An event of each thread
 * would start a full period in every new one, and so miss short threads and processes. Other events
 * are counted by thread, since a CPU's count is partly other processes'.
 */
#include "probes/profiler/sample/bpf.h"

#include "base/buffer.h"
#include "base/compiler.h"
#include "base/time.h"
#include "probes/inspect/layout.h"
#include "probes/profiler/sample/bpf_settings.h"
#include "probes/profiler/sample/event.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert(SAMPLE_NAME_SIZE == GRUNNING_TASK_NAME_MAX + 1, "names are copied whole");

/* The compiled program, from the build tree. */
__asm__(".pushsection .rodata\n"
	".balign 8\n"
	".globl bpf_object_start, bpf_object_end\n"
	".hidden bpf_object_start, bpf_object_end\n"
	"bpf_object_start: .incbin \"probes/profiler/sample/sampler.bpf.o\"\n"
	"bpf_object_end: .popsection");

extern HIDDEN const char bpf_object_start[], bpf_object_end[];

struct bpf_sampler {
	struct bpf_sampler_options options;
	struct bpf_object *object;
	struct ring_buffer *ring;
	struct counters counters;
	struct buffer pages; /* of void *: each keeps the event of one CPU open */
	uint64_t until;
};

static int map_fd(const struct bpf_sampler *sampler, const char *name)
{
	return bpf_object__find_map_fd_by_name(sampler->object, name);
}

static int on_sample(void *arg, void *data, UNUSED size_t size)
{
	struct bpf_sampler *sampler = arg;
	const struct sample *sample = data;

	sampler->options.sampled(sampler->options.arg, sample);
	/* An error is the only way to make libbpf stop while samples keep coming. */
	return sample->time > sampler->until ? -EINTR : 0;
}

#define SOURCE(field)                                                                      \
	{                                                                                  \
		offsetof(struct grunning_debug, offsets.field), offsets_of_version_1.field \
	}

static int write_settings(const struct bpf_sampler *sampler)
{
	int64_t now = read_clock(CLOCK_MONOTONIC), offset = monotonic_namespace_offset();
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace))
		return -errno;

	struct bpf_settings settings = {
		.period = sampler->options.period,
		.pid_namespace = namespace.st_ino,
		.wake_at = sampler->options.ring_size / 4,
		.clock_offset = offset,
		.children_since = sampler->options.follows_children ? now - offset : INT64_MAX,
		.is_per_cpu = sampler->options.is_time,
		.debug_version = GRUNNING_DEBUG_VERSION,
		.worker_states = WORKER_STATES,
		.first_unattached_state = WORKER_PLAIN,
		.debug_tls_offset = offsetof(struct grunning_debug, worker_tls_offset),
		.fields = {
			[FIELD_WORKER_STATE] = SOURCE(worker.state),
			[FIELD_WORKER_TASK] = SOURCE(worker.task),
			[FIELD_WORKER_ACCOUNT] = SOURCE(worker.account),
			[FIELD_TASK_ID] = SOURCE(task.id),
			[FIELD_TASK_NAME] = SOURCE(task.name),
			[FIELD_TASK_STACK_LOW] = SOURCE(task.stack_low),
			[FIELD_TASK_STACK_HIGH] = SOURCE(task.stack_high),
			[FIELD_ACCOUNT_PATH] = SOURCE(account.path),
		},
	};

	return bpf_map_update_elem(map_fd(sampler, "settings"), &(uint32_t){ 0 }, &settings,
				   BPF_ANY);
}

static int load_program(struct bpf_sampler *sampler)
{
	struct bpf_object *object =
		bpf_object__open_mem(bpf_object_start, bpf_object_end - bpf_object_start, NULL);
	size_t ring_size = getpagesize();

	if (!(sampler->object = object))
		return -errno;
	while (ring_size < sampler->options.ring_size)
		ring_size *= 2;
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "samples"), ring_size);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "scratch"),
				 libbpf_num_possible_cpus());

	int error = bpf_object__load(object);

	if (error || (error = write_settings(sampler)))
		return error;
	sampler->ring = ring_buffer__new(map_fd(sampler, "samples"), on_sample, sampler, NULL);
	return sampler->ring ? 0 : -errno;
}

static int explain(int error, struct problem *why)
{
	if (error == -EPERM)
		return fail(why, error, "it needs root, or CAP_BPF and CAP_PERFMON");
	if (error == -ENOMEM)
		return fail(why, error, "out of memory");
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return fail(why, -ENOTSUP, "it needs a kernel built with CONFIG_DEBUG_INFO_BTF");
	return fail(why, -ENOTSUP, "the kernel refused the program (%s); it needs Linux 5.15",
		    strerror(-error));
}

int bpf_sampler_open(struct bpf_sampler **out, const struct bpf_sampler_options *options,
		     struct problem *why)
{
	if (syscall_is_fatal(SYS_bpf) || syscall_is_fatal(SYS_perf_event_open))
		return fail(why, -EPERM, "a seccomp filter forbids it");

	struct bpf_sampler *sampler = calloc(1, sizeof(*sampler));

	if (!sampler)
		return explain(-ENOMEM, why);
	sampler->options = *options;

	/* libbpf's printing is global, and the program may have its own use for it. */
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	int error = load_program(sampler);

	libbpf_set_print(print);
	if (error) {
		bpf_sampler_close(sampler);
		return explain(error, why);
	}
	*out = sampler;
	return 0;
}

void bpf_sampler_close(struct bpf_sampler *sampler)
{
	if (!sampler)
		return;
	bpf_sampler_detach(sampler);
	ring_buffer__free(sampler->ring);
	bpf_object__close(sampler->object);
	free(sampler);
}

/* A mapping holds the event in place of a descriptor, and a forked child does not inherit it. */
static int attach_to_cpu(struct bpf_sampler *sampler, const struct perf_event_attr *attr, int cpu)
{
	int fd = event_open(attr, -1, cpu), error = 0;

	if (fd < 0)
		return fd == -ENODEV ? 0 : fd; /* The CPU is offline. */

	void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED || ioctl(fd, PERF_EVENT_IOC_SET_BPF, sampler->counters.program))
		error = -errno;
	if (page != MAP_FAILED)
		buffer_add(&sampler->pages, &page, sizeof(page));
	if (page != MAP_FAILED && sampler->pages.failed)
		munmap(page, getpagesize());
	close(fd);
	return sampler->pages.failed ? -ENOMEM : error;
}

int bpf_sampler_attach(struct bpf_sampler *sampler, const struct sampled_event *event, int pid,
		       bool from_exec, struct problem *why)
{
	int program = bpf_program__fd(bpf_object__next_program(sampler->object, NULL));
	struct perf_event_attr attr = event->attr;
	int error = 0;

	attr.sample_period = sampler->options.period;
	sampler->counters.program = program;
	sampler->counters.limit = sampler->options.descriptors_max;
	if (event->is_time) {
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
		attr.exclude_idle = 1;
		for (int cpu = 0; !error && cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
			error = attach_to_cpu(sampler, &attr, cpu);
	} else {
		attr.inherit = 1;
		attr.disabled = attr.enable_on_exec = from_exec;
		error = counters_open(&sampler->counters, &attr, pid, -1);
	}
	return error ? event_explain(error, why) : 0;
}

void bpf_sampler_detach(struct bpf_sampler *sampler)
{
	for (size_t i = 0; i < sampler->pages.size / sizeof(void *); i++)
		munmap(((void **)sampler->pages.bytes)[i], getpagesize());
	buffer_free(&sampler->pages);
	counters_close(&sampler->counters);
}

void bpf_sampler_set_ledger(struct bpf_sampler *sampler, int pid, uint64_t address)
{
	bpf_map_update_elem(map_fd(sampler, "ledgers"), &pid, &address, BPF_ANY);
}

void bpf_sampler_forget(struct bpf_sampler *sampler, int pid)
{
	bpf_map_delete_elem(map_fd(sampler, "ledgers"), &pid);
}

int bpf_sampler_fd(const struct bpf_sampler *sampler)
{
	return ring_buffer__epoll_fd(sampler->ring);
}

void bpf_sampler_drain(struct bpf_sampler *sampler, uint64_t until)
{
	sampler->until = until;
	ring_buffer__consume(sampler->ring);
}

uint64_t bpf_sampler_lost(const struct bpf_sampler *sampler)
{
	struct bpf_settings settings = { 0 };

	bpf_map_lookup_elem(map_fd(sampler, "settings"), &(uint32_t){ 0 }, &settings);
	return settings.lost;
}
