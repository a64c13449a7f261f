#include "probes/profiler/export/libcurl.h"

#include "base/library.h"

#include <stdbool.h>

struct libcurl libcurl;

int libcurl_load(struct problem *why)
{
	void *library = library_open("libcurl.so.4");
	bool is_whole = library;

#define LIBCURL_LOOK_UP(name) is_whole = is_whole && (libcurl.name = dlsym(library, "curl_" #name));
	LIBCURL_CALLS(LIBCURL_LOOK_UP)
	return is_whole ? 0 : fail(why, -ELIBACC, "a server needs libcurl: %s", library_error());
}
