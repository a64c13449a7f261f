/* Points in real time, as people type and read them. They are nanoseconds since the epoch. */
#ifndef GRUNNING_CLI_MOMENT_H
#define GRUNNING_CLI_MOMENT_H

#include "tools/grunning/cli/format.h"

#include <stdbool.h>

struct moment {
	bool is_given;
	bool lacks_date; /* then `ns` is that time of today */
	int64_t ns;
};

/* An option_taker for "14:05", "2031-01-02 14:05:30", ISO 8601, "@1700000000", or "10m" ago. */
void take_moment(const char *name, const char *text, void *into);

/* The same time on the local clock, that many days later. */
int64_t moment_add_days(int64_t ns, int64_t days);

/* In local time, by strftime(). */
struct words format_clock(int64_t ns, const char *format);

#endif
