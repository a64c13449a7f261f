/*
 * libcurl brings some thirty libraries with it, and not all of them can be linked statically. So it
 * is loaded on demand: a program that sends no profile to a server has none of them.
 */
#ifndef GRUNNING_EXPORT_LIBCURL_H
#define GRUNNING_EXPORT_LIBCURL_H

#include "base/problem.h"

#include <curl/curl.h>

#define LIBCURL_CALLS(X)       \
	X(easy_cleanup)        \
	X(easy_getinfo)        \
	X(easy_init)           \
	X(easy_setopt)         \
	X(easy_strerror)       \
	X(easy_unescape)       \
	X(free)                \
	X(global_init)         \
	X(multi_add_handle)    \
	X(multi_cleanup)       \
	X(multi_info_read)     \
	X(multi_init)          \
	X(multi_perform)       \
	X(multi_poll)          \
	X(multi_remove_handle) \
	X(slist_append)        \
	X(slist_free_all)      \
	X(url)                 \
	X(url_cleanup)         \
	X(url_get)             \
	X(url_set)             \
	X(url_strerror)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name. */
#define LIBCURL_MEMBER(name) __typeof__(curl_##name) *name;

extern struct libcurl {
	LIBCURL_CALLS(LIBCURL_MEMBER)
} libcurl;

/* Fills `libcurl`. Reading a destination that is a URL does this. -ELIBACC. */
int libcurl_load(struct problem *why);

#endif
