/* By the specification's pages on SDK variables, resources and the OTLP exporter. */
#include "probes/profiler/export/variables.h"

#include "base/compiler.h"
#include "base/output.h"
#include "probes/profiler/export/libcurl.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "OTEL_EXPORTER_OTLP_"
#define DEFAULT_ENDPOINT "http://localhost:4318"

struct variable {
	char name[64];
	const char *value; /* NULL if it is unset or empty */
};

static struct variable variable(const char *prefix, const char *suffix)
{
	struct variable found;

	snprintf(found.name, sizeof(found.name), "%s%s", prefix, suffix);
	found.value = secure_getenv(found.name);
	if (found.value && !*found.value)
		found.value = NULL;
	return found;
}

/* The one for profiles outranks the one for all signals. */
static struct variable exporter_variable(const char *suffix)
{
	struct variable own = variable(PREFIX "PROFILES_", suffix);

	return own.value ? own : variable(PREFIX, suffix);
}

int variables_endpoint(char url[PATH_MAX], struct problem *why)
{
	struct variable protocol = exporter_variable("PROTOCOL");
	const char *whole = variable(PREFIX "PROFILES_", "ENDPOINT").value;
	const char *base = variable(PREFIX, "ENDPOINT").value ?: DEFAULT_ENDPOINT;
	int length = (int)strlen(base) - (base[strlen(base) - 1] == '/');

	if (protocol.value && strcasecmp(protocol.value, "http/protobuf") != 0)
		return fail(why, -EINVAL,
			    "%s is '%.100s', but profiles are sent only by http/protobuf",
			    protocol.name, protocol.value);
	if ((whole ? snprintf(url, PATH_MAX, "%s", whole)
		   : snprintf(url, PATH_MAX, "%.*s" OTLP_PATH, length, base)) >= PATH_MAX)
		return fail(why, -EINVAL, "the OTLP endpoint is too long");
	return 0;
}

static char *trim(char *text)
{
	text += strspn(text, " \t");
	for (char *end = strchr(text, '\0'); end > text && isblank((unsigned char)end[-1]);)
		*--end = '\0';
	return text;
}

typedef bool pair_taker(struct destination *destination, const char *key, const char *value);

/* "KEY=VALUE,KEY=VALUE", with the values percent-encoded. */
static bool take_pairs(struct destination *destination, const char *list, pair_taker *take)
{
	char *copy = strdup(list), *rest = copy;
	bool is_good = copy;

	while (is_good && rest) {
		char *text = strsep(&rest, ","), *key = trim(strsep(&text, "="));
		int size = 0;
		char *value = text ? libcurl.easy_unescape(NULL, trim(text), 0, &size) : NULL;

		if (*key || text)
			is_good = value && strlen(value) == (size_t)size &&
				  take(destination, key, value);
		libcurl.free(value);
	}
	free(copy);
	return is_good;
}

static bool take_attribute(struct destination *destination, const char *key, const char *value)
{
	int error = *value ? destination_add_label(destination, key, value) : 0;

	return !error || error == -EEXIST;
}

static bool take_header(struct destination *destination, const char *key, const char *value)
{
	size_t used = strlen(destination->header_lines);
	int room = (int)(sizeof(destination->header_lines) - used);

	return *key && !key[strspn(key, TOKEN_CHARACTERS)] && !strpbrk(value, "\r\n") &&
	       snprintf(destination->header_lines + used, room, "%s: %s\n", key, value) < room;
}

static bool take_attributes(struct destination *destination, const char *value)
{
	return take_pairs(destination, value, take_attribute);
}

static bool take_headers(struct destination *destination, const char *value)
{
	return take_pairs(destination, value, take_header);
}

static bool take_service(struct destination *destination, const char *value)
{
	return take_attribute(destination, "service.name", value);
}

static bool take_timeout(struct destination *destination, const char *value)
{
	char *end;
	int64_t millis = strtoll(value, &end, 10), most = TIMEOUT_MAX / MILLISECOND;

	if (*end || millis < 0)
		return false;
	destination->timeout_ns =
		destination->timeout_ns ?: min64(millis ?: most, most) * MILLISECOND;
	return true;
}

static bool take_compression(struct destination *destination, const char *value)
{
	destination->is_uncompressed = strcasecmp(value, "none") == 0;
	return destination->is_uncompressed || strcasecmp(value, "gzip") == 0;
}

static bool take_ca(struct destination *destination, const char *value)
{
	return destination->ca[0] || !output_absolute(destination->ca, value);
}

static bool take_certificate(struct destination *destination, const char *value)
{
	return !output_absolute(destination->client_certificate, value);
}

static bool take_key(struct destination *destination, const char *value)
{
	return !output_absolute(destination->client_key, value);
}

/* A value is never quoted in a message: it may hold a secret. */
static void apply(struct destination *destination, struct variable variable,
		  bool (*take)(struct destination *destination, const char *value),
		  const char *needs)
{
	struct destination *draft = variable.value ? malloc(sizeof(*draft)) : NULL;

	if (draft && take(memcpy(draft, destination, sizeof(*draft)), variable.value))
		*destination = *draft;
	else if (variable.value)
		problem_set(&destination->warning, "%s is ignored: it needs %s", variable.name,
			    needs);
	free(draft);
}

void variables_apply(struct destination *destination)
{
	apply(destination, variable("OTEL_", "SERVICE_NAME"), take_service, "up to 250 bytes");
	apply(destination, variable("OTEL_", "RESOURCE_ATTRIBUTES"), take_attributes,
	      "KEY=VALUE,... with up to 250 bytes in each, and at most 16 labels in all");
	if (destination->backend != BACKEND_OTLP)
		return;
	apply(destination, exporter_variable("HEADERS"), take_headers,
	      "NAME=VALUE,... within 16 KiB");
	apply(destination, exporter_variable("TIMEOUT"), take_timeout, "a number of milliseconds");
	apply(destination, exporter_variable("COMPRESSION"), take_compression, "gzip or none");
	apply(destination, exporter_variable("CERTIFICATE"), take_ca, "a path");
	apply(destination, exporter_variable("CLIENT_CERTIFICATE"), take_certificate, "a path");
	apply(destination, exporter_variable("CLIENT_KEY"), take_key, "a path");
}
