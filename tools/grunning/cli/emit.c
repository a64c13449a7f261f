/* The output is ASCII, so that no control character of Unicode reaches a terminal. */
#include "tools/grunning/cli/emit.h"

#include "base/text.h"
#include "tools/grunning/cli/format.h"
#include "tools/grunning/cli/terminal.h"

#define FLUSH_AT (64 << 10)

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

void emit_text(struct emitter *out, const char *key, const char *text)
{
	begin_value(out, key);
	if (!text)
		return buffer_add_string(&out->pending, "null");
	buffer_add(&out->pending, "\"", 1);
	text_escape_json(&out->pending, text, strlen(text));
	buffer_add(&out->pending, "\"", 1);
}

void emit_fixed(struct emitter *out, const char *key, __int128 number, int decimals)
{
	begin_value(out, key);
	buffer_add_string(&out->pending, format_fixed(number, decimals).text);
}

void emit_json(struct emitter *out, const char *key, json_t *value)
{
	char *text = must(json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_ENSURE_ASCII));

	begin_value(out, key);
	buffer_add_string(&out->pending, text);
	free(text);
	json_decref(value);
}

void emit_real(struct emitter *out, const char *key, double number)
{
	char text[32];

	snprintf(text, sizeof(text), "%.9g", number);
	begin_value(out, key);
	buffer_add_string(&out->pending, text);
}

void emit_end(struct emitter *out)
{
	buffer_add_string(&out->pending, "}\n");
	flush(out);
	buffer_free(&out->pending);
}
