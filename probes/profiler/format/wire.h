/*
 * The wire format of protocol buffers, and the numbers of pprof's fields. protobuf-c would hold a
 * whole message as a tree, several times its size, before the reader could apply any limit.
 */
#ifndef GRUNNING_FORMAT_WIRE_H
#define GRUNNING_FORMAT_WIRE_H

#include "base/buffer.h"

#include <stdint.h>

enum {
	TOP_SAMPLE_TYPE = 1,
	TOP_SAMPLE = 2,
	TOP_MAPPING = 3,
	TOP_LOCATION = 4,
	TOP_FUNCTION = 5,
	TOP_STRING = 6,
	TOP_TIME = 9,
	TOP_DURATION = 10,
	TOP_PERIOD_TYPE = 11,
	TOP_PERIOD = 12,
	TOP_COMMENT = 13,
	TOP_DEFAULT_TYPE = 14,
	TOP_GRUNNING = 26482, /* ours: "gr" in ASCII, far from any number that pprof will reach */
};

/* A line for each message. GR_ and those after it are ours; see docs/profile-format.md. */
/* clang-format off */
enum {
	TYPE_NAME = 1, TYPE_UNIT,
	SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL,
	TAG_KEY = 1, TAG_TEXT, TAG_NUMBER, TAG_UNIT,
	MAP_ID = 1, MAP_START, MAP_LIMIT, MAP_OFFSET, MAP_PATH, MAP_BUILD_ID, MAP_FIRST_FLAG,
	LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE,
	LINE_FUNCTION = 1, LINE_NUMBER,
	FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_START_LINE,
	GR_VERSION = 1, GR_KIND, GR_SAMPLER, GR_EVENT, GR_COMMAND, GR_LOST, GR_ACCOUNT, GR_RAW,
		GR_GAP,
	GAP_PROGRAM = 1, GAP_PID, GAP_CPU, GAP_SAMPLED, GAP_REASON,
	ACCOUNT_PATH = 1, ACCOUNT_CPU, ACCOUNT_RUNNING, ACCOUNT_PARTIAL, ACCOUNT_OFF_CPU,
	ACCOUNT_EXECUTIONS, ACCOUNT_ENDED_CPU, ACCOUNT_HISTOGRAM,
	RAW_INDEX = 1, RAW_BYTES,
};
/* clang-format on */

#define MAP_FLAGS 4 /* consecutive fields, in the order of the MAPPING_HAS bits */

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5
};

static inline void wire_put_varint(struct buffer *out, uint64_t value)
{
	unsigned char bytes[10];
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[size++] = value | 0x80;
	bytes[size++] = value;
	buffer_add(out, bytes, size);
}

/* Zero is every field's default, and is left out. */
static inline void wire_put_number(struct buffer *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	wire_put_varint(out, field << 3 | WIRE_VARINT);
	wire_put_varint(out, value);
}

static inline void wire_put_bytes(struct buffer *out, unsigned field, const void *bytes,
				  size_t size)
{
	wire_put_varint(out, field << 3 | WIRE_BYTES);
	wire_put_varint(out, size);
	buffer_add(out, bytes, size);
}

/* Moves `inner` into `out` as one field, and leaves it empty for the next. */
static inline void wire_put_inner(struct buffer *out, unsigned field, struct buffer *inner)
{
	out->failed |= inner->failed;
	wire_put_bytes(out, field, inner->bytes, inner->size);
	inner->size = 0;
}

/* Bytes yet to be read. */
struct wire_reader {
	const unsigned char *at;
	const unsigned char *end;
};

struct wire_field {
	uint64_t number;
	enum wire_type type;
	uint64_t value; /* of a varint */
	struct wire_reader
		inner; /* its bytes; for a varint too, so that it reads as a packed list of one */
};

/* These two return false if the bytes run out or are malformed. */
static inline bool wire_get_varint(struct wire_reader *wire, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; shift < 64 && wire->at < wire->end; shift += 7) {
		unsigned char byte = *wire->at++;

		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static inline bool wire_get_field(struct wire_reader *wire, struct wire_field *field)
{
	uint64_t tag, size;

	if (!wire_get_varint(wire, &tag) || tag >> 3 == 0)
		return false;
	*field = (struct wire_field){ .number = tag >> 3, .type = tag & 7, .inner = *wire };
	switch (tag & 7) {
	case WIRE_VARINT:
		if (!wire_get_varint(wire, &field->value))
			return false;
		field->inner.end = wire->at;
		return true;
	case WIRE_BYTES:
		if (!wire_get_varint(wire, &size))
			return false;
		break;
	case WIRE_FIXED64:
		size = 8;
		break;
	case WIRE_FIXED32:
		size = 4;
		break;
	default:
		return false;
	}
	if (size > (size_t)(wire->end - wire->at))
		return false;
	field->inner = (struct wire_reader){ wire->at, wire->at + size };
	wire->at += size;
	return true;
}

#endif
