/* The stat and maps files of proc(5). Nothing here allocates. */
#ifndef GRUNNING_BASE_PROC_H
#define GRUNNING_BASE_PROC_H

#include "base/file.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

struct proc_stat {
	char state; /* R, S, D, T, Z, ... */
	pid_t parent;
	long threads;
	int64_t start_time; /* in clock ticks since boot */
};

/* Field 2 is a name in parentheses that may hold anything, so counting starts behind it. */
static inline bool proc_parse_stat(const char *text, struct proc_stat *stat)
{
	const char *fields[23] = { [2] = strrchr(text, ')') };

	for (int i = 3; i <= 22; i++) {
		const char *space = fields[i - 1] ? strchr(fields[i - 1], ' ') : NULL;

		if (!space)
			return false;
		fields[i] = space + 1;
	}
	*stat = (struct proc_stat){
		.state = *fields[3],
		.parent = (pid_t)strtol(fields[4], NULL, 10),
		.threads = strtol(fields[20], NULL, 10),
		.start_time = strtoll(fields[22], NULL, 10),
	};
	return true;
}

/* `pid` is 0 for this process, and `tid` is 0 for the process as a whole. False if it is gone. */
static inline bool proc_read_stat(pid_t pid, pid_t tid, struct proc_stat *stat)
{
	char process[16] = "self", path[64], text[640];

	if (pid)
		snprintf(process, sizeof(process), "%d", (int)pid);
	if (tid)
		snprintf(path, sizeof(path), "/proc/%s/task/%d/stat", process, (int)tid);
	else
		snprintf(path, sizeof(path), "/proc/%s/stat", process);
	return read_small_file(path, text, sizeof(text)) && proc_parse_stat(text, stat);
}

struct proc_mapping {
	uint64_t start, end, offset;
	dev_t device;
	ino_t inode;	     /* 0 if no file is mapped */
	const char *path;    /* points into the line; may be "" or a name such as "[vdso]" */
	char permissions[5]; /* such as "r-xp" */
};

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH". Cuts the newline off `line`. */
static inline bool proc_parse_mapping(char *line, struct proc_mapping *mapping)
{
	line[strcspn(line, "\n")] = '\0';
	mapping->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	mapping->end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 6) < 6)
		return false;
	memcpy(mapping->permissions, line + 1, 4);
	mapping->permissions[4] = '\0';
	mapping->offset = strtoull(line + 5, &line, 16);

	unsigned device_major = strtoul(line, &line, 16);

	if (*line != ':')
		return false;

	unsigned device_minor = strtoul(line + 1, &line, 16);

	mapping->device = makedev(device_major, device_minor);
	mapping->inode = strtoull(line, &line, 10);
	mapping->path = line + strspn(line, " ");
	return true;
}

#endif
