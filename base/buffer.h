/* Bytes that grow. Lack of memory sticks, so that a writer checks once, at the end. */
#ifndef GRUNNING_BASE_BUFFER_H
#define GRUNNING_BASE_BUFFER_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* All zeros is empty. */
struct buffer {
	char *bytes;
	size_t size;
	size_t room;
	bool failed;
};

/* Makes room for `more` bytes and a NUL after them. */
static inline bool buffer_reserve(struct buffer *buffer, size_t more)
{
	if (buffer->failed || (buffer->bytes && buffer->room - buffer->size > more))
		return !buffer->failed;

	size_t room = buffer->size + (more > buffer->size ? more : buffer->size) + 64;
	char *bytes = realloc(buffer->bytes, room);

	if (!bytes) {
		buffer->failed = true;
		return false;
	}
	buffer->bytes = bytes;
	buffer->room = room;
	return true;
}

/* Keeps a NUL after the last byte. */
static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!buffer_reserve(buffer, size))
		return;
	if (size)
		memcpy(buffer->bytes + buffer->size, bytes, size);
	buffer->size += size;
	buffer->bytes[buffer->size] = '\0';
}

static inline void buffer_add_string(struct buffer *buffer, const char *string)
{
	buffer_add(buffer, string, strlen(string));
}

/* Appends an item to a list, after `separator` unless it is the first. */
static inline void buffer_add_item(struct buffer *buffer, const char *separator, const char *item)
{
	buffer_add_string(buffer, buffer->size ? separator : "");
	buffer_add_string(buffer, item);
}

static inline const char *buffer_string(const struct buffer *buffer)
{
	return buffer->size ? buffer->bytes : "";
}

/* Gives back the spare room, for a buffer that will be kept. */
static inline void buffer_shrink(struct buffer *buffer)
{
	char *bytes = realloc(buffer->bytes, buffer->size + 1);

	if (bytes) {
		buffer->bytes = bytes;
		buffer->room = buffer->size + 1;
	}
}

static inline void buffer_free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

#endif
