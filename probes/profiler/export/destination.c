/* Reading a destination. One string serves the command, the environment and the C API alike. */
#include "probes/profiler/export/destination.h"

#include "base/duration.h"
#include "base/output.h"
#include "probes/profiler/export/libcurl.h"
#include "probes/profiler/export/variables.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define HOUR (3600 * SECOND)

/* Pyroscope refuses a profile that began an hour ago. This leaves time to deliver one. */
#define PYROSCOPE_PERIOD_MAX (HOUR - 300 * SECOND)

#define FROM_VARIABLES "otlp://"

enum {
	FOLDERS = 1 << BACKEND_FOLDER,
	SERVERS = ~FOLDERS,
};

struct destination_setting {
	const char *name;
	unsigned backends;
	bool (*read)(const struct destination_setting *setting, const char *text, void *field);
	size_t offset;
	const char *needs;
	int64_t least, most;
};

static bool read_duration(const struct destination_setting *setting, const char *text, void *field)
{
	int64_t *nanos = field;

	*nanos = 0;
	return (!strcmp(text, "0") || !strcmp(text, "0s") || !duration_parse(text, nanos)) &&
	       *nanos >= setting->least && *nanos <= setting->most;
}

static bool read_count(const struct destination_setting *setting, const char *text, void *field)
{
	char *end;
	int64_t count = *(int64_t *)field = strtoll(text, &end, 10);

	return end != text && !*end && count >= setting->least && count <= setting->most;
}

static bool read_path(UNUSED const struct destination_setting *setting, const char *text,
		      void *field)
{
	return *text && !output_absolute(field, text);
}

static bool is_word(const char *text)
{
	return *text && !text[strspn(text, LABEL_CHARACTERS)];
}

static bool read_word(UNUSED const struct destination_setting *setting, const char *text,
		      void *field)
{
	return is_word(text) &&
	       snprintf(field, DESTINATION_WORD_SIZE, "%s", text) < DESTINATION_WORD_SIZE;
}

static bool read_label(UNUSED const struct destination_setting *setting, const char *text,
		       void *whole)
{
	int length = (int)strspn(text, KEY_CHARACTERS);
	char key[DESTINATION_WORD_SIZE];

	return text[length] == ':' && !strchr("0123456789_.", *text) &&
	       is_word(text + length + 1) &&
	       snprintf(key, sizeof(key), "%.*s", length, text) < DESTINATION_WORD_SIZE &&
	       !destination_add_label(whole, key, text + length + 1);
}

#define AT(field) offsetof(struct destination, field)

static const struct destination_setting settings[] = {
	{ "queue", FOLDERS | SERVERS, read_count, AT(queue), "a number from 1 to 100000", 1,
	  100000 },
	{ "flush", FOLDERS | SERVERS, read_duration, AT(flush_ns), "a duration of up to 1h", 0,
	  HOUR },
	{ "resync", FOLDERS | SERVERS, read_duration, AT(resync_ns), "a duration of up to 24h", 0,
	  24 * HOUR },
	{ "keep", FOLDERS, read_duration, AT(keep_ns), "a duration from 1s to a year", SECOND,
	  INT64_MAX },
	{ "keep-mib", FOLDERS, read_count, AT(keep_mib), "a number from 1 to 1000000000", 1,
	  1000000000 },
	{ "service", SERVERS, read_word, AT(service), "up to 255 letters, digits and _-./", 0, 0 },
	{ "label", SERVERS, read_label, 0,
	  "a new KEY:VALUE of letters, digits and _., at most 16 times", 0, 0 },
	{ "depth", SERVERS, read_count, AT(depth), "a number from 0 to 64", 0, 64 },
	{ "timeout", SERVERS, read_duration, AT(timeout_ns), "a duration from 1ms to 1h",
	  MILLISECOND, TIMEOUT_MAX },
	{ "headers", SERVERS, read_path, AT(headers), "the path of a file", 0, 0 },
	{ "ca", SERVERS, read_path, AT(ca), "the path of a file", 0, 0 },
};

