/* Numbers as people read them. */
#ifndef GRUNNING_CLI_FORMAT_H
#define GRUNNING_CLI_FORMAT_H

#include <stdint.h>

/* A short string by value, so that printf("%s", format_time(t).text) needs no buffer. */
struct words {
	char text[48];
};

struct words format_time(__int128 nanos);		    /* "1.25s", "310ms" */
struct words format_bytes(int64_t bytes);		    /* "1.5MiB" */
struct words format_percent(__int128 part, __int128 whole); /* "12.5%", or "-" of nothing */
struct words format_integer(int64_t number);

/* A profile's value, in pprof's `unit`; and a difference of two, with its sign. */
struct words format_value(__int128 value, const char *unit);
struct words format_change(__int128 value, const char *unit);

/* number / 10^decimals, exactly. */
struct words format_fixed(__int128 number, int decimals);

/* In seconds, with no more decimals than multiples of `step` need. */
struct words format_moment(int64_t nanos, int64_t step);

#endif
