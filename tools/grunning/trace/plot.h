/* Plots as SVG files that stand alone, and hold no script. Titles and labels may be any bytes. */
#ifndef GRUNNING_TRACE_PLOT_H
#define GRUNNING_TRACE_PLOT_H

#include "base/buffer.h"
#include "probes/trace/analysis/bins.h"

#define PLOT_SERIES_MAX 8

/* Colours that stay apart for the colour-blind. The first PLOT_SERIES_MAX suit lines. */
enum color {
	COLOR_BLUE,
	COLOR_ORANGE,
	COLOR_GREEN,
	COLOR_RED,
	COLOR_SKY,
	COLOR_PINK,
	COLOR_BLACK,
	COLOR_GREY,
	COLOR_PALE,
};

/* All zeros is empty. Each part is drawn below the last. */
struct plot {
	struct buffer body;
	int height;
};

struct plot_series {
	const char *name;
	enum color color;
	const double *values; /* one for each bin */
	bool filled;
};

void plot_title(struct plot *plot, const char *title, const char *subtitle);
void plot_legend(struct plot *plot, const struct plot_series *series, size_t count);

/* Values over time, with both axes. */
void plot_steps(struct plot *plot, const struct bins *bins, const struct plot_series *series,
		size_t count, const char *unit);

/* A strip in which shares of 1 are stacked. Follow the last with plot_time_axis(). */
void plot_lane(struct plot *plot, const struct bins *bins, const struct plot_series *series,
	       size_t count, const char *name, const char *remark);
void plot_time_axis(struct plot *plot, const struct bins *bins);

/* `share` is of the longest. */
void plot_bar(struct plot *plot, const char *name, double share, enum color color,
	      const char *value);

/* Frees it too. */
void plot_save(struct plot *plot, const char *path);

#endif
