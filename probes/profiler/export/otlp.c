/*
 * OTLP/HTTP profiles, by opentelemetry-proto 1.10 and 1.11. Release 1.9 numbers a sample's fields
 * differently, and would misread these.
 *
 * Each table of OTLP's dictionary begins with an empty entry, as ours do, so our numbers for
 * strings, mappings, functions and locations are its indexes.
 */
#include "base/compiler.h"
#include "probes/profiler/export/backends.h"
#include "probes/profiler/format/gzip.h"
#include "probes/profiler/format/wire.h"

#include <endian.h>
#include <sys/random.h>

/* clang-format off */
enum {
	REQUEST_RESOURCE_PROFILES = 1, REQUEST_DICTIONARY,
	RESOURCE_PROFILES_RESOURCE = 1, RESOURCE_PROFILES_SCOPE_PROFILES,
	RESOURCE_ATTRIBUTES = 1,
	SCOPE_PROFILES_SCOPE = 1, SCOPE_PROFILES_PROFILES,
	SCOPE_NAME = 1, SCOPE_VERSION,
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLES, PROFILE_TIME, PROFILE_DURATION,
		PROFILE_PERIOD_TYPE, PROFILE_PERIOD, PROFILE_ID,
	OTLP_SAMPLE_STACK = 1, OTLP_SAMPLE_ATTRIBUTES, OTLP_SAMPLE_VALUES = 4,
	TABLE_MAPPINGS = 1, TABLE_LOCATIONS, TABLE_FUNCTIONS, TABLE_LINKS, TABLE_STRINGS,
		TABLE_ATTRIBUTES, TABLE_STACKS,
	MAPPING_START = 1, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_ATTRIBUTES,
	OTLP_LOCATION_MAPPING = 1, OTLP_LOCATION_ADDRESS, OTLP_LOCATION_LINES,
	OTLP_FUNCTION_NAME = 1, OTLP_FUNCTION_SYSTEM_NAME, OTLP_FUNCTION_FILE, OTLP_FUNCTION_LINE,
	LINK_TRACE = 1, LINK_SPAN,
	STACK_LOCATIONS = 1,
	PAIR_KEY = 1, PAIR_VALUE,
	ANY_STRING = 1,
	RESPONSE_PARTIAL_SUCCESS = 1,
	PARTIAL_REJECTED = 1,
	REPLY_MESSAGE = 2, /* of a partial success, and of a google.rpc.Status */
};
/* clang-format on */

/* Two numbers of strings. */
struct otlp_attribute {
	uint32_t key, value;
};

/* A message is put together in the buffer of its depth, and then moved one level out. */
struct otlp_encoder {
	struct profile *profile;
	struct intern stacks, attributes;
	struct buffer level[6];
};

static void close_message(struct otlp_encoder *e, unsigned depth, unsigned field)
{
	wire_put_inner(&e->level[depth - 1], field, &e->level[depth]);
}

static void put_text(struct buffer *out, unsigned field, const char *text)
{
	wire_put_bytes(out, field, text, strlen(text));
}

static uint32_t number_of(struct otlp_encoder *e, struct intern *table, const void *key,
			  size_t size)
{
	int index = intern_add(table, key, size);

	e->level[0].failed |= index < 0;
	return index < 0 ? 0 : index;
}

static uint32_t add_attribute(struct otlp_encoder *e, const char *key, uint32_t value)
{
	struct otlp_attribute attribute = { profile_add_string(e->profile, key), value };

	return number_of(e, &e->attributes, &attribute, sizeof(attribute));
}

static void put_resource_attribute(struct otlp_encoder *e, const char *key, const char *value)
{
	put_text(&e->level[3], PAIR_KEY, key);
	put_text(&e->level[4], ANY_STRING, value);
	close_message(e, 4, PAIR_VALUE);
	close_message(e, 3, RESOURCE_ATTRIBUTES);
}

