/* Talking to a person: messages, progress, colour and readable numbers. */
#include "tools/grunning/cli.h"

#include "base/compiler.h"
#include "base/text.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

const char *cli_command;

static bool progress_shown;

bool cli_is_terminal(FILE *stream)
{
	const char *term = getenv("TERM");
	int saved = errno;
	bool smart = term && strcmp(term, "dumb") != 0 && isatty(fileno(stream));

	errno = saved;
	return smart;
}

bool cli_has_color(FILE *stream)
{
	const char *refusal = getenv("NO_COLOR");

	return !(refusal && *refusal) && cli_is_terminal(stream);
}

const char *cli_style(FILE *stream, enum style style)
{
	static const char *const sequences[] = {
		[STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",	 [STYLE_DIM] = "\033[2m",
		[STYLE_GOOD] = "\033[32m", [STYLE_WARNING] = "\033[33m", [STYLE_BAD] = "\033[31m",
	};

	return cli_has_color(stream) ? sequences[style] : "";
}

/* Does not allocate, since it has to say "out of memory" too. */
void cli_print_text(FILE *stream, const char *text)
{
	for (const char *end = text + strlen(text); text < end;) {
		size_t fit = text_fit_length(text, end - text, TEXT_CONTROLS);

		fwrite(text, 1, fit, stream);
		text += fit;
		if (text < end)
			fprintf(stream, "\\x%02x", (unsigned char)*text++);
	}
}

void cli_progress(const char *format, ...)
{
	struct winsize window;
	char line[256];
	size_t room = sizeof(line);
	va_list args;

	if (!cli_is_terminal(stderr))
		return;
	/* A line that wrapped could not be erased. */
	if (!ioctl(STDERR_FILENO, TIOCGWINSZ, &window) && window.ws_col)
		room = min64(room, window.ws_col);
	va_start(args, format);
	vsnprintf(line, room, format, args);
	va_end(args);
	fputc('\r', stderr);
	cli_print_text(stderr, line);
	fputs("\033[K", stderr);
	progress_shown = true;
}

void cli_progress_end(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

static void print_name(void)
{
	fprintf(stderr, "grunning%s%s", cli_command ? " " : "", cli_command ? cli_command : "");
}

__attribute__((format(printf, 1, 0))) static void note(const char *format, va_list args)
{
	char line[2048];

	vsnprintf(line, sizeof(line), format, args);
	cli_progress_end();
	print_name();
	fputs(": ", stderr);
	cli_print_text(stderr, line);
	fputc('\n', stderr);
}

void cli_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	note(format, args);
	va_end(args);
}

void cli_die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	note(format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

void cli_die_usage(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	note(format, args);
	va_end(args);
	fputs("Try '", stderr);
	print_name();
	fputs(" --help'.\n", stderr);
	exit(EXIT_USAGE);
}

void *cli_need(void *memory)
{
	if (!memory)
		cli_die("out of memory");
	return memory;
}

const char *cli_string(const struct buffer *buffer)
{
	if (buffer->failed)
		cli_die("out of memory");
	return buffer_string(buffer);
}

/* Three significant digits, in the largest of `units` that leaves a whole part. */
static struct words format_scaled(int64_t number, double step, const char *const *units)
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

struct words format_time(int64_t nanos)
{
	return format_scaled(nanos, 1000, (const char *[]){ "ns", "us", "ms", "s", NULL });
}

struct words format_bytes(int64_t bytes)
{
	return format_scaled(bytes, 1024,
			     (const char *[]){ "B", "KiB", "MiB", "GiB", "TiB", NULL });
}

struct words format_percent(int64_t part, int64_t whole)
{
	struct words words = { "-" };

	if (whole)
		snprintf(words.text, sizeof(words.text), "%.1f%%",
			 100 * (double)part / (double)whole);
	return words;
}

struct words format_integer(int64_t number)
{
	struct words words;

	snprintf(words.text, sizeof(words.text), "%" PRId64, number);
	return words;
}
