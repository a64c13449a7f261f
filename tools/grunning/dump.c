/* `grunning dump`: every green thread of a process, with its ledger and its stack. */
#include "tools/grunning/activity.h"

#include "base/compiler.h"
#include "base/text.h"
#include "probes/inspect/backtrace.h"
#include "probes/stacks/symbolize/symbolize.h"
#include "tools/grunning/cli/format.h"
#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"
#include "tools/grunning/commands.h"

#include <inttypes.h>

static const char help[] =
	"Usage: grunning dump -p PID [OPTION]...\n"
	"List the green threads of a process: name, account, state, times and stack. A thread\n"
	"that is on a CPU is stopped while its stack is copied. Only the process's own user and\n"
	"root can do this.\n"
	"\n"
	"  -p, --pid PID       the process\n"
	"      --account PATH  only threads in this account, or below it\n"
	"      --json          print JSON\n"
	"\n"
	"Examples:\n"
	"  grunning dump -p 4242 | less\n"
	"  grunning dump -p 4242 --account tenant-a/q17\n"
	"  grunning dump -p 4242 --json | jq '.threads[] | select(.state == \"wait:mutex\")'\n";

static json_t *text_or_null(const char *text)
{
	return text ? json_text(text) : json_null();
}

static json_t *name_place(struct code_place place)
{
	struct source_frame frames[INLINE_DEPTH_MAX];
	unsigned count = symbolize(place, frames);
	json_t *list = json_array();

	for (unsigned i = 0; i < count; i++) {
		char *name = must(symbolize_display_name(place, &frames[i]));
		json_t *frame = json_object();

		json_put(frame, "function", json_text(name));
		json_put(frame, "file", text_or_null(frames[i].file));
		json_put(frame, "line", json_integer(frames[i].line));
		json_put(frame, "module", text_or_null(place.image ? place.image->path : NULL));
		json_put(frame, "address", json_sprintf("0x%" PRIx64, place.address));
		json_put(frame, "inlined", json_boolean(i + 1 < count));
		json_push(list, frame);
		free(name);
	}
	return must(list);
}

/* Thousands of threads wait in the same few places, so `known` keeps the frames of each. */
static json_t *name_stack(const struct backtrace *backtrace)
{
	static struct intern known = { .value_size = sizeof(json_t *) };
	json_t *stack = json_array();

	for (unsigned i = 0; i < backtrace->depth; i++) {
		json_t **frames = intern_value(&known, must_intern(&known, &backtrace->places[i],
								   sizeof(struct code_place)));

		if (!*frames)
			*frames = name_place(backtrace->places[i]);
		must_not_fail(json_array_extend(stack, *frames));
	}
	return stack;
}

static const char *field(const json_t *frame, const char *key)
{
	return json_string_value(json_object_get(frame, key));
}

static void print_frame(const json_t *frame)
{
	const char *file = field(frame, "file"), *module = field(frame, "module");

	fputs("    ", stdout);
	cli_print_text(stdout, field(frame, "function"));
	printf("  %s", cli_style(stdout, STYLE_DIM));
	cli_print_text(stdout, file ? file : module ? basename(module) : "");
	if (file)
		printf(":%lld", json_integer_value(json_object_get(frame, "line")));
	else
		printf("+%s", field(frame, "address"));
	printf("%s%s\n", json_is_true(json_object_get(frame, "inlined")) ? " (inlined)" : "",
	       cli_style(stdout, STYLE_PLAIN));
}

static void print_heading(const struct target_task *task)
{
	printf("\n%sthread %" PRIu64 "%s", cli_style(stdout, STYLE_BOLD), task->id,
	       *task->name ? " " : "");
	cli_print_text(stdout, task->name);
	printf("%s [%s", cli_style(stdout, STYLE_PLAIN), grunning_state_name(task->state));
	if (task->since_ns)
		printf(" for %s", format_time(task->since_ns).text);
	if (task->tid)
		printf(", kernel thread %d", task->tid);
	printf("]%s", *task->account ? " account " : "");
	cli_print_text(stdout, task->account);
	printf("\n  cpu %s, age %s, %" PRIu64 " switch%s;", format_time(task->cpu_ns).text,
	       format_time(task->lifetime_ns).text, task->switches,
	       task->switches == 1 ? "" : "es");

	const char *joint = " ";

	for (int state = 0; state < GRUNNING_STATES; state++) {
		if (!task->state_ns[state] || !grunning_state_name(state))
			continue;
		printf("%s%s %s", joint, grunning_state_name(state),
		       format_time(task->state_ns[state]).text);
		joint = ", ";
	}
	putchar('\n');
}

/* Appends to `threads`, or prints if that is NULL. */
static void dump_task(struct stacks *stacks, struct target_task *task, json_t *threads)
{
	const char *excuse;
	const struct backtrace *backtrace = stacks_take(stacks, task, &excuse);
	json_t *stack = backtrace ? name_stack(backtrace) : json_array();
	bool truncated = backtrace && !backtrace->complete;

	if (threads) {
		json_t *thread = task_json(task);

		json_put(thread, "stack", stack);
		json_put(thread, "truncated", json_boolean(truncated));
		json_put(thread, "no_stack", text_or_null(excuse));
		json_push(threads, thread);
		return;
	}
	print_heading(task);
	for (size_t i = 0; i < json_array_size(stack); i++)
		print_frame(json_array_get(stack, i));
	if (truncated)
		puts("    [truncated]");
	if (excuse)
		printf("    no stack: %s\n", excuse);
	json_decref(stack);
}

static void keep_account(struct target_ledger *ledger, const char *account)
{
	size_t kept = 0;

	for (size_t i = 0; i < ledger->task_count; i++)
		if (path_is_within(ledger->tasks[i].account, account))
			ledger->tasks[kept++] = ledger->tasks[i];
	ledger->task_count = kept;
}

static void dump(struct target *target, struct target_ledger *ledger, struct stacks *stacks,
		 bool json)
{
	json_t *threads = json ? must(json_array()) : NULL;

	if (!json) {
		printf("Process %d has %zu green thread%s: ", target_pid(target),
		       ledger->task_count, ledger->task_count == 1 ? "" : "s");
		cli_print_text(stdout, target_command(target));
		putchar('\n');
	}
	for (size_t i = 0; i < ledger->task_count && !ferror(stdout); i++) {
		if (json && i % 4096 == 4095)
			cli_progress("%zu of %zu threads", i, ledger->task_count);
		dump_task(stacks, &ledger->tasks[i], threads);
	}
	cli_progress_end();
	if (json)
		json_print(json_pack("{si so so}", "pid", target_pid(target), "command",
				     json_text(target_command(target)), "threads", threads));
}

int command_dump(int argc, char **argv)
{
	const char *account = "";
	int64_t pid = 0;
	bool json = false;
	const struct cli_option options[] = {
		{ "--pid", 'p', &pid, take_pid },
		{ "--account", 0, &account, take_text },
		{ "--json", .into = &json },
		{ 0 },
	};
	struct target_ledger ledger;
	struct target *target;
	struct stacks *stacks;
	struct problem why;

	cli_parse_for_process(argc, argv, options, help);
	if (target_open(&target, (pid_t)pid, &why) ||
	    target_read_ledger(target, TARGET_TASKS, &ledger, &why) ||
	    stacks_open(&stacks, target, &why))
		cli_die("%s", why.text);
	keep_account(&ledger, account);
	dump(target, &ledger, stacks, json);
	stacks_close(stacks);
	target_ledger_free(&ledger);
	target_close(target);
	return EXIT_SUCCESS;
}