static int read_setting(struct destination *destination, char *text, struct problem *why)
{
	const char *name = strsep(&text, "=");
	char known[128] = "", *end = known;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const struct destination_setting *setting = &settings[i];

		if (!(setting->backends >> destination->backend & 1))
			continue;
		end = stpcpy(stpcpy(end, end == known ? "" : ", "), setting->name);
		if (strcmp(setting->name, name) != 0)
			continue;
		if (text && setting->read(setting, text, (char *)destination + setting->offset))
			return 0;
		return fail(why, -EINVAL, "the setting '%s' needs %s, not '%.100s'", name,
			    setting->needs, text ? text : "");
	}
	return fail(why, -EINVAL, "'%.100s' is not a setting of a %s (%s)", name,
		    destination->backend == BACKEND_FOLDER ? "folder" : "server", known);
}

static int read_url(struct destination *destination, struct problem *why)
{
	static const CURLUPart secrets[] = { CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY };
	const char *address = destination->address;
	char *shown = NULL;

	if (strcmp(address, FROM_VARIABLES) == 0) {
		destination->backend = BACKEND_OTLP;
		if (variables_endpoint(destination->address, why))
			return -EINVAL;
	}
	if (strncmp(address, "http://", 7) != 0 && strncmp(address, "https://", 8) != 0)
		return fail(why, -EINVAL, "a URL must begin with http:// or https://");

	CURLU *url = libcurl.url();

	if (!url)
		return fail(why, -ENOMEM, "out of memory");

	CURLUcode code = libcurl.url_set(url, CURLUPART_URL, address, 0);

	for (size_t i = 0; i < ARRAY_SIZE(secrets) && !code; i++)
		code = libcurl.url_set(url, secrets[i], NULL, 0);
	code = code ?: libcurl.url_get(url, CURLUPART_URL, &shown, 0);
	libcurl.url_cleanup(url);
	if (code)
		return fail(why, -EINVAL, "the URL is malformed: %s", libcurl.url_strerror(code));
	snprintf(destination->shown, sizeof(destination->shown), "%s", shown);
	if (destination->backend == BACKEND_FOLDER && fnmatch("*/ingest", shown, 0) == 0)
		destination->backend = BACKEND_PYROSCOPE;
	else if (fnmatch("*" OTLP_PATH, shown, 0) == 0)
		destination->backend = BACKEND_OTLP;
	libcurl.free(shown);
	if (destination->backend != BACKEND_FOLDER)
		return 0;
	return fail(why, -EINVAL,
		    "%s must end in /ingest for Pyroscope, or /v1development/profiles for OTLP",
		    destination->shown);
}

static int read_address(struct destination *destination, const char *text, struct problem *why)
{
	if (!*text)
		return fail(why, -EINVAL, "the destination must name a folder or a URL");
	if (snprintf(destination->address, PATH_MAX, "%s", text) >= PATH_MAX)
		return fail(why, -EINVAL, "the destination is too long");
	if (destination_is_url(text))
		return libcurl_load(why) ?: read_url(destination, why);

	int error = output_absolute(destination->address, text);

	snprintf(destination->shown, sizeof(destination->shown), "%s", text);
	return error ? fail(why, -EINVAL, "cannot find %s: %s", text, strerror(-error)) : 0;
}

bool destination_is_url(const char *text)
{
	return !strncmp(text + strspn(text, KEY_CHARACTERS "+-"), "://", 3);
}

int destination_parse(struct destination *destination, const char *text, struct problem *why)
{
	char *address = strdup(text);

	if (!address)
		return fail(why, -ENOMEM, "out of memory");
	*destination = (struct destination){
		.queue = 256,
		.flush_ns = 3 * SECOND,
		.resync_ns = 60 * SECOND,
		.keep_ns = 24 * HOUR,
		.keep_mib = 1024,
		.depth = 1,
	};

	char *rest = strrchr(address, '#');

	if (rest)
		*rest++ = '\0';

	int error = read_address(destination, address, why);

	while (!error && rest && *rest)
		error = read_setting(destination, strsep(&rest, ","), why);
	if (!error && destination->backend != BACKEND_FOLDER)
		variables_apply(destination);
	destination->timeout_ns = destination->timeout_ns ?: 10 * SECOND;
	free(address);
	return error;
}

int destination_check_period(struct destination *destination, int64_t period_ns,
			     struct problem *why)
{
	static const char reason[] = "Pyroscope refuses a profile that began an hour ago, so its "
				     "period must be 55m at most";

	if (period_ns <= PYROSCOPE_PERIOD_MAX || destination->backend == BACKEND_FOLDER)
		return 0;
	if (destination->backend == BACKEND_PYROSCOPE)
		return fail(why, -EINVAL, "%s", reason);
	problem_set(&destination->warning, "%s; other receivers may take a longer one", reason);
	return 0;
}