static void put_resource(struct otlp_encoder *e, const struct destination *destination)
{
	put_resource_attribute(e, "service.name", destination->service);
	put_resource_attribute(e, "host.name", destination->host);
	for (unsigned i = 0; i < destination->label_count; i++)
		put_resource_attribute(e, destination->labels[i].key, destination->labels[i].value);
	close_message(e, 2, RESOURCE_PROFILES_RESOURCE);
}

static void put_type(struct otlp_encoder *e, unsigned field, struct profile_type type)
{
	wire_put_number(&e->level[4], TYPE_NAME, type.name);
	wire_put_number(&e->level[4], TYPE_UNIT, type.unit);
	close_message(e, 4, field);
}

static void put_sample(struct otlp_encoder *e, struct profile_sample sample, int64_t value)
{
	wire_put_number(
		&e->level[4], OTLP_SAMPLE_STACK,
		number_of(e, &e->stacks, sample.stack, sample.depth * sizeof(*sample.stack)));
	for (size_t i = 0; i < sample.label_count; i++) {
		const char *key = profile_string(e->profile, sample.labels[i].key);

		wire_put_varint(&e->level[5],
				add_attribute(e, strcmp(key, LABEL_THREAD) ? key : "thread.name",
					      sample.labels[i].text));
	}
	close_message(e, 5, OTLP_SAMPLE_ATTRIBUTES);
	wire_put_varint(&e->level[5], value);
	close_message(e, 5, OTLP_SAMPLE_VALUES);
	close_message(e, 4, PROFILE_SAMPLES);
}

static bool is_named(const struct profile *profile, struct profile_type type, const char *name)
{
	return strcmp(profile_string(profile, type.name), name) == 0;
}

/* One of OTLP's profiles: a type of ours, under the names that OpenTelemetry's own profiler uses.
 */
struct otlp_type {
	struct profile_type sample, period;
	int64_t unit; /* how much of our value one of its stands for */
};

static struct otlp_type translate(struct profile *profile, struct profile_type ours)
{
	struct otlp_type type = { ours, profile->period_type, 1 };

	if (is_named(profile, ours, "cpu") && profile->period > 0) {
		type.sample = (struct profile_type){ profile_add_string(profile, "samples"),
						     profile_add_string(profile, "count") };
		type.unit = profile->period;
	}
	if (is_named(profile, type.period, "delay"))
		type.period.name = profile_add_string(profile, "off_cpu");
	if (is_named(profile, ours, "delay"))
		type = (struct otlp_type){ { profile_add_string(profile, "off_cpu"), ours.unit },
					   { 0 },
					   1 };
	return type;
}

static void put_profile(struct otlp_encoder *e, unsigned type)
{
	const struct profile *profile = e->profile;
	uint64_t time = htole64(profile->start_ns);
	struct buffer *out = &e->level[3];
	struct otlp_type theirs = translate(e->profile, profile->types[type]);
	int64_t carried =
		theirs.unit / 2; /* from one rounding to the next, so that the total holds */
	char id[16];

	put_type(e, PROFILE_SAMPLE_TYPE, theirs.sample);
	for (uint32_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample sample = profile_sample(profile, i);

		carried = value_sum(carried, sample.values[type]);
		put_sample(e, sample, carried / theirs.unit);
		carried %= theirs.unit;
	}
	wire_put_varint(out, PROFILE_TIME << 3 | WIRE_FIXED64);
	buffer_add(out, &time, sizeof(time));
	wire_put_number(out, PROFILE_DURATION, profile->duration_ns);
	if (theirs.period.name) {
		put_type(e, PROFILE_PERIOD_TYPE, theirs.period);
		wire_put_number(out, PROFILE_PERIOD, profile->period);
	}

	/* It is optional. By it, a receiver can know a request that is sent again. */
	if (getrandom(id, sizeof(id), GRND_NONBLOCK) == sizeof(id))
		wire_put_bytes(out, PROFILE_ID, id, sizeof(id));
	close_message(e, 3, SCOPE_PROFILES_PROFILES);
}

