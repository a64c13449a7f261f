/* Messages, fatal errors, progress and colour. */
#include "tools/grunning/cli/terminal.h"

#include "base/compiler.h"
#include "base/escape.h"

#include <sys/ioctl.h>
#include <unistd.h>

char cli_command[32] = "grunning";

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
	char piece[256];

	for (size_t at = 0, size = strlen(text); at < size; fputs(piece, stream))
		at += escape_text(piece, sizeof(piece), text + at, size - at, TEXT_CONTROLS);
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

__attribute__((format(printf, 1, 0))) static void note(const char *format, va_list args)
{
	char line[2048];

	vsnprintf(line, sizeof(line), format, args);
	cli_progress_end();
	fprintf(stderr, "%s: ", cli_command);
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
	fprintf(stderr, "Try '%s --help'.\n", cli_command);
	exit(EXIT_USAGE);
}

const char *cli_string(const struct buffer *buffer)
{
	must_not_fail(buffer->failed);
	return buffer_string(buffer);
}
