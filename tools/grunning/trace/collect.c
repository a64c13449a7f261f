/* `grunning trace collect`: one trace from many processes. */
#include "base/time.h"
#include "probes/trace/collector/collector.h"
#include "probes/trace/protocol/selection.h"
#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"
#include "tools/grunning/commands.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Messages between two looks at the signals and the clock. */
#define BATCH 64

/* When told to stop, how long to go on with messages that have already arrived. */
#define LAST_CALL (SECOND / 2)

static const char help[] =
	"Usage: grunning trace collect [OPTION]...\n"
	"Gather the events of many processes into one trace, on one clock. Start each\n"
	"process with GRUNNING_TRACE set to the collector's address.\n"
	"\n"
	"Options:\n"
	"  -l, --listen ADDRESS  tcp://IP:PORT or ipc://PATH (tcp://127.0.0.1:7477);\n"
	"                        with * as the port, a free one is chosen\n"
	"  -o, --output FILE     where to write (grunning.trace); - feeds a pipe as\n"
	"                        the events arrive\n"
	"  -e, --events LIST     what producers are to send, such as thread,sql/parse_*\n"
	"  -d, --duration TIME   stop after this long, such as 30s or 5m\n"
	"  -n, --processes N     stop when this many have ended their traces\n"
	"  -q, --quiet           print only warnings and errors\n"
	"  -h, --help            show this help\n"
	"\n"
	"Ctrl-C ends the trace. Anyone who can reach the address can add events, and\n"
	"nothing is encrypted.\n"
	"\n"
	"Example:\n"
	"  grunning trace collect -o all.trace &\n"
	"  GRUNNING_TRACE=tcp://127.0.0.1:7477 GRUNNING_TRACE_PARTITION=db1 ./server\n";

struct collect_options {
	const char *address;
	const char *output;
	const char *events;
	int64_t duration;  /* 0 for no limit */
	int64_t processes; /* likewise */
	bool quiet;
};

static void parse(int argc, char **argv, struct collect_options *options)
{
	const struct cli_option known[] = {
		{ "--listen", 'l', &options->address, take_text },
		{ "--output", 'o', &options->output, take_text },
		{ "--events", 'e', &options->events, take_text },
		{ "--duration", 'd', &options->duration, take_duration },
		{ "--processes", 'n', &options->processes, take_count },
		{ "--quiet", 'q', .into = &options->quiet },
		{ 0 },
	};
	const char *operand = *cli_parse(argc, argv, known, false, help);
	struct problem why;

	if (operand)
		cli_die_usage("unexpected argument '%s'", operand);
	if (!is_collector_address(options->address))
		cli_die_usage("--listen needs tcp://IP:PORT or ipc://PATH, not '%s'",
			      options->address);
	if (selection_check(options->events, &why))
		cli_die_usage("--events: %s", why.text);
}

/* Before ZeroMQ starts its threads, which inherit the mask. */
static int catch_signals(void)
{
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGHUP);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	int fd = signalfd(-1, &caught, SFD_CLOEXEC);

	if (fd < 0)
		cli_die("cannot catch signals: %m");
	return fd;
}

/* Returns whether more may be waiting. A live consumer sees each batch at once. */
static bool take_batch(struct collector *collector, const struct collect_options *options)
{
	int count = 0;

	while (count < BATCH && !ferror(collector->output) && collector_receive(collector))
		count++;
	if (fflush(collector->output) || ferror(collector->output))
		cli_die("cannot write %s: %m", options->output);
	return count == BATCH;
}

static void collect(struct collector *collector, const struct collect_options *options, int signals)
{
	zmq_pollitem_t items[] = { { .socket = collector->wire.socket, .events = ZMQ_POLLIN },
				   { .fd = signals, .events = ZMQ_POLLIN } };

	take_batch(collector, options);
	while (!items[1].revents &&
	       (!options->processes || collector->ended < (uint64_t)options->processes)) {
		int64_t left = collector->began + options->duration - read_clock(CLOCK_MONOTONIC);

		if (options->duration && left <= 0)
			break;
		zmq.poll(items, ARRAY_SIZE(items), options->duration ? left / MILLISECOND + 1 : -1);
		take_batch(collector, options);
	}
	for (int64_t end = read_clock(CLOCK_MONOTONIC) + LAST_CALL;
	     take_batch(collector, options) && read_clock(CLOCK_MONOTONIC) < end;)
		continue;
}

static void summarize(const struct collector *collector, const struct collect_options *options,
		      uint64_t producers)
{
	if (!options->quiet)
		cli_note("wrote %s: %" PRIu64 " events from %" PRIu64 " process%s, %" PRIu64
			 " dropped",
			 options->output, collector->written, producers, producers == 1 ? "" : "es",
			 collector->dropped);
	if (collector->dropped)
		cli_note("%" PRIu64 " events were dropped; narrow --events, or raise the "
			 "producers' GRUNNING_TRACE_BUFFER",
			 collector->dropped);
	if (collector->ended < producers)
		cli_note("%" PRIu64 " of %" PRIu64 " processes had not ended their traces",
			 producers - collector->ended, producers);
	if (collector->refused)
		cli_note("ignored %" PRIu64 " messages that were not from this release's tracer",
			 collector->refused);
}

/* Standard output gets a stream of our own, so that a failure is reported once. */
static FILE *open_output(struct collect_options *options)
{
	bool is_standard = !strcmp(options->output, "-");
	FILE *output = is_standard ? fdopen(dup(STDOUT_FILENO), "w") : fopen(options->output, "we");

	if (is_standard)
		options->output = "standard output";
	if (!output)
		cli_die("cannot write %s: %m", options->output);
	return output;
}

int command_trace_collect(int argc, char **argv)
{
	static struct collector collector;
	struct collect_options options = { "tcp://127.0.0.1:7477", "grunning.trace", .events = "" };
	char address[256] = "";
	struct problem why;

	parse(argc, argv, &options);

	int signals = catch_signals();

	/* First, so that a second collector by mistake does not empty the first one's file. */
	if (wire_open(&collector.wire, ZMQ_ROUTER, options.address, &why))
		cli_die("%s", why.text);
	collector.events = options.events;
	collector.output = open_output(&options);
	collector_begin(&collector);
	zmq.getsockopt(collector.wire.socket, ZMQ_LAST_ENDPOINT, address,
		       &(size_t){ sizeof(address) });
	if (!options.quiet)
		cli_note("listening on %s", address);
	collect(&collector, &options, signals);

	uint64_t producers = collector.producers.count;

	collector_end(&collector);
	if (fclose(collector.output))
		cli_die("cannot write %s: %m", options.output);
	/* The last producer is waiting for its DONE. */
	zmq.setsockopt(collector.wire.socket, ZMQ_LINGER, &(int){ 1000 }, sizeof(int));
	wire_close(&collector.wire);
	summarize(&collector, &options, producers);
	return EXIT_SUCCESS;
}
