/* Numbers, times and escaped text, without stdio: the drain writes millions of lines a second. */
#include "probes/trace/protocol/line.h"

#include "base/compiler.h"
#include "base/text.h"

#include <sys/utsname.h>

#define HEADER_START                     \
	"#time,event,uid,msg\n"          \
	"0.000000000,trace_version,,1\n" \
	"0.000000000,sync_abs,,"
#define BEFORE_EPOCH "::0.000000000:"

static ALWAYS_INLINE char *put_digits(char *at, uint64_t number, unsigned count)
{
#pragma GCC unroll 4
	for (unsigned i = count; i; number /= 10)
		at[--i] = (char)('0' + number % 10);
	return at + count;
}

char *put_number(char *at, uint64_t number)
{
	unsigned count = 1;

	for (uint64_t rest = number; rest >= 10; rest /= 10)
		count++;
	return put_digits(at, number, count);
}

char *put_time(char *at, int64_t nanos)
{
	uint64_t size = nanos < 0 ? -(uint64_t)nanos : (uint64_t)nanos;
	uint32_t fraction = size % SECOND;

	if (nanos < 0)
		*at++ = '-';
	at = put_number(at, size / SECOND);
	*at++ = '.';
	/* In threes, which the CPU can work on side by side. */
	at = put_digits(at, fraction / 1000000, 3);
	at = put_digits(at, fraction / 1000 % 1000, 3);
	return put_digits(at, fraction % 1000, 3);
}

/* Whether an ASCII character may stand for itself inside a field. */
static ALWAYS_INLINE bool is_plain(unsigned char c)
{
	const uint64_t escaped = UINT32_MAX | 1ULL << '"' | 1ULL << '%' | 1ULL << ',' | 1ULL << ';';

	return c < 64 ? !(escaped >> c & 1) : c < 0x7f;
}

/* Spreadsheets act on these at the start of a cell, and readers trim spaces. */
static bool may_start(char c)
{
	return c != '=' && c != '+' && c != '-' && c != '@' && c != '\'' && c != '#' && c != ' ';
}

static char *put_byte_escaped(char *at, unsigned char byte)
{
	static const char digits[] = "0123456789ABCDEF";

	*at++ = '%';
	*at++ = digits[byte >> 4];
	*at++ = digits[byte & 15];
	return at;
}

char *put_escaped(char *at, const char *text, size_t size)
{
	const char *end = text + size;

	if (size && !may_start(*text))
		at = put_byte_escaped(at, *text++);
	while (text < end) {
		if (likely(is_plain(*text))) {
			*at++ = *text++;
			continue;
		}

		uint32_t character = 0;
		size_t length = utf8_decode(text, end - text, &character);

		if (length > 1 && !text_is_control(character)) {
			at = mempcpy(at, text, length);
			text += length;
		} else {
			at = put_byte_escaped(at, *text++);
		}
	}
	return size && at[-1] == ' ' ? put_byte_escaped(at - 1, ' ') : at;
}

char *put_record(char *at, int64_t time, const char *event, const char *uid, const char *message)
{
	const char *fields[] = { event, uid, message };

	at = put_time(at, time);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		*at++ = ',';
		at = put_escaped(at, fields[i], strlen(fields[i]));
	}
	*at++ = '\n';
	return at;
}

char *put_dropped(char *at, int64_t time, const char *uid, uint64_t count)
{
	char number[24];

	*put_number(number, count) = '\0';
	return put_record(at, time, "trace_dropped", uid, number);
}

char *put_header(char *at, int64_t epoch)
{
	struct utsname system = { 0 };

	uname(&system);
	at = stpcpy(at, HEADER_START);
	at = put_escaped(at, system.nodename, strcspn(system.nodename, ":"));
	at = put_time(stpcpy(at, BEFORE_EPOCH), epoch);
	return stpcpy(at, ":sys\n");
}

int64_t header_epoch(const char *text)
{
	const char *at = strstr(text, BEFORE_EPOCH);
	char *end;

	if (strncmp(text, HEADER_START, strlen(HEADER_START)) != 0 || !at)
		return -1;

	uint64_t seconds = strtoull(at + strlen(BEFORE_EPOCH), &end, 10);
	uint64_t nanos = *end == '.' ? strtoull(end + 1, &end, 10) : SECOND;

	if (seconds >= INT64_MAX / SECOND || nanos >= SECOND || *end != ':')
		return -1;
	return (int64_t)(seconds * SECOND + nanos);
}
