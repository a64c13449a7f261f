/* A dump has two halves: copy with the world stopped and no lock taken, then name and print. */
#include "runtime/scan/scan.h"

#include "base/escape.h"
#include "runtime/scan/symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#define FRAMES_MAX 64

/* Plain pthreads can still spawn while the world is stopped. */
#define EXTRA_ENTRIES 4096

struct dump_entry {
	struct grunning_snapshot snapshot;
	int frames;
	void *addresses[FRAMES_MAX + 1];
};

struct dump {
	struct dump_entry *entries;
	size_t capacity;
	size_t count;
	size_t left_out;
};

static int copy_thread(grunning_task *task, void *arg)
{
	struct dump *dump = arg;
	grt_thread *thread = thread_of(task);

	if (!thread || !thread->stack)
		return 0;
	if (dump->count == dump->capacity) {
		dump->left_out++;
		return 0;
	}

	struct dump_entry *entry = &dump->entries[dump->count];

	entry->snapshot.size = sizeof(entry->snapshot);
	if (grunning_task_snapshot(task, &entry->snapshot))
		return 0;
	if (entry->snapshot.state == GRUNNING_WAIT_SUSPENDED && !load(thread->suspends) &&
	    worker_running(thread)) /* Stopped only for this dump. */
		entry->snapshot.state = thread->announced ? GRUNNING_SYSCALL : GRUNNING_RUNNING;
	entry->frames = grt_backtrace(thread, entry->addresses, FRAMES_MAX + 1);
	dump->count++;
	return 0;
}

static double ms(int64_t nanos)
{
	return (double)nanos / MILLISECOND;
}

static void print_times(FILE *out, const struct grunning_snapshot *thread)
{
	fprintf(out, "    cpu %.3f ms", ms(thread->cpu_ns));
	for (int state = 0; state < GRUNNING_STATES; state++)
		if (thread->state_ns[state] || state == GRUNNING_RUNNING)
			fprintf(out, ", %s %.3f ms", grunning_state_name(state),
				ms(thread->state_ns[state]));
	fprintf(out, "; %" PRIu64 " switches, %" PRIu64 " preemptions\n", thread->switches,
		thread->preemptions);
}

static void print_entry(FILE *out, const struct dump_entry *entry, struct symbol_cache *symbols)
{
	const struct grunning_snapshot *thread = &entry->snapshot;

	fprintf(out, "thread %" PRIu64 " \"%s\"", thread->id, ESCAPED(thread->name));
	fprintf(out, " account \"%s\" [%s]\n", ESCAPED(thread->account),
		grunning_state_name(thread->state));
	print_times(out, thread);
	for (int i = 0; i < entry->frames && i < FRAMES_MAX; i++) {
		/* A return address may lie just behind its function. */
		struct code_location place =
			rt_symbols_find(symbols, (uintptr_t)entry->addresses[i] - (i > 0));
		const char *slash = place.file ? strrchr(place.file, '/') : NULL;

		fprintf(out, "    #%-2d %s", i, place.function ? ESCAPED(place.function) : "?");
		fprintf(out, " (%s+0x%" PRIxPTR ")\n",
			place.file ? ESCAPED(slash ? slash + 1 : place.file) : "?", place.offset);
	}
	fputs(entry->frames > FRAMES_MAX ? "    (deeper frames left out)\n\n" : "\n", out);
}

static int by_id(const void *a, const void *b)
{
	uint64_t first = ((const struct dump_entry *)a)->snapshot.id;
	uint64_t second = ((const struct dump_entry *)b)->snapshot.id;

	return (first > second) - (first < second);
}

static int print_to(FILE *out, const struct dump *dump)
{
	struct symbol_cache *symbols = rt_symbols_open();

	if (!symbols)
		return -ENOMEM;
	qsort(dump->entries, dump->count, sizeof(struct dump_entry), by_id);
	for (size_t i = 0; i < dump->count && !ferror(out); i++)
		print_entry(out, &dump->entries[i], symbols);
	if (dump->left_out)
		fprintf(out, "(%zu more threads left out)\n", dump->left_out);

	int error = fflush(out) || ferror(out) ? -errno : 0;

	rt_symbols_close(symbols);
	return error;
}

/* A stream of our own, without a descriptor of its own: the process may have run out of those. */
static ssize_t write_all(void *fd, const char *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(*(int *)fd, bytes + done, size - done);

		if (written < 0 && errno != EINTR)
			return 0;
		done += written > 0 ? written : 0;
	}
	return (ssize_t)size;
}

static int print(int fd, const struct dump *dump)
{
	FILE *out = fopencookie(&fd, "w", (cookie_io_functions_t){ .write = write_all });

	if (!out)
		return -ENOMEM;

	int error = print_to(out, dump);

	fclose(out);
	return error;
}

int rt_dump(int fd, size_t limit)
{
	int error = grt_stop_world();

	if (error)
		return error;

	size_t wanted = rt_threads_alive() + EXTRA_ENTRIES;
	struct dump dump = { .capacity = wanted < limit ? wanted : limit };
	size_t bytes = dump.capacity * sizeof(struct dump_entry);

	dump.entries = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (dump.entries != MAP_FAILED)
		grunning_task_foreach(copy_thread, &dump);
	grt_start_world();
	if (dump.entries == MAP_FAILED)
		return -ENOMEM;
	error = print(fd, &dump);
	munmap(dump.entries, bytes);
	return error;
}

EXPORT int grt_dump(int fd)
{
	return rt_dump(fd, SIZE_MAX);
}
