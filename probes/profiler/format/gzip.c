/* zlib's streams, with a bound on what comes out. */
#include "probes/profiler/format/gzip.h"

#include <errno.h>
#include <limits.h>

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW (16 + MAX_WBITS)
#define STEP ((size_t)256 << 10)

bool gzip_detect(const void *bytes, size_t size)
{
	return size >= 2 && !memcmp(bytes, "\x1f\x8b", 2);
}

int gzip_pack(struct buffer *out, const void *bytes, size_t size)
{
	z_stream stream = { .next_in = bytes, .avail_in = size };
	int status = Z_MEM_ERROR;

	if (size > INT_MAX)
		return -EFBIG;
	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	stream.avail_out = deflateBound(&stream, size);
	if (buffer_reserve(out, stream.avail_out)) {
		stream.next_out = (Bytef *)out->bytes + out->size;
		status = deflate(&stream, Z_FINISH);
		out->size += stream.total_out;
	}
	deflateEnd(&stream);
	return status == Z_STREAM_END ? 0 : -ENOMEM;
}

static int inflate_all(z_stream *stream, struct buffer *out, size_t limit, struct problem *why)
{
	for (;;) {
		if (!buffer_reserve(out, STEP))
			return fail(why, -ENOMEM, "out of memory");
		stream->next_out = (Bytef *)out->bytes + out->size;
		stream->avail_out = STEP;

		int status = inflate(stream, Z_NO_FLUSH);

		out->size += STEP - stream->avail_out;
		if (out->size > limit)
			return fail(why, -EFBIG, "too large: it unpacks to more than %zu MiB",
				    limit >> 20);
		if (status == Z_STREAM_END && !stream->avail_in)
			return 0;
		if (status == Z_STREAM_END && !gzip_detect(stream->next_in, stream->avail_in))
			return fail(why, -EBADMSG, "damaged: stray bytes follow the gzip data");
		if (status == Z_STREAM_END) /* A gzip file may have several members. */
			status = inflateReset(stream);
		if (status == Z_BUF_ERROR)
			return fail(why, -EBADMSG, "cut short: the gzip data ends too soon");
		if (status == Z_MEM_ERROR)
			return fail(why, -ENOMEM, "out of memory");
		if (status != Z_OK)
			return fail(why, -EBADMSG, "damaged gzip data: %s",
				    stream->msg ? stream->msg : zError(status));
	}
}

int gzip_unpack(struct buffer *out, const void *bytes, size_t size, size_t limit,
		struct problem *why)
{
	z_stream stream = { .next_in = bytes, .avail_in = size };

	if (size > INT_MAX)
		return fail(why, -EFBIG, "too large");
	if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
		return fail(why, -ENOMEM, "out of memory");

	int error = inflate_all(&stream, out, limit, why);

	inflateEnd(&stream);
	return error;
}
