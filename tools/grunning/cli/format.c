/* Numbers as people read them. */
#include "tools/grunning/cli/format.h"

#include <stdio.h>
#include <string.h>

/* Three significant digits, in the largest of `units` that leaves a whole part. */
static struct words format_scaled(__int128 number, double step, const char *const *units)
{
	struct words words;
	double size = number < 0 ? -(double)number : (double)number;
	int unit = 0;

	for (; size >= 999.5 && units[unit + 1]; unit++)
		size /= step;

	int decimals = !unit || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;

	snprintf(words.text, sizeof(words.text), "%s%.*f%s", number < 0 ? "-" : "", decimals, size,
		 number ? units[unit] : "");
	return words;
}

struct words format_time(__int128 nanos)
{
	return format_scaled(nanos, 1000, (const char *[]){ "ns", "us", "ms", "s", NULL });
}

struct words format_bytes(int64_t bytes)
{
	return format_scaled(bytes, 1024,
			     (const char *[]){ "B", "KiB", "MiB", "GiB", "TiB", NULL });
}

struct words format_percent(__int128 part, __int128 whole)
{
	struct words words = { "-" };

	if (whole)
		snprintf(words.text, sizeof(words.text), "%.1f%%",
			 100 * (double)part / (double)whole);
	return words;
}

struct words format_integer(int64_t number)
{
	return format_fixed(number, 0);
}

struct words format_value(__int128 value, const char *unit)
{
	if (!strcmp(unit, "nanoseconds"))
		return format_time(value);
	return strcmp(unit, "bytes") ? format_fixed(value, 0) : format_bytes((int64_t)value);
}

struct words format_change(__int128 value, const char *unit)
{
	struct words words;

	snprintf(words.text, sizeof(words.text), "%s%.46s", value > 0 ? "+" : "",
		 format_value(value, unit).text);
	return words;
}

struct words format_fixed(__int128 number, int decimals)
{
	unsigned __int128 wide =
		number < 0 ? -(unsigned __int128)number : (unsigned __int128)number;
	struct words words;
	char digits[sizeof(words.text)], *out = words.text;
	int count = 0;

	for (; wide > UINT64_MAX; wide /= 10)
		digits[count++] = (char)('0' + wide % 10);
	for (uint64_t rest = (uint64_t)wide; rest || count <= decimals; rest /= 10)
		digits[count++] = (char)('0' + rest % 10);
	if (number < 0)
		*out++ = '-';
	while (count > 0) {
		if (count == decimals)
			*out++ = '.';
		*out++ = digits[--count];
	}
	*out = '\0';
	return words;
}

struct words format_moment(int64_t nanos, int64_t step)
{
	int decimals = 9;

	for (; decimals && step % 10 == 0; decimals--) {
		step /= 10;
		nanos /= 10;
	}
	return format_fixed(nanos, decimals);
}
