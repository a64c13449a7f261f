/* What the analysing commands share: their options, reading the files, and finding ranges. */
#ifndef GRUNNING_TRACE_REQUEST_H
#define GRUNNING_TRACE_REQUEST_H

#include "probes/trace/analysis/bins.h"
#include "probes/trace/analysis/ranges.h"
#include "probes/trace/reader/trace.h"
#include "tools/grunning/cli/emit.h"
#include "tools/grunning/cli/format.h"
#include "tools/grunning/cli/table.h"
#include "tools/grunning/cli/terminal.h"
#include "tools/grunning/commands.h"
#include "tools/grunning/trace/select.h"

/* The options that a command takes, besides --uid and --type. */
enum takes {
	TAKES_RANGE = 1 << 0,
	TAKES_EVENT = 1 << 1,
	TAKES_STEP = 1 << 2,
	TAKES_LIMIT = 1 << 3,
	TAKES_JSON = 1 << 4,
	TAKES_SVG = 1 << 5,
	TAKES_OUTPUT = 1 << 6,
};

#define HELP_RANGE                                                                    \
	"      --from EVENT    a range opens at this event or state...\n"             \
	"      --to EVENT      ...and closes at the entity's next of this\n"          \
	"      --from-uid UID  take the start from this entity, for all the others\n" \
	"      --state STATE   instead: each interval in this state is a range\n"
#define HELP_ENTITIES                              \
	"      --uid UID       only this entity\n" \
	"      --type TYPE     only entities whose uid is TYPE up to the first dot\n"
#define HELP_STEP "      --step TIME     the length of a step, such as 10ms\n"
#define HELP_JSON "      --json          print JSON\n"
#define HELP_SVG "      --svg FILE      also draw a plot; - prints it in place of the table\n"
#define HELP_END                                                                             \
	"\n"                                                                                 \
	"A name may be a shell pattern, and its option may be repeated. A FILE is a trace\n" \
	"of grunning's or a profile of RADICAL's; - is standard input.\n"

/* It is static, like all else that lasts until the command exits, and nothing frees it. */
struct trace_request {
	struct word_list from, to, from_uids, states, events, uids, types;
	int64_t step, limit;
	bool json;
	const char *svg, *output;
	char **files; /* ends with NULL */

	/* After request_read(). */
	struct trace trace;
	bool *entities;
};

/* All of these die of what goes wrong. */
void request_parse(struct trace_request *request, int argc, char **argv, unsigned takes,
		   const char *help);
void request_read(struct trace_request *request);

bool request_has_range(const struct trace_request *request);
void request_ranges(struct trace_request *request, struct ranges *ranges);

/* "launch_start → launch_stop", for a title. */
void request_describe_range(const struct trace_request *request, struct buffer *text);

/* Steps for a table or JSON, or finer ones for a plot; --step sets both. */
struct bins request_bins(const struct trace_request *request, int64_t start, int64_t end,
			 bool for_plot);

/* Whether to print a table or JSON: not if the plot goes to standard output. */
bool request_wants_text(const struct trace_request *request);

/* "uid", and "name" if it has one. */
void emit_entity(struct emitter *out, const struct trace *trace, uint32_t entity);

/* Opens the top object of a command's answer, with what every answer says of its trace. */
void emit_begin(struct emitter *out, const struct trace *trace);

/* Writes all or nothing; the path "-" is standard output. */
void save_bytes(const char *path, const void *bytes, size_t size);

#endif
