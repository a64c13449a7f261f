/* libcurl's multi interface, since the easy one looks at a deadline only once a second. */
#include "probes/profiler/export/http.h"

#include "base/atomic.h"
#include "base/library.h"
#include "base/text.h"
#include "base/time.h"
#include "probes/profiler/export/libcurl.h"

#include <unistd.h>

#define REPLY_MAX 65536
#define WORDS_MAX 300	  /* of a reply, in a message */
#define HEADERS_MAX 32768 /* bytes */
#define RETRY_AFTER_MAX 3600
#define POLL_MILLIS 50
#define FORK_TIMEOUT SECOND

struct libcurl libcurl;

int libcurl_load(struct problem *why)
{
	void *library = library_open("libcurl.so.4");
	bool is_whole = library;

#define LIBCURL_LOOK_UP(name) is_whole = is_whole && (libcurl.name = dlsym(library, "curl_" #name));
	LIBCURL_CALLS(LIBCURL_LOOK_UP)
	return is_whole ? 0
			: fail(why, -ELIBACC, "a server needs libcurl 7.80 or later: %s",
			       library_error());
}

struct http {
	const struct destination *destination;
	const struct http_protocol *protocol;
	CURLM *multi;
	CURL *easy;
	struct curl_slist *headers;
	struct buffer reply;
	bool is_abandoned;
	char error[CURL_ERROR_SIZE];
};

/*
 * A child that was forked while we held a lock of the TLS library would hang in that library's exit
 * handler. So a fork waits until we are outside libcurl, as we are whenever we wait for the server.
 */
static pthread_mutex_t inside_curl = PTHREAD_MUTEX_INITIALIZER;
static __thread bool fork_holds_lock;

static void before_fork(void)
{
	struct timespec limit = to_timespec(read_clock(CLOCK_MONOTONIC) + FORK_TIMEOUT);

	fork_holds_lock = !pthread_mutex_clocklock(&inside_curl, CLOCK_MONOTONIC, &limit);
}

static void after_fork_in_parent(void)
{
	if (fork_holds_lock)
		pthread_mutex_unlock(&inside_curl);
}

static void after_fork_in_child(void)
{
	pthread_mutex_init(&inside_curl, NULL);
}

static void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static size_t keep_reply(char *bytes, UNUSED size_t one, size_t size, void *arg)
{
	struct buffer *reply = arg;

	buffer_add(reply, bytes, min64((int64_t)size, REPLY_MAX - (int64_t)reply->size));
	return size;
}

