/* Reading and writing dates and times of day. */
#include "tools/grunning/cli/moment.h"

#include "base/duration.h"
#include "base/time.h"
#include "tools/grunning/cli/terminal.h"

#define YEAR_MAX 2200 /* Nanoseconds overflow in 2262. */

static bool parse_ago(const char *text, int64_t *ns)
{
	size_t size = strcspn(text, " ");
	char duration[64];
	int64_t ago;

	snprintf(duration, sizeof(duration), "%.*s", (int)size, text);
	/* A bare number could be an hour of the day, or seconds ago. */
	if (strspn(text, "0123456789.") == size ||
	    (text[size] && strcmp(text + size, " ago") != 0) || duration_parse(duration, &ago))
		return false;
	*ns = read_clock(CLOCK_REALTIME) - ago;
	return true;
}

static bool parse_epoch(const char *text, int64_t *ns)
{
	char *end;
	long double seconds = strtold(text + (*text == '@'), &end);

	if (*end || end == text + 1 || !(seconds >= (*text == '@' ? 0 : 1e9) && seconds < 7e9))
		return false;
	*ns = (int64_t)(seconds * SECOND + 0.5);
	return true;
}

/* Returns what follows the time of day, or NULL. */
static const char *parse_time_of_day(const char *text, struct tm *parts, int64_t *fraction)
{
	const char *rest = strptime(text, "%H:%M", parts);

	if (rest && *rest == ':' && (rest = strptime(rest, ":%S", parts)) && *rest == '.')
		for (int64_t unit = SECOND / 10; *++rest >= '0' && *rest <= '9'; unit /= 10)
			*fraction += (*rest - '0') * unit;
	return rest;
}

static bool parse_clock(const char *text, struct moment *moment)
{
	struct tm parts, date = { 0 }, zone = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &date);
	int64_t fraction = 0;

	moment->lacks_date = !rest;
	if (!rest)
		localtime_r(&(time_t){ time(NULL) }, &date);
	parts = (struct tm){ .tm_year = date.tm_year,
			     .tm_mon = date.tm_mon,
			     .tm_mday = date.tm_mday,
			     .tm_isdst = -1 };
	if (!rest || *rest)
		rest = parse_time_of_day(rest ? rest + (*rest == 'T') : text, &parts, &fraction);
	if (!rest || date.tm_year < 70 || date.tm_year > YEAR_MAX - 1900)
		return false;
	rest += strspn(rest, " ");

	bool is_local = !*rest;

	if (!is_local && strcmp(rest, "UTC") != 0 &&
	    (!(rest = strptime(rest, "%z", &zone)) || *rest))
		return false;
	moment->ns =
		(is_local ? mktime(&parts) : timegm(&parts) - zone.tm_gmtoff) * SECOND + fraction;
	return parts.tm_mday == date.tm_mday; /* 30 February has become a day in March. */
}

void take_moment(const char *name, const char *text, void *into)
{
	struct moment *moment = into;

	*moment = (struct moment){ .is_given = true };
	if (!parse_epoch(text, &moment->ns) && !parse_ago(text, &moment->ns) &&
	    !parse_clock(text, moment))
		cli_die_usage("%s needs a time such as 14:05, '2031-01-02 14:05:30', or 10m for "
			      "ten minutes ago, not '%s'",
			      name, text);
}

int64_t moment_add_days(int64_t ns, int64_t days)
{
	struct tm parts;

	localtime_r(&(time_t){ ns / SECOND }, &parts);
	parts.tm_mday += (int)days;
	parts.tm_isdst = -1;
	return mktime(&parts) * SECOND + ns % SECOND;
}

struct words format_clock(int64_t ns, const char *format)
{
	struct words words = { "" };
	struct tm parts;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	strftime(words.text, sizeof(words.text), format,
		 localtime_r(&(time_t){ ns / SECOND }, &parts));
#pragma GCC diagnostic pop
	return words;
}
