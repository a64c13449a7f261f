/* gzip, from memory to memory. */
#ifndef GRUNNING_FORMAT_GZIP_H
#define GRUNNING_FORMAT_GZIP_H

#include "base/buffer.h"
#include "base/problem.h"

bool gzip_detect(const void *bytes, size_t size);

/* Appends to `out`. -EFBIG, -ENOMEM. */
int gzip_pack(struct buffer *out, const void *bytes, size_t size);

/* Fills an empty `out`, and gives up as soon as it passes `limit`. -EBADMSG, -EFBIG, -ENOMEM. */
int gzip_unpack(struct buffer *out, const void *bytes, size_t size, size_t limit,
		struct problem *why);

#endif
