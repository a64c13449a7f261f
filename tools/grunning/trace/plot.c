/* Drawing. Every text goes through add_text(), and every coordinate is finite. */
#include "tools/grunning/trace/plot.h"

#include "base/text.h"
#include "tools/grunning/trace/request.h"

#define WIDTH 960
#define MARGIN 20
#define LEFT 110 /* of what is drawn against time */
#define RIGHT 900
#define BAR_LEFT 270
#define BAR_RIGHT 860
#define CHART_HEIGHT 280
#define LANE_HEIGHT 44
#define LETTER 7 /* a generous guess at the width of one */

static const char *const colors[] = {
	[COLOR_BLUE] = "#0072b2",  [COLOR_ORANGE] = "#e69f00", [COLOR_GREEN] = "#009e73",
	[COLOR_RED] = "#d55e00",   [COLOR_SKY] = "#56b4e9",    [COLOR_PINK] = "#cc79a7",
	[COLOR_BLACK] = "#222222", [COLOR_GREY] = "#999999",   [COLOR_PALE] = "#e2e5e9",
};

PRINTF(2) static void add(struct plot *plot, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	buffer_add_string(&plot->body, text);
}

/* Cuts it to `most` characters, and returns how many it drew. */
static int add_text(struct plot *plot, const char *text, int most)
{
	struct buffer safe = { 0 };
	int count = 0;

	text_escape(&safe, text, strlen(text), TEXT_CONTROLS);
	for (size_t at = 0; at < safe.size; count++) {
		uint32_t character = 0;
		size_t length = utf8_decode(safe.bytes + at, safe.size - at, &character) ?: 1;

		if (count + 1 == most && at + length < safe.size) {
			add(plot, "…");
			length = safe.size;
		} else if (character == '<' || character == '>' || character == '&') {
			add(plot, "&#%u;", character);
		} else if (character == 0xfffe || character == 0xffff) { /* XML has neither. */
			add(plot, "&#xfffd;");
		} else {
			buffer_add(&plot->body, safe.bytes + at, length);
		}
		at += length;
	}
	buffer_free(&safe);
	return count;
}

static int label(struct plot *plot, double x, double y, const char *class, const char *text,
		 int most)
{
	add(plot, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">", x, y, class);

	int count = add_text(plot, text, most);

	add(plot, "</text>\n");
	return count;
}

static void rule(struct plot *plot, double x, double y, double to_x, double to_y, const char *class)
{
	add(plot, "<path d=\"M%.1f %.1fL%.1f %.1f\" class=\"%s\"/>\n", x, y, to_x, to_y, class);
}

static void box(struct plot *plot, double x, double y, double width, double height,
		enum color color)
{
	add(plot, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>\n", x,
	    y, width, height, colors[color]);
}

void plot_title(struct plot *plot, const char *title, const char *subtitle)
{
	label(plot, MARGIN, plot->height + 32, "title", title, 90);
	label(plot, MARGIN, plot->height + 52, "dim", subtitle, 130);
	plot->height += 66;
}

void plot_legend(struct plot *plot, const struct plot_series *series, size_t count)
{
	const int most = 36;
	int x = LEFT;

	for (size_t i = 0; i < count; i++) {
		if (x + 16 + LETTER * (int)strnlen(series[i].name, most) > RIGHT) {
			x = LEFT;
			plot->height += 18;
		}
		box(plot, x, plot->height + 2, 11, 11, series[i].color);
		x += 36 + LETTER * label(plot, x + 16, plot->height + 12, "", series[i].name, most);
	}
	plot->height += 28;
}

static double x_of(const struct bins *bins, int64_t time)
{
	return LEFT +
	       (RIGHT - LEFT) * ((double)(time - bins->start) / (double)(bins->end - bins->start));
}

void plot_time_axis(struct plot *plot, const struct bins *bins)
{
	static const char *const units[] = { "seconds", "milliseconds", "microseconds",
					     "nanoseconds" };
	struct bins ticks = bins_over(bins->start, bins->end, 0, 10);
	int64_t scale = 1;
	char caption[64];
	int unit = 0;

	for (; unit < 3 && bins->end * scale < SECOND; unit++)
		scale *= 1000;
	rule(plot, LEFT, plot->height, RIGHT, plot->height, "axis");
	for (size_t i = 0; i <= ticks.count; i++) {
		int64_t time;

		if (__builtin_add_overflow(ticks.start, (__int128)i * ticks.step, &time) ||
		    time < bins->start || time > bins->end)
			continue;
		rule(plot, x_of(bins, time), plot->height, x_of(bins, time), plot->height + 5,
		     "axis");
		label(plot, x_of(bins, time), plot->height + 19, "middle",
		      format_moment(time * scale, ticks.step * scale).text, 24);
	}
	snprintf(caption, sizeof(caption), "%s since the first event", units[unit]);
	label(plot, (LEFT + RIGHT) / 2.0, plot->height + 39, "middle dim", caption, 64);
	plot->height += 40;
}

