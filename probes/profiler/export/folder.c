/* A folder of pprof files, one for each window and type. Several processes may share it. */
#include "base/output.h"
#include "base/time.h"
#include "probes/profiler/export/backends.h"
#include "probes/profiler/format/pprof.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

/* Nothing else in the folder is ever removed. As in cpu-20310102T030405.678901Z-4242.pb.gz. */
#define FOUR "[0-9][0-9][0-9][0-9]"
#define OUR_FILES "[a-z]*-" FOUR FOUR "T" FOUR "[0-9][0-9]." FOUR "[0-9][0-9]Z-[0-9]*.pb.gz"

/* Listing a large folder takes at most one part in this many of a CPU. */
#define PRUNING_COST_RATIO 500

/* Listing is always worth this much. */
#define PRUNING_COST_FREE (2 * MILLISECOND)

struct old_file {
	int64_t written_ns;
	int64_t bytes;
	char name[96];
};

static int prepare(const char *path, struct problem *why)
{
	if (mkdir(path, 0777) == 0 || errno == EEXIST)
		return 0;
	return fail(why, -errno, "cannot make the folder %s: %m", path);
}

int folder_open(struct folder *folder, const struct destination *destination, struct problem *why)
{
	char probe[PATH_MAX + 16];
	int error = prepare(destination->address, why);

	*folder = (struct folder){ .destination = destination };
	snprintf(probe, sizeof(probe), "%s/cpu.pb.gz", destination->address);
	if (!error && (error = output_check(probe, NULL)))
		problem_set(why, "cannot write in %s: %s", destination->shown, strerror(-error));
	return error;
}

int folder_encode(const struct destination *destination, const struct profile *profile,
		  int64_t opened_ns, struct payload *payload)
{
	char date[32], name[128];
	struct tm parts;

	strftime(date, sizeof(date), "%Y%m%dT%H%M%S",
		 gmtime_r(&(time_t){ opened_ns / SECOND }, &parts));
	snprintf(name, sizeof(name), "/%.32s-%s.%06dZ-%d.pb.gz",
		 profile_string(profile, profile->kind), date,
		 (int)(opened_ns % SECOND / MICROSECOND), getpid());
	buffer_add_string(&payload->address, destination->address);
	buffer_add_string(&payload->address, name);
	return pprof_encode(profile, &payload->body);
}

/* Appends a struct old_file for each of ours, and for each draft that a crash left behind. */
static void list_files(DIR *listing, struct buffer *files)
{
	for (struct dirent *entry; (entry = readdir(listing));) {
		struct old_file file = { 0 };
		struct stat status;

		if ((fnmatch(OUR_FILES, entry->d_name, 0) &&
		     fnmatch(OUTPUT_DRAFTS, entry->d_name, 0)) ||
		    !memccpy(file.name, entry->d_name, '\0', sizeof(file.name)) ||
		    fstatat(dirfd(listing), file.name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		file.written_ns = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
		file.bytes = max64(status.st_size, status.st_blocks * 512);
		buffer_add(files, &file, sizeof(file));
	}
}

static int newest_first(const void *a, const void *b)
{
	const struct old_file *one = a, *other = b;

	return (one->written_ns < other->written_ns) - (one->written_ns > other->written_ns);
}

/* Leaves room for `coming` more bytes. */
static void prune(const struct destination *destination, int64_t coming)
{
	int64_t now = read_clock(CLOCK_REALTIME), room = (destination->keep_mib << 20) - coming;
	DIR *listing = opendir(destination->address);
	struct buffer list = { 0 };

	if (!listing)
		return;
	list_files(listing, &list);

	struct old_file *files = (struct old_file *)list.bytes;
	size_t count = list.size / sizeof(*files);

	if (count)
		qsort(files, count, sizeof(*files), newest_first);
	for (size_t i = 0; i < count; i++)
		if ((room -= files[i].bytes) < 0 ||
		    now - files[i].written_ns > destination->keep_ns)
			unlinkat(dirfd(listing), files[i].name, 0);
	buffer_free(&list);
	closedir(listing);
}

/* Old files go first, so that a disk which they have filled recovers. */
enum delivery_status folder_deliver(void *transport, const struct payload *payload,
				    struct delivery_attempt *attempt)
{
	struct folder *folder = transport;
	int64_t now = read_clock(CLOCK_MONOTONIC);

	if (now >= folder->next_pruning) {
		int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID);

		prune(folder->destination, (int64_t)payload->body.size);

		int64_t cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - before;

		folder->next_pruning = now + (cost - PRUNING_COST_FREE) * PRUNING_COST_RATIO;
	}
	if (prepare(folder->destination->address, &attempt->why) ||
	    output_write(payload->address.bytes, payload->body.bytes, payload->body.size,
			 &attempt->why))
		return REFUSED;
	return DELIVERED;
}
