/* Where windows go, as the user wrote it: a folder or a URL, and then "#setting=value,...". */
#ifndef GRUNNING_EXPORT_DESTINATION_H
#define GRUNNING_EXPORT_DESTINATION_H

#include "base/problem.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define DESTINATION_LABELS_MAX 16
#define DESTINATION_WORD_SIZE 256
#define TIMEOUT_MAX (3600 * SECOND)

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
#define LABEL_CHARACTERS KEY_CHARACTERS "-/"

/* Of the name of an HTTP header. */
#define TOKEN_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~"

enum export_backend {
	BACKEND_FOLDER,
	BACKEND_PYROSCOPE,
	BACKEND_OTLP,
};

/* For Pyroscope, service names and labels hold only characters that need no quoting. */
struct destination {
	enum export_backend backend;
	char address[PATH_MAX]; /* an absolute path, or a URL */
	char shown[256];	/* for messages: a URL's user, password and query are left out */

	struct problem warning; /* empty if there is none */

	int64_t queue; /* profiles that may wait */
	int64_t flush_ns;
	int64_t resync_ns;

	/* Of a folder. */
	int64_t keep_ns;
	int64_t keep_mib;

	/* Of a server. */
	char service[DESTINATION_WORD_SIZE]; /* both may be empty until destination_name_service()
					      */
	char host[DESTINATION_WORD_SIZE];
	struct destination_label {
		char key[DESTINATION_WORD_SIZE];
		char value[DESTINATION_WORD_SIZE];
	} labels[DESTINATION_LABELS_MAX];
	unsigned label_count;
	int64_t depth; /* of accounts */
	int64_t timeout_ns;
	char headers[PATH_MAX]; /* files; empty for none */
	char ca[PATH_MAX];
	char client_certificate[PATH_MAX];
	char client_key[PATH_MAX];
	char header_lines[16384]; /* as in the file, which outranks them */
	bool is_uncompressed;
};

bool destination_is_url(const char *text);

/* Touches neither the folder nor the server. -EINVAL, -ENOMEM, -ELIBACC. */
int destination_parse(struct destination *destination, const char *text, struct problem *why);

/* Whether it takes windows this long. -EINVAL, or perhaps a warning. */
int destination_check_period(struct destination *destination, int64_t period_ns,
			     struct problem *why);

/* -EEXIST, -E2BIG, or -EINVAL if either is too long. "service.name" and "host.name" are those. */
int destination_add_label(struct destination *destination, const char *key, const char *value);

/* After the program of this command line and this host, unless the user gave names. */
void destination_name_service(struct destination *destination, const char *command);

#endif