/*
 * An OTLP profile has one value, so each of ours makes one. Our own count of samples is left out:
 * receivers multiply a count by the period, and one of our samples may stand for several periods.
 */
static bool is_sent(const struct profile *profile, unsigned type)
{
	return !is_named(profile, profile->types[type], "samples");
}

unsigned otlp_profile_count(const struct profile *profile)
{
	unsigned count = 0;

	for (unsigned type = 0; type < profile->type_count; type++)
		count += is_sent(profile, type);
	return count;
}

static void put_profiles(struct otlp_encoder *e)
{
	const struct profile *profile = e->profile;

	put_text(&e->level[3], SCOPE_NAME, "grunning");
	put_text(&e->level[3], SCOPE_VERSION, PACKAGE_VERSION);
	close_message(e, 3, SCOPE_PROFILES_SCOPE);
	for (unsigned type = 0; type < profile->type_count; type++)
		if (is_sent(profile, type))
			put_profile(e, type);
	close_message(e, 2, RESOURCE_PROFILES_SCOPE_PROFILES);
}

static void put_mapping(struct otlp_encoder *e, const struct profile_mapping *mapping)
{
	wire_put_number(&e->level[2], MAPPING_START, mapping->start);
	wire_put_number(&e->level[2], MAPPING_LIMIT, mapping->limit);
	wire_put_number(&e->level[2], MAPPING_OFFSET, mapping->offset);
	wire_put_number(&e->level[2], MAPPING_FILE, mapping->file);
	if (mapping->build_id) {
		wire_put_varint(&e->level[3], add_attribute(e, "process.executable.build_id.gnu",
							    mapping->build_id));
		close_message(e, 3, MAPPING_ATTRIBUTES);
	}
	close_message(e, 2, TABLE_MAPPINGS);
}

static void put_location(struct otlp_encoder *e, const struct profile_location *location)
{
	wire_put_number(&e->level[2], OTLP_LOCATION_MAPPING, location->mapping);
	wire_put_number(&e->level[2], OTLP_LOCATION_ADDRESS, location->address);
	for (uint32_t i = 0; i < location->line_count; i++) {
		wire_put_number(&e->level[3], LINE_FUNCTION, location->lines[i].function);
		wire_put_number(&e->level[3], LINE_NUMBER, location->lines[i].line);
		close_message(e, 3, OTLP_LOCATION_LINES);
	}
	close_message(e, 2, TABLE_LOCATIONS);
}

static void put_function(struct otlp_encoder *e, const struct profile_function *function)
{
	wire_put_number(&e->level[2], OTLP_FUNCTION_NAME, function->name);
	wire_put_number(&e->level[2], OTLP_FUNCTION_SYSTEM_NAME, function->system_name);
	wire_put_number(&e->level[2], OTLP_FUNCTION_FILE, function->file);
	wire_put_number(&e->level[2], OTLP_FUNCTION_LINE, function->start_line);
	close_message(e, 2, TABLE_FUNCTIONS);
}

static void put_attribute(struct otlp_encoder *e, const struct otlp_attribute *attribute)
{
	if (attribute->key) {
		wire_put_number(&e->level[2], PAIR_KEY, attribute->key);
		put_text(&e->level[3], ANY_STRING, profile_string(e->profile, attribute->value));
		close_message(e, 3, PAIR_VALUE);
	}
	close_message(e, 2, TABLE_ATTRIBUTES);
}

static void put_stack(struct otlp_encoder *e, const uint32_t *stack, size_t depth)
{
	for (size_t i = 0; i < depth; i++)
		wire_put_varint(&e->level[3], stack[i]);
	if (depth)
		close_message(e, 3, STACK_LOCATIONS);
	close_message(e, 2, TABLE_STACKS);
}

