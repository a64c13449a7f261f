/* Reading the small files of /proc and /sys, without stdio and without allocating. */
#ifndef GRUNNING_BASE_FILE_H
#define GRUNNING_BASE_FILE_H

#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

/* Reads the start of the file as a string. */
static inline bool read_small_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;

	ssize_t length = read(fd, text, size - 1);

	close(fd);
	text[length > 0 ? length : 0] = '\0';
	return length > 0;
}

#endif
