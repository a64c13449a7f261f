/*
 * JSON written as it is made. A tree of ten million values would not fit in memory, and its
 * doubles would not hold nanoseconds.
 */
#ifndef GRUNNING_CLI_EMIT_H
#define GRUNNING_CLI_EMIT_H

#include "base/buffer.h"

#include <jansson.h>
#include <stdint.h>

/* All zeros but for the stream. */
struct emitter {
	FILE *stream;
	bool needs_comma;
	struct buffer pending;
};

/* `key` is NULL in an array and at the top. `bracket` is one of {}[]. */
void emit_open(struct emitter *out, const char *key, char bracket);
void emit_close(struct emitter *out, char bracket);

void emit_text(struct emitter *out, const char *key, const char *text); /* or null */
void emit_fixed(struct emitter *out, const char *key, __int128 number, int decimals);
void emit_real(struct emitter *out, const char *key, double number);
#define emit_integer(out, key, number) emit_fixed(out, key, number, 0)
#define emit_seconds(out, key, nanos) emit_fixed(out, key, nanos, 9)

/* Takes the value over. */
void emit_json(struct emitter *out, const char *key, json_t *value);

/* Closes the top object, and frees. */
void emit_end(struct emitter *out);

#endif