static void put_dictionary(struct otlp_encoder *e)
{
	const struct profile *profile = e->profile;
	static const char zeros[16];

	for (uint32_t i = 0; i < profile->mappings.count; i++)
		put_mapping(e, profile_mapping(profile, i));
	for (uint32_t i = 0; i < profile->locations.count; i++)
		put_location(e, profile_location(profile, i));
	for (uint32_t i = 0; i < profile->functions.count; i++)
		put_function(e, profile_function(profile, i));
	wire_put_bytes(&e->level[2], LINK_TRACE, zeros, 16);
	wire_put_bytes(&e->level[2], LINK_SPAN, zeros, 8);
	close_message(e, 2, TABLE_LINKS);
	for (uint32_t i = 0; i < profile->strings.count; i++)
		put_text(&e->level[1], TABLE_STRINGS, profile_string(profile, i));
	for (uint32_t i = 0; i < e->attributes.count; i++)
		put_attribute(e, intern_key(&e->attributes, i));
	for (uint32_t i = 0; i < e->stacks.count; i++)
		put_stack(e, intern_key(&e->stacks, i),
			  e->stacks.entries[i].size / sizeof(uint32_t));
	close_message(e, 1, REQUEST_DICTIONARY);
}

int otlp_encode(const struct destination *destination, struct profile *profile,
		struct payload *payload)
{
	struct otlp_encoder e = { .profile = profile };
	const struct buffer *request = &e.level[0];

	number_of(&e, &e.stacks, "", 0);
	add_attribute(&e, "", 0);
	put_resource(&e, destination);
	put_profiles(&e);
	close_message(&e, 1, REQUEST_RESOURCE_PROFILES);
	put_dictionary(&e);
	buffer_add_string(&payload->address, destination->address);

	int error = request->failed ? -ENOMEM : profile->error;

	if (!error && destination->is_uncompressed) {
		payload->body = *request;
		e.level[0] = (struct buffer){ 0 };
	} else if (!error) {
		error = gzip_pack(&payload->body, request->bytes, request->size);
	}
	for (size_t i = 0; i < ARRAY_SIZE(e.level); i++)
		buffer_free(&e.level[i]);
	intern_clear(&e.stacks);
	intern_clear(&e.attributes);
	return error;
}

/* All zeros if the message has no such field, or is not a message. */
static struct wire_field find_field(struct wire_reader message, unsigned number,
				    enum wire_type type)
{
	struct wire_field field;

	while (wire_get_field(&message, &field))
		if (field.number == number && field.type == type)
			return field;
	return (struct wire_field){ 0 };
}

static bool is_message(struct wire_reader bytes)
{
	struct wire_field field;

	while (bytes.at < bytes.end)
		if (!wire_get_field(&bytes, &field))
			return false;
	return true;
}

/* An error should be a google.rpc.Status. But Pyroscope and proxies answer in plain text. */
static bool read_reply(const struct buffer *reply, bool is_success, struct buffer *words)
{
	const unsigned char *bytes = (const void *)buffer_string(reply);
	struct wire_reader message = { bytes, bytes + reply->size };

	if (is_success)
		message = find_field(message, RESPONSE_PARTIAL_SUCCESS, WIRE_BYTES).inner;

	struct wire_reader text = find_field(message, REPLY_MESSAGE, WIRE_BYTES).inner;

	if (!is_success && !(text.at && is_message(message)))
		text = message;
	while (text.end > text.at && (text.end[-1] == '\n' || text.end[-1] == '\r'))
		text.end--;
	if (text.at)
		buffer_add(words, text.at, text.end - text.at);
	return !is_success || !find_field(message, PARTIAL_REJECTED, WIRE_VARINT).value;
}

const struct http_protocol otlp_protocol = {
	.content_type = "Content-Type: application/x-protobuf",
	.encodes_content = true,
	.encode = otlp_encode,
	.read_reply = read_reply,
};
