/* The output is ASCII, so that no control character of Unicode reaches a terminal. */
#include "tools/grunning/trace/emit.h"

#include "base/text.h"

#define FLUSH_AT (64 << 10)

struct words format_fixed(__int128 number, int decimals)
{
	unsigned __int128 wide =
		number < 0 ? -(unsigned __int128)number : (unsigned __int128)number;
	struct words words;
	char digits[sizeof(words.text)], *out = words.text;
	int count = 0;

	for (; wide > UINT64_MAX; wide /= 10)
		digits[count++] = (char)('0' + wide % 10);
	for (uint64_t rest = (uint64_t)wide; rest || count <= decimals; rest /= 10)
		digits[count++] = (char)('0' + rest % 10);
	if (number < 0)
		*out++ = '-';
	while (count > 0) {
		if (count == decimals)
			*out++ = '.';
		*out++ = digits[--count];
	}
	*out = '\0';
	return words;
}

struct words format_total(__int128 nanos)
{
	if (nanos <= INT64_MAX)
		return format_time((int64_t)nanos);

	struct words words;

	snprintf(words.text, sizeof(words.text), "%.0fs", (double)nanos / 1e9);
	return words;
}

struct words format_moment(int64_t nanos, int64_t step)
{
	int decimals = 9;

	for (; decimals && step % 10 == 0; decimals--) {
		step /= 10;
		nanos /= 10;
	}
	return format_fixed(nanos, decimals);
}

static void flush(struct emitter *out)
{
	fwrite(cli_string(&out->pending), 1, out->pending.size, out->stream);
	out->pending.size = 0;
}

static void begin_value(struct emitter *out, const char *key)
{
	if (out->needs_comma)
		buffer_add(&out->pending, ",", 1);
	out->needs_comma = true;
	if (!key)
		return;
	buffer_add(&out->pending, "\"", 1);
	buffer_add_string(&out->pending, key);
	buffer_add(&out->pending, "\":", 2);
}

void emit_open(struct emitter *out, const char *key, char bracket)
{
	begin_value(out, key);
	buffer_add(&out->pending, &bracket, 1);
	out->needs_comma = false;
}

void emit_close(struct emitter *out, char bracket)
{
	buffer_add(&out->pending, &bracket, 1);
	out->needs_comma = true;
	if (out->pending.size > FLUSH_AT)
		flush(out);
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Returns how many bytes it took. One that is not UTF-8 reads \xNN, as in json_text(). */
static size_t add_escaped(struct buffer *pending, const char *text, size_t size)
{
	uint32_t character = 0;
	size_t length = utf8_decode(text, size, &character);
	char escape[32];

	if (!length)
		snprintf(escape, sizeof(escape), "\\\\x%02x", (unsigned char)*text);
	else if (character == '"' || character == '\\')
		snprintf(escape, sizeof(escape), "\\%c", *text);
	else if (character < 0x10000)
		snprintf(escape, sizeof(escape), "\\u%04x", character);
	else
		snprintf(escape, sizeof(escape), "\\u%04x\\u%04x", 0xd7c0 + (character >> 10),
			 0xdc00 + (character & 0x3ff));
	buffer_add_string(pending, escape);
	return length ? length : 1;
}

void emit_text(struct emitter *out, const char *key, const char *text)
{
	begin_value(out, key);
	buffer_add(&out->pending, "\"", 1);
	while (*text) {
		size_t plain = 0;

		while (is_plain(text[plain]))
			plain++;
		buffer_add(&out->pending, text, plain);
		text += plain;
		if (*text)
			text += add_escaped(&out->pending, text, strnlen(text, 4));
	}
	buffer_add(&out->pending, "\"", 1);
}

void emit_fixed(struct emitter *out, const char *key, __int128 number, int decimals)
{
	struct words words = format_fixed(number, decimals);

	begin_value(out, key);
	buffer_add_string(&out->pending, words.text);
}

void emit_integer(struct emitter *out, const char *key, int64_t number)
{
	emit_fixed(out, key, number, 0);
}

void emit_seconds(struct emitter *out, const char *key, __int128 nanos)
{
	emit_fixed(out, key, nanos, 9);
}

void emit_real(struct emitter *out, const char *key, double number)
{
	char text[32];

	snprintf(text, sizeof(text), "%.9g", number);
	begin_value(out, key);
	buffer_add_string(&out->pending, text);
}

void emit_entity(struct emitter *out, const struct trace *trace, uint32_t entity)
{
	uint32_t title = entity_at(trace, entity)->title;

	emit_text(out, "uid", trace_label(trace, entity, &out->label));
	if (title)
		emit_text(out, "name", text_at(&trace->messages, title));
}

void emit_begin(struct emitter *out, const struct trace *trace)
{
	emit_open(out, NULL, '{');
	emit_text(out, "origin", format_fixed(trace->origin, 9).text);
	emit_fixed(out, "dropped", trace->dropped, 0);
	emit_open(out, "warnings", '[');
	for (size_t at = 0; at < trace->notes.size; at += strlen(trace->notes.bytes + at) + 1)
		emit_text(out, NULL, trace->notes.bytes + at);
	emit_close(out, ']');
}

void emit_end(struct emitter *out)
{
	buffer_add_string(&out->pending, "}\n");
	flush(out);
	buffer_free(&out->pending);
	buffer_free(&out->label);
}
