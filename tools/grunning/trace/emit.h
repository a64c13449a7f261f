/*
 * JSON written as it is made. A tree of ten million values would not fit in memory, and its
 * doubles would not hold nanoseconds.
 */
#ifndef GRUNNING_TRACE_EMIT_H
#define GRUNNING_TRACE_EMIT_H

#include "tools/grunning/trace/select.h"

/* All zeros but for the stream. */
struct emitter {
	FILE *stream;
	bool needs_comma;
	struct buffer pending, label;
};

/* `key` is NULL in an array and at the top. `bracket` is one of {}[]. */
void emit_open(struct emitter *out, const char *key, char bracket);
void emit_close(struct emitter *out, char bracket);

void emit_text(struct emitter *out, const char *key, const char *text);
void emit_fixed(struct emitter *out, const char *key, __int128 number, int decimals);
void emit_real(struct emitter *out, const char *key, double number);
#define emit_integer(out, key, number) emit_fixed(out, key, number, 0)
#define emit_seconds(out, key, nanos) emit_fixed(out, key, nanos, 9)

/* "uid", and "name" if it has one. */
void emit_entity(struct emitter *out, const struct trace *trace, uint32_t entity);

/* Opens the top object of a command's answer, with what every answer says of its trace. */
void emit_begin(struct emitter *out, const struct trace *trace);

/* Closes the top object, and frees. */
void emit_end(struct emitter *out);

#endif