/* The host program's children must not inherit the connection. */
static curl_socket_t open_socket(UNUSED void *arg, UNUSED curlsocktype purpose,
				 struct curl_sockaddr *address)
{
	return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static int add_header(struct curl_slist **list, const char *header, struct problem *why)
{
	struct curl_slist *longer = libcurl.slist_append(*list, header);

	if (!longer)
		return fail(why, -ENOMEM, "out of memory");
	*list = longer;
	return 0;
}

/* A line is never quoted in a message: it may hold a secret. */
static int add_users_headers(struct curl_slist **list, const char *path, struct problem *why)
{
	struct buffer file = { 0 };
	int error = buffer_read_file(&file, path, HEADERS_MAX);
	char *text = file.bytes;

	if (error == -EFBIG)
		error = fail(why, -EINVAL, "%s holds more than %d bytes", path, HEADERS_MAX);
	else if (error)
		problem_set(why, "cannot read %s: %s", path, strerror(-error));
	for (int number = 1; text && !error; number++) {
		char *line = strsep(&text, "\n");
		size_t name = strspn(line, TOKEN_CHARACTERS);

		line[strcspn(line, "\r")] = '\0';
		if (*line && (!name || line[name] != ':'))
			error = fail(why, -EINVAL, "line %d of %s is not 'Name: value'", number,
				     path);
		else if (*line)
			error = add_header(list, line, why);
	}
	buffer_free(&file);
	return error;
}

static bool has_header(const struct curl_slist *list, const char *line)
{
	while (list && strncasecmp(list->data, line, strcspn(line, ":") + 1) != 0)
		list = list->next;
	return list;
}

static int add_default_headers(struct curl_slist **list, const char *lines, struct problem *why)
{
	char *copy = strdup(lines), *rest = copy;
	int error = copy ? 0 : fail(why, -ENOMEM, "out of memory");

	for (char *line; !error && (line = strsep(&rest, "\n"));)
		if (*line && !has_header(*list, line))
			error = add_header(list, line, why);
	free(copy);
	return error;
}

/* Before each request, so that a token can be renewed. An error leaves the old headers in place. */
static int load_headers(struct http *http, struct problem *why)
{
	struct curl_slist *list = NULL;
	int error = add_header(&list, "Expect:", why); /* or a large body waits for leave */

	if (!error)
		error = add_header(&list, http->protocol->content_type, why);
	if (!error && http->protocol->encodes_content && !http->destination->is_uncompressed)
		error = add_header(&list, "Content-Encoding: gzip", why);
	if (!error && http->destination->headers[0])
		error = add_users_headers(&list, http->destination->headers, why);
	if (!error)
		error = add_default_headers(&list, http->destination->header_lines, why);
	if (!error)
		libcurl.easy_setopt(http->easy, CURLOPT_HTTPHEADER, list);
	libcurl.slist_free_all(error ? list : http->headers);
	if (!error)
		http->headers = list;
	return error;
}

static bool configure(struct http *http)
{
	const struct destination *destination = http->destination;
	CURL *easy = http->easy;

#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* Otherwise it waits out a name lookup that it has given up on. */
	libcurl.easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
	if (destination->ca[0] &&
	    (libcurl.easy_setopt(easy, CURLOPT_CAINFO, destination->ca) ||
	     libcurl.easy_setopt(easy, CURLOPT_CAPATH, NULL) == CURLE_OUT_OF_MEMORY))
		return false;
	if ((destination->client_certificate[0] &&
	     libcurl.easy_setopt(easy, CURLOPT_SSLCERT, destination->client_certificate)) ||
	    (destination->client_key[0] &&
	     libcurl.easy_setopt(easy, CURLOPT_SSLKEY, destination->client_key)))
		return false;
	return !libcurl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L) &&
	       !libcurl.easy_setopt(easy, CURLOPT_USERAGENT, "grunning/" PACKAGE_VERSION) &&
	       !libcurl.easy_setopt(easy, CURLOPT_TIMEOUT_MS,
				    (long)(destination->timeout_ns / MILLISECOND)) &&
	       !libcurl.easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket) &&
	       !libcurl.easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep_reply) &&
	       !libcurl.easy_setopt(easy, CURLOPT_WRITEDATA, &http->reply) &&
	       !libcurl.easy_setopt(easy, CURLOPT_ERRORBUFFER, http->error);
}

int http_open(struct http **out, const struct destination *destination,
	      const struct http_protocol *protocol, struct problem *why)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *files[] = { destination->ca, destination->client_certificate,
				destination->client_key };

	pthread_once(&once, watch_forks);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (files[i][0] && access(files[i], R_OK))
			return fail(why, -errno, "cannot read %s: %m", files[i]);

	/* Never undone: the host program may be using libcurl too. */
	CURLcode code = libcurl.global_init(CURL_GLOBAL_DEFAULT);
	struct http *http = code ? NULL : calloc(1, sizeof(*http));

	if (!http)
		return fail(why, -ENOMEM, "cannot start libcurl");
	*http = (struct http){ .destination = destination,
			       .protocol = protocol,
			       .multi = libcurl.multi_init(),
			       .easy = libcurl.easy_init() };

	int error = http->multi && http->easy && configure(http)
			    ? load_headers(http, why)
			    : fail(why, -ENOMEM, "cannot start libcurl");

	if (error)
		http_close(http);
	else
		*out = http;
	return error;
}

