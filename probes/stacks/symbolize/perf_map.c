/*
 * Anyone can write in /tmp. So the file counts only if it is a regular one, belongs to the
 * process's user or to root, and has been written since the process began.
 */
#include "probes/stacks/symbolize/perf_map.h"

#include "base/proc.h"
#include "base/text.h"
#include "base/time.h"

#include <search.h>
#include <sys/stat.h>

#define NAME_BYTES_MAX ((size_t)256 << 20) /* of all the entries together */
#define UPDATE_BYTES_MAX ((off_t)256 << 20)
#define BLOCK_SIZE 65536 /* and so the longest line */
#define TAIL_SIZE 32

struct generated_code {
	uint64_t start, end;
	char name[];
};

struct perf_map {
	int folder; /* the process's /tmp, which we can then read after it has gone */
	char file[32];
	uid_t owner;
	int64_t born_ns; /* since the epoch */

	off_t offset;	      /* all before it has been read, */
	char tail[TAIL_SIZE]; /* and ended with this; if not, the file has been written anew */
	bool in_long_line;
	void *tree; /* of struct generated_code, which never overlap */
	size_t bytes;
};

/* The last number on a line of /proc/PID/status. */
static long last_number(const struct buffer *status, const char *key, long otherwise)
{
	const char *line = strstr(buffer_string(status), key);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	return tab ? strtol(tab, NULL, 10) : otherwise;
}

static int64_t birth_of(int pid)
{
	int64_t age = SECOND; /* If it has gone already, it was brief. */
	struct proc_stat stat;

	if (proc_read_stat(pid, 0, &stat))
		age = read_clock(CLOCK_BOOTTIME) -
		      stat.start_time * (SECOND / sysconf(_SC_CLK_TCK));
	return read_clock(CLOCK_REALTIME) - age - SECOND; /* Files' times are coarse. */
}

struct perf_map *perf_map_create(int pid)
{
	struct perf_map *map = calloc(1, sizeof(*map));
	struct buffer status = { 0 };
	char path[64];

	if (!map)
		return NULL;
	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	buffer_read_file(&status, path, SIZE_MAX);
	snprintf(map->file, sizeof(map->file), "perf-%ld.map",
		 last_number(&status, "\nNSpid:", pid));
	map->owner = last_number(&status, "\nUid:", geteuid());
	map->born_ns = birth_of(pid);
	buffer_free(&status);
	snprintf(path, sizeof(path), "/proc/%d/root/tmp", pid);
	if ((map->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		map->folder = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return map;
}

void perf_map_destroy(struct perf_map *map)
{
	if (!map)
		return;
	if (map->folder >= 0)
		close(map->folder);
	tdestroy(map->tree, free);
	free(map);
}

static int by_address(const void *left, const void *right)
{
	const struct generated_code *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct generated_code *find(const struct perf_map *map, uint64_t start, uint64_t end)
{
	struct generated_code **node =
		tfind(&(struct generated_code){ start, end }, &map->tree, by_address);

	return node ? *node : NULL;
}

/* Returns whether it took the place of other code. */
static bool add_line(struct perf_map *map, char *line)
{
	uint64_t start = strtoull(line, &line, 16), end = start + strtoull(line, &line, 16);
	const char *name = line + strspn(line, " \t");
	size_t length = strcspn(name, "\r");
	struct generated_code *code;
	bool replaces = false;

	if (end <= start || name == line || !length)
		return false;
	for (; (code = find(map, start, end)); replaces = true) {
		tdelete(code, &map->tree, by_address);
		map->bytes -= sizeof(*code) + strlen(code->name);
		free(code);
	}
	if (map->bytes > NAME_BYTES_MAX || !(code = calloc(1, sizeof(*code) + length + 1)))
		return replaces;
	code->start = start;
	code->end = end;
	memcpy(code->name, name, length);
	if (tsearch(code, &map->tree, by_address))
		map->bytes += sizeof(*code) + length;
	else
		free(code);
	return replaces;
}

/* A line that has no end yet is left for next time. */
static bool read_lines(struct perf_map *map, int fd, off_t size)
{
	off_t limit = min64(size, map->offset + UPDATE_BYTES_MAX);
	char *block = map->offset < limit ? malloc(BLOCK_SIZE) : NULL;
	bool replaces = false;
	ssize_t got;

	while (block && map->offset < limit &&
	       (got = pread(fd, block, BLOCK_SIZE, map->offset)) > 0) {
		char *line = block;

		for (char *end; (end = memchr(line, '\n', block + got - line)); line = end + 1) {
			*end = '\0';
			replaces |= !map->in_long_line && add_line(map, line);
			map->in_long_line = false;
		}
		if (line == block && got < BLOCK_SIZE)
			break;
		map->in_long_line = line == block;
		map->offset += map->in_long_line ? got : line - block;
	}
	free(block);
	return replaces;
}

static bool read_tail(const struct perf_map *map, int fd, char tail[TAIL_SIZE])
{
	off_t size = min64(map->offset, TAIL_SIZE);

	memset(tail, 0, TAIL_SIZE);
	return pread(fd, tail, size, map->offset - size) == size;
}

static bool is_trusted(const struct perf_map *map, const struct stat *file)
{
	return S_ISREG(file->st_mode) && file->st_nlink == 1 &&
	       (file->st_uid == map->owner || !file->st_uid) &&
	       file->st_mtim.tv_sec * SECOND + file->st_mtim.tv_nsec >= map->born_ns;
}

bool perf_map_update(struct perf_map *map)
{
	int fd = openat(map->folder, map->file, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	char tail[TAIL_SIZE];
	bool replaces = false;
	struct stat file;

	if (fd < 0)
		return false;
	if (!fstat(fd, &file) && is_trusted(map, &file)) {
		if (!read_tail(map, fd, tail) || memcmp(tail, map->tail, TAIL_SIZE) != 0)
			map->offset = map->in_long_line = 0;
		replaces = read_lines(map, fd, file.st_size);
		read_tail(map, fd, map->tail);
	}
	close(fd);
	return replaces;
}

const char *perf_map_find(const struct perf_map *map, uint64_t address)
{
	const struct generated_code *code = find(map, address, address + 1);

	return code ? code->name : NULL;
}
