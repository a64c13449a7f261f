/*
 * Measuring and copying a short string at once. Calls to strnlen() and memcpy() would cost more
 * than all the rest of an event.
 */
#ifndef GRUNNING_TRACE_SHORT_TEXT_H
#define GRUNNING_TRACE_SHORT_TEXT_H

#include "base/compiler.h"

#include <string.h>

#define SHORT_TEXT 32 /* bytes, with the NUL */

#if defined(__SSE2__) && !WITH_ASAN && !WITH_TSAN

#include <emmintrin.h>

#define SMALLEST_PAGE 4096

/* Returns a bit for each NUL among the 16 bytes. */
static ALWAYS_INLINE unsigned copy_block(char *to, const char *from)
{
	__m128i block = _mm_loadu_si128((const __m128i *)from);

	_mm_storeu_si128((__m128i *)to, block);
	return _mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_setzero_si128()));
}

/*
 * False if the string has to be copied in some other way. May write SHORT_TEXT bytes in any case.
 * Like libc's own functions it reads past the NUL, but never into another page.
 */
static ALWAYS_INLINE bool short_text_copy(char *to, const char *from, size_t *size)
{
	if (unlikely((uintptr_t)from % SMALLEST_PAGE > SMALLEST_PAGE - SHORT_TEXT))
		return false;

	unsigned nuls = copy_block(to, from);

	if (!nuls && !(nuls = copy_block(to + 16, from + 16) << 16))
		return false;
	*size = (unsigned)__builtin_ctz(nuls);
	return true;
}

#else

static ALWAYS_INLINE bool short_text_copy(char *to, const char *from, size_t *size)
{
	*size = strnlen(from, SHORT_TEXT);
	memcpy(to, from, *size);
	return *size < SHORT_TEXT;
}

#endif

#endif
