/* Where windows go, as the user wrote it: a folder or a URL, and then "#setting=value,...". */
#ifndef GRUNNING_EXPORT_DESTINATION_H
#define GRUNNING_EXPORT_DESTINATION_H

#include "base/problem.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define DESTINATION_LABELS_MAX 16
#define DESTINATION_WORD_SIZE 128

enum export_backend {
	BACKEND_FOLDER,
	BACKEND_PYROSCOPE,
	BACKEND_OTLP,
};

/* Service names and labels hold only characters that need no quoting in any backend. */
struct destination {
	enum export_backend backend;
	char address[PATH_MAX]; /* an absolute path, or a URL */
	char shown[256];	/* for messages: a URL's user, password and query are left out */

	int64_t queue; /* profiles that may wait */
	int64_t flush_ns;
	int64_t resync_ns;

	/* Of a folder. */
	int64_t keep_ns;
	int64_t keep_mib;

	/* Of a server. */
	char service[DESTINATION_WORD_SIZE]; /* empty until destination_name_service() */
	char host[DESTINATION_WORD_SIZE];
	struct {
		char key[DESTINATION_WORD_SIZE];
		char value[DESTINATION_WORD_SIZE];
	} labels[DESTINATION_LABELS_MAX];
	unsigned label_count;
	int64_t depth; /* of accounts */
	int64_t timeout_ns;
	char headers[PATH_MAX]; /* files; empty for none */
	char ca[PATH_MAX];
};

bool destination_is_url(const char *text);

/* Touches neither the folder nor the server. -EINVAL, -ENOMEM, -ELIBACC. */
int destination_parse(struct destination *destination, const char *text, struct problem *why);

/* After the program of this command line, unless the user gave a name. */
void destination_name_service(struct destination *destination, const char *command);

#endif