/* A staircase from the left edge to the right, above `floor`. A level stretch is one segment. */
static void add_stairs(struct plot *plot, const struct bins *bins, const double *values,
		       double floor, double scale, bool closed)
{
	add(plot, "<path d=\"M%d %.1f", LEFT, closed ? floor : floor - values[0] * scale);
	for (size_t i = 0; i < bins->count; i++)
		if (i + 1 == bins->count || values[i + 1] != values[i])
			add(plot, "V%.1fH%.1f", floor - values[i] * scale,
			    x_of(bins, bin_end(bins, i)));
	if (closed)
		add(plot, "V%.1fZ", floor);
	add(plot, "\"");
}

static struct words format_level(double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	struct words words;
	size_t prefix = 0;

	for (; value >= 1000 && prefix + 1 < ARRAY_SIZE(prefixes); prefix++)
		value /= 1000;
	snprintf(words.text, sizeof(words.text), "%g%s", value, prefixes[prefix]);
	return words;
}

static double round_level(double least)
{
	double power = 1;

	while (power > least)
		power /= 10;
	while (10 * power < least)
		power *= 10;
	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

void plot_steps(struct plot *plot, const struct bins *bins, const struct plot_series *series,
		size_t count, const char *unit)
{
	double floor = plot->height + CHART_HEIGHT, most = 0;

	for (size_t i = 0; i < count; i++)
		for (size_t bin = 0; bin < bins->count; bin++)
			most = series[i].values[bin] > most ? series[i].values[bin] : most;

	double gap = most <= 0 || (most >= 1 && most <= 5) ? 1 : round_level(most / 5);
	int lines = 1;

	while (lines * gap < most)
		lines++;

	double scale = CHART_HEIGHT / (lines * gap);

	for (int i = 0; i <= lines; i++) {
		double y = floor - i * gap * scale;

		rule(plot, LEFT, y, RIGHT, y, "grid");
		label(plot, LEFT - 8, y + 4, "end", format_level(i * gap).text, 12);
	}
	add(plot, "<g transform=\"translate(44 %.1f) rotate(-90)\">", floor - CHART_HEIGHT / 2.0);
	label(plot, 0, 0, "middle dim", unit, 40);
	add(plot, "</g>\n");
	for (size_t i = 0; i < count; i++) {
		add_stairs(plot, bins, series[i].values, floor, scale, series[i].filled);
		add(plot,
		    series[i].filled ? " fill=\"%s\"/>\n" : " class=\"line\" stroke=\"%s\"/>\n",
		    colors[series[i].color]);
	}
	plot->height += CHART_HEIGHT;
	plot_time_axis(plot, bins);
}

/* The whole stack is drawn first, and each lower part over it, so no seams show. */
void plot_lane(struct plot *plot, const struct bins *bins, const struct plot_series *series,
	       size_t count, const char *name, const char *remark)
{
	double *stack = must(calloc(bins->count, sizeof(*stack)));
	double floor = plot->height + LANE_HEIGHT;

	for (; count; count--) {
		for (size_t bin = 0; bin < bins->count; bin++) {
			stack[bin] = 0;
			for (size_t i = 0; i < count; i++)
				stack[bin] += series[i].values[bin];
		}
		add_stairs(plot, bins, stack, floor, LANE_HEIGHT, true);
		add(plot, " fill=\"%s\"/>\n", colors[series[count - 1].color]);
	}
	label(plot, LEFT - 6, floor - LANE_HEIGHT / 2.0 + 4, "end", name, 16);
	label(plot, RIGHT + 8, floor - LANE_HEIGHT / 2.0 + 4, "", remark, 8);
	plot->height += LANE_HEIGHT + 6;
	free(stack);
}

void plot_bar(struct plot *plot, const char *name, double share, enum color color,
	      const char *value)
{
	double width = (BAR_RIGHT - BAR_LEFT) * share;

	label(plot, BAR_LEFT - 8, plot->height + 12, "end", name, 32);
	box(plot, BAR_LEFT, plot->height, width < 1 ? 1 : width, 15, color);
	label(plot, BAR_LEFT + width + 7, plot->height + 12, "dim", value, 16);
	plot->height += 20;
}

void plot_save(struct plot *plot, const char *path)
{
	struct plot whole = { .height = plot->height + MARGIN };

	add(&whole,
	    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
	    "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n",
	    WIDTH, whole.height, WIDTH, whole.height);
	add(&whole,
	    "<style>\n"
	    ".title{font-size:16px;font-weight:bold} .dim{fill:#5c6370}\n"
	    ".middle{text-anchor:middle} .end{text-anchor:end}\n"
	    ".axis{stroke:#5c6370} .grid{stroke:#e2e5e9} .line{fill:none;stroke-width:1.5}\n"
	    "</style>\n"
	    "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n");
	buffer_add(&whole.body, plot->body.bytes, plot->body.size);
	add(&whole, "</svg>\n");
	must_not_fail(plot->body.failed || whole.body.failed);
	save_bytes(path, whole.body.bytes, whole.body.size);
	buffer_free(&plot->body);
	buffer_free(&whole.body);
}