void http_close(struct http *http)
{
	if (!http)
		return;
	pthread_mutex_lock(&inside_curl);
	libcurl.easy_cleanup(http->easy);
	libcurl.multi_cleanup(http->multi);
	pthread_mutex_unlock(&inside_curl);
	libcurl.slist_free_all(http->headers);
	buffer_free(&http->reply);
	free(http);
}

void http_abandon(struct http *http)
{
	struct timespec limit = to_timespec(read_clock(CLOCK_MONOTONIC) + HTTP_ABANDON_TIMEOUT);

	store(http->is_abandoned, true);
	if (!pthread_mutex_clocklock(&inside_curl, CLOCK_MONOTONIC, &limit))
		pthread_mutex_unlock(&inside_curl);
}

/* With `inside_curl` held. */
static bool await_server(struct http *http, const int64_t *deadline)
{
	if (read_clock(CLOCK_MONOTONIC) >= load(*deadline))
		return false;
	pthread_mutex_unlock(&inside_curl);

	CURLMcode code = libcurl.multi_poll(http->multi, NULL, 0, POLL_MILLIS, NULL);

	pthread_mutex_lock(&inside_curl);
	return !code && !load(http->is_abandoned);
}

static CURLcode transfer(struct http *http, const int64_t *deadline)
{
	CURLcode code = CURLE_OUT_OF_MEMORY;
	int running;

	pthread_mutex_lock(&inside_curl);
	if (!load(http->is_abandoned) && !libcurl.multi_add_handle(http->multi, http->easy)) {
		while (!libcurl.multi_perform(http->multi, &running) && running &&
		       await_server(http, deadline))
			continue;

		const CURLMsg *message = libcurl.multi_info_read(http->multi, &running);

		code = message ? message->data.result : CURLE_OPERATION_TIMEDOUT;
		if (!load(http->is_abandoned))
			libcurl.multi_remove_handle(http->multi, http->easy);
	}
	pthread_mutex_unlock(&inside_curl);
	return code;
}

static enum delivery_status judge_reply(struct http *http, struct delivery_attempt *attempt)
{
	struct buffer words = { 0 }, safe = { 0 };
	curl_off_t seconds = 0;
	long status = 0;

	libcurl.easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &status);
	libcurl.easy_getinfo(http->easy, CURLINFO_RETRY_AFTER, &seconds);
	attempt->retry_after_ns = min64(max64(seconds, 0), RETRY_AFTER_MAX) * SECOND;

	bool is_success = status / 100 == 2;
	bool is_whole = http->protocol->read_reply(&http->reply, is_success, &words);

	text_escape(&safe, buffer_string(&words), min64((int64_t)words.size, WORDS_MAX),
		    TEXT_CONTROLS);
	problem_set(&attempt->why, "%s answered %ld%s%s%s", http->destination->shown, status,
		    is_whole ? "" : ", but rejected the profile", safe.size ? ": " : "",
		    buffer_string(&safe));
	buffer_free(&words);
	buffer_free(&safe);
	if (status == 429 || (status >= 502 && status <= 504))
		return TRY_AGAIN;
	return is_success && is_whole ? DELIVERED : REFUSED;
}

enum delivery_status http_deliver(void *transport, const struct payload *payload,
				  struct delivery_attempt *attempt)
{
	struct http *http = transport;

	load_headers(http, NULL);
	buffer_free(&http->reply);
	http->error[0] = '\0';
	libcurl.easy_setopt(http->easy, CURLOPT_POSTFIELDS, payload->body.bytes);
	libcurl.easy_setopt(http->easy, CURLOPT_POSTFIELDSIZE_LARGE,
			    (curl_off_t)payload->body.size);

	CURLcode code = libcurl.easy_setopt(http->easy, CURLOPT_URL, payload->address.bytes);

	if (!code && !(code = transfer(http, attempt->deadline)))
		return judge_reply(http, attempt);
	problem_set(&attempt->why, "cannot send to %s: %s", http->destination->shown,
		    http->error[0] ? http->error : libcurl.easy_strerror(code));
	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		return REFUSED;
	return TRY_AGAIN;
}
