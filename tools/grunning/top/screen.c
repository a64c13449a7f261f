/* The live screen of `grunning top`. */
#include "tools/grunning/top/activity.h"

#include "base/text.h"
#include "base/time.h"
#include "tools/grunning/cli/terminal.h"

#include <curses.h>
#include <poll.h>
#include <unistd.h>
#include <wchar.h>

#define FIRST_INTERVAL (250 * MILLISECOND)
#define HEADING_COLORS 1

enum panes {
	ALL,
	ACCOUNTS_ONLY,
	THREADS_ONLY,
	STOPWATCHES_ONLY, /* if there are any */
	PANES
};

struct screen {
	struct activity *activity;
	enum panes panes;
	int64_t first_row; /* of the lower table */
	bool paused;
	attr_t heading;
};

/* Cut at the edge, since curses would wrap. What the locale cannot show becomes a question mark. */
static void draw_line(int y, const char *text, attr_t attributes)
{
	size_t size = strlen(text);
	int x = 0;

	if (move(y, 0) == ERR)
		return;
	attrset(attributes);
	for (size_t at = 0, length; at < size; at += length ? length : 1) {
		uint32_t character = 0;

		length = utf8_decode(text + at, size - at, &character);

		int width = character ? wcwidth((wchar_t)character) : -1;

		if (x + abs(width) > COLS)
			break;
		x += abs(width);
		if (width < 0)
			addch('?');
		else
			addnstr(text + at, (int)length);
	}
	if (x < COLS)
		hline(' ' | attributes, COLS - x);
}

/* Frees the table, and returns the line below it. */
static int draw_table(const struct screen *screen, int y, struct table *table)
{
	const char *cells = table->cells.bytes;
	struct buffer line = { 0 };

	for (size_t row = 0; row < table->cell_count / table->columns; row++) {
		line.size = 0;
		cells = table_format_row(table, cells, &line);
		draw_line(y++, cli_string(&line), row ? A_NORMAL : screen->heading);
	}
	buffer_free(&line);
	buffer_free(&table->cells);
	return y;
}

static void draw(struct screen *screen)
{
	const struct activity *activity = screen->activity;
	table_filler *const fillers[] = { activity_threads, activity_accounts, activity_threads,
					  activity_stopwatches };
	const size_t counts[] = { activity->thread_count, activity->path_count,
				  activity->thread_count, activity->stopwatch_count };
	struct table upper = { 0 }, middle = { 0 }, lower = { 0 };
	struct buffer line = { 0 };
	char keys[128];
	int y;

	erase();
	for (y = 0; y < SUMMARY_LINES; y++) {
		activity_summary(activity, y, &line);
		draw_line(y, cli_string(&line), y ? A_NORMAL : A_BOLD);
	}
	buffer_free(&line);
	y++;
	if (screen->panes == ALL) {
		activity_accounts(activity, 0, max64(1, (LINES - y - 4) * 2 / 5), &upper);
		y = draw_table(screen, y, &upper) + 1;
	}
	if (screen->panes == ALL && activity->stopwatch_count) {
		activity_stopwatches(activity, 0, max64(1, (LINES - y - 4) / 3), &middle);
		y = draw_table(screen, y, &middle) + 1;
	}

	int64_t room = max64(0, LINES - y - 2), rows = (int64_t)counts[screen->panes];

	screen->first_row = max64(0, min64(screen->first_row, rows - room));
	fillers[screen->panes](activity, screen->first_row, room, &lower);
	draw_table(screen, y, &lower);
	snprintf(keys, sizeof(keys), "q quit  Tab view  s sort by %s  p %s  arrows scroll",
		 activity->by_total ? "CPU" : "total",
		 screen->paused ? "resume (PAUSED)" : "pause");
	draw_line(LINES - 1, keys, A_DIM);
	refresh();
}

/* Returns false to quit. */
static bool press(struct screen *screen, int key)
{
	switch (key) {
	case 'q':
		return false;
	case '\t':
		screen->panes = (screen->panes + 1) % (PANES - !screen->activity->stopwatch_count);
		screen->first_row = 0;
		break;
	case 's':
		screen->activity->by_total = !screen->activity->by_total;
		activity_sort(screen->activity);
		break;
	case 'p':
	case ' ':
		screen->paused = !screen->paused;
		break;
	case KEY_UP:
	case KEY_DOWN:
		screen->first_row += key == KEY_UP ? -1 : 1;
		break;
	case KEY_PPAGE:
	case KEY_NPAGE:
		screen->first_row += key == KEY_PPAGE ? -LINES / 2 : LINES / 2;
		break;
	case KEY_HOME:
	case KEY_END:
		screen->first_row = key == KEY_HOME ? 0 : INT32_MAX;
		break;
	default:
		break;
	}
	return true;
}

/* getch() reports a terminal that has gone as no key, at once and for ever. */
static bool is_hung_up(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };

	return poll(&input, 1, 0) > 0;
}

static int watch(struct screen *screen, int64_t interval_ns, struct problem *why)
{
	int64_t due = read_clock(CLOCK_MONOTONIC) + min64(interval_ns, FIRST_INTERVAL);

	for (;;) {
		draw(screen);
		timeout((int)min64(max64(0, due - read_clock(CLOCK_MONOTONIC)) / MILLISECOND + 1,
				   INT32_MAX));
		if (!press(screen, getch()) || is_hung_up())
			return 0;
		if (read_clock(CLOCK_MONOTONIC) < due)
			continue;

		int error = screen->paused ? 0 : activity_update(screen->activity, why);

		if (error)
			return error;
		due = read_clock(CLOCK_MONOTONIC) + interval_ns;
	}
}

int activity_watch(struct activity *activity, int64_t interval_ns, struct problem *why)
{
	struct screen screen = { .activity = activity, .heading = A_REVERSE };
	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (!terminal)
		return fail(why, -ENOTTY, "TERM names no known terminal; --once needs none");
	if (cli_has_color(stdout) && has_colors() && start_color() == OK) {
		use_default_colors();
		init_pair(HEADING_COLORS, COLOR_BLACK, COLOR_CYAN);
		screen.heading = COLOR_PAIR(HEADING_COLORS);
	}
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);

	int error = watch(&screen, interval_ns, why);

	endwin();
	delscreen(terminal);
	return error;
}
