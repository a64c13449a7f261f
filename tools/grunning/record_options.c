/* The command line of `grunning record`. */
#include "tools/grunning/record_options.h"
#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"

#include <unistd.h>

static const char help[] =
	"Usage: grunning record [OPTION]... -- COMMAND [ARGUMENT]...\n"
	"       grunning record [OPTION]... -p PID\n"
	"Sample a program and its children by green thread, account and function, and\n"
	"write a gzipped pprof file, or one profile after another to a folder or a\n"
	"server. The program needs no rebuild.\n"
	"\n"
	"Options:\n"
	"  -p, --pid PID        attach to a running process\n"
	"  -d, --duration TIME  stop recording after this long, such as 30s or 5m\n"
	"  -o, --output FILE    where to write (grunning.pb.gz)\n"
	"      --to DEST        profile continuously, to a folder, Pyroscope's URL/ingest\n"
	"                       or OTLP's URL/v1development/profiles\n"
	"      --every PERIOD   the length of each of those profiles (60s)\n"
	"      --types LIST     cpu (the default), wait, allocation or heap; several\n"
	"                       with --to\n"
	"      --overhead PCT   percent of a CPU for sampling allocations (1)\n"
	"  -F, --frequency HZ   samples a second in each busy thread (99)\n"
	"  -e, --event EVENT    task-clock (the default), page-faults, cycles, ...\n"
	"  -c, --count N        a sample every N events, for an event that is not a clock\n"
	"      --wait           --types wait: where green threads blocked or stood runnable\n"
	"      --sampler NAME   auto (the default), bpf, perf or signal\n"
	"      --unwind METHOD  eh-frame (the default) or frame-pointers\n"
	"      --buffer KIB     room for samples on their way; raise it if some are lost\n"
	"  -q, --quiet          print only warnings and errors\n"
	"  -h, --help           show this help\n"
	"\n"
	"DEST may end in #SETTING=VALUE,... A folder takes keep (24h) and keep-mib\n"
	"(1024); a server takes service, label=KEY:VALUE, depth (1), timeout (10s),\n"
	"headers=FILE and ca=FILE; both take queue (256), flush (3s) and resync (60s).\n"
	"\n"
	"Ctrl-C ends the recording and still writes the profile. The exit status is the\n"
	"command's, or 128 plus the signal that ended it; 127 if it is not found.\n"
	"\n"
	"Examples:\n"
	"  grunning record -o cpu.pb.gz -- ./server --port 8080\n"
	"  grunning record -p 4242 -d 30s\n"
	"  grunning record --wait -o wait.pb.gz -- ./server\n"
	"  grunning record --wait -p 4242 -d 30s    (if it has GRUNNING_ATTACH=1)\n"
	"  grunning record --types allocation -o alloc.pb.gz -- ./server\n"
	"  grunning record -e page-faults -c 10 -- ./load-tables\n"
	"  grunning record --every 10s --to profiles#keep=6h --types cpu,wait -- ./server\n"
	"  grunning record --to http://localhost:4040/ingest#service=db -p 4242\n";

static void check_combination(const struct record_request *request, const char *event)
{
	const struct recorder_options *options = &request->options;

	if (!options->pid && !request->command)
		cli_die_usage("give a command after --, or a process with -p");
	if (options->pid && request->command)
		cli_die_usage("give either -p or a command, not both");
	if (request->output && request->destination)
		cli_die_usage("give either --output or --to, not both");
	if (options->window && !request->destination)
		cli_die_usage("--every needs --to, with a folder or a URL");
	if (!(options->kinds & 1U << KIND_CPU) &&
	    (event || options->period || options->sampler != SAMPLER_AUTO))
		cli_die_usage("only a cpu profile takes --event, --count or --sampler");
	if (options->period && options->frequency)
		cli_die_usage("give either --count or --frequency, not both");
	if (options->period && options->event.is_time)
		cli_die_usage("--count is for events that are not clocks; use --frequency");
}

static double parse_overhead(const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (!overhead_is_valid(percent) || (*end && strcmp(end, "%") != 0))
		cli_die_usage("--overhead must be from %g to %g percent, not '%s'", OVERHEAD_MIN,
			      OVERHEAD_MAX, text);
	return percent;
}

void record_parse(int argc, char **argv, struct record_request *request)
{
	enum {
		WAIT = 256,
		TYPES,
		OVERHEAD,
		TO,
		EVERY,
		SAMPLER,
		UNWIND,
		BUFFER
	};
	static const char *const methods[] = { "eh-frame", "frame-pointers", NULL };
	static const struct option long_options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "duration", required_argument, NULL, 'd' },
		{ "output", required_argument, NULL, 'o' },
		{ "to", required_argument, NULL, TO },
		{ "every", required_argument, NULL, EVERY },
		{ "types", required_argument, NULL, TYPES },
		{ "overhead", required_argument, NULL, OVERHEAD },
		{ "frequency", required_argument, NULL, 'F' },
		{ "event", required_argument, NULL, 'e' },
		{ "count", required_argument, NULL, 'c' },
		{ "wait", no_argument, NULL, WAIT },
		{ "sampler", required_argument, NULL, SAMPLER },
		{ "unwind", required_argument, NULL, UNWIND },
		{ "buffer", required_argument, NULL, BUFFER },
		{ "quiet", no_argument, NULL, 'q' },
		{ 0 },
	};
	struct recorder_options *options = &request->options;
	const char *event = NULL;
	struct problem why;

	for (int option;
	     (option = cli_option(argc, argv, "+p:d:o:F:e:c:q", long_options, help)) != -1;) {
		switch (option) {
		case 'p':
			options->pid = cli_pid(optarg);
			break;
		case 'd':
			request->duration = cli_duration("--duration", optarg);
			break;
		case 'o':
			request->output = strcmp(optarg, "-") ? optarg : "/dev/stdout";
			if (request->output != optarg && isatty(STDOUT_FILENO))
				cli_die_usage("a profile is not text; redirect standard output");
			break;
		case 'F':
			options->frequency =
				(int)cli_integer("--frequency", optarg, 1, FREQUENCY_MAX);
			break;
		case 'e':
			event = optarg;
			break;
		case 'c':
			options->period = cli_integer("--count", optarg, 1, INT64_C(1) << 40);
			break;
		case WAIT:
			options->kinds = 1U << KIND_WAIT;
			break;
		case TYPES:
			if (kinds_parse(&options->kinds, optarg, &why))
				cli_die_usage("%s", why.text);
			break;
		case OVERHEAD:
			options->overhead = parse_overhead(optarg);
			break;
		case TO:
			request->destination = optarg;
			break;
		case EVERY:
			options->window = cli_duration("--every", optarg);
			break;
		case SAMPLER:
			options->sampler = cli_choice("--sampler", optarg, sampler_names);
			break;
		case UNWIND:
			options->unwind = cli_choice("--unwind", optarg, methods);
			break;
		case BUFFER:
			options->ring_size = cli_integer("--buffer", optarg, 4, 1 << 20) << 10;
			break;
		case 'q':
			request->quiet = true;
		}
	}
	request->command = optind < argc ? argv + optind : NULL;
	if (event_parse(&options->event, event, &why))
		cli_die_usage("%s", why.text);
	check_combination(request, event);
	if (!request->output && !request->destination)
		request->output = "grunning.pb.gz";
}
