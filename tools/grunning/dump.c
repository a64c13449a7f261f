/* `grunning dump`: every green thread of a process, with its ledger and its stack. */
#include "tools/grunning/top/activity.h"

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
	"List the green threads of a process, with those that have the same state and stack as\n"
	"one group. A thread that is on a CPU is stopped while its stack is copied. Only the\n"
	"process's own user and root can do this.\n"
	"\n"
	"  -p, --pid PID       the process\n"
	"      --account PATH  only threads in this account, or below it\n"
	"      --all           list each thread by itself\n"
	"      --json          print JSON\n"
	"\n"
	"Examples:\n"
	"  grunning dump -p 4242 | less\n"
	"  grunning dump -p 4242 --account tenant-a/q17\n"
	"  grunning dump -p 4242 --json | jq '.threads[] | select(.state == \"wait:mutex\")'\n";

#define EXAMPLES_MAX 5

/* Only `depth` of the places are part of the key. */
struct stack_key {
	const char *excuse; /* for having no stack */
	uint16_t state;
	uint16_t is_truncated;
	uint32_t depth;
	struct code_place places[ARRAY_SIZE((struct backtrace){ 0 }.places)];
};

struct known_stack {
	const struct stack_key *key;
	json_t *frames;
	struct thread_group *group;
};

struct thread_group {
	struct known_stack common; /* the part of their stacks that is the same */
	struct buffer members;	   /* of indexes of tasks, as size_t */
};

struct dump {
	struct target *target;
	struct target_ledger ledger;
	struct intern stacks, groups;
	struct known_stack **stack_of; /* by task */
};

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
static json_t *name_stack(const struct stack_key *key)
{
	static struct intern known = { .value_size = sizeof(json_t *) };
	json_t *stack = json_array();

	for (unsigned i = 0; i < key->depth; i++) {
		json_t **frames = intern_value(
			&known, must_intern(&known, &key->places[i], sizeof(struct code_place)));

		if (!*frames)
			*frames = name_place(key->places[i]);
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

static void print_stack(const struct known_stack *stack)
{
	for (size_t i = 0; i < json_array_size(stack->frames); i++)
		print_frame(json_array_get(stack->frames, i));
	if (stack->key->is_truncated)
		puts("    [truncated]");
	if (stack->key->excuse)
		printf("    no stack: %s\n", stack->key->excuse);
}

static size_t size_of(const struct thread_group *group)
{
	return group->members.size / sizeof(size_t);
}

static const struct target_task *member(const struct dump *dump, const struct thread_group *group,
					size_t index)
{
	return &dump->ledger.tasks[((const size_t *)group->members.bytes)[index]];
}

/* Prints the commonest texts in a table whose values count them, and clears it. */
static void print_commonest(const char *title, struct intern *texts)
{
	printf("  %s:", title);
	for (uint32_t shown = 0; shown < texts->count && shown < EXAMPLES_MAX; shown++) {
		uint32_t best = 0;

		for (uint32_t i = 1; i < texts->count; i++)
			best = *(size_t *)intern_value(texts, i) >
					       *(size_t *)intern_value(texts, best)
				       ? i
				       : best;

		const char *text = intern_key(texts, best);

		fputs(shown ? ", " : " ", stdout);
		cli_print_text(stdout, *text ? text : "-");
		printf(" (%zu)", *(size_t *)intern_value(texts, best));
		*(size_t *)intern_value(texts, best) = 0;
	}
	if (texts->count > EXAMPLES_MAX)
		printf(", and %u more", texts->count - EXAMPLES_MAX);
	putchar('\n');
	intern_clear(texts);
}

static void count_text(struct intern *texts, const char *text)
{
	++*(size_t *)intern_value(texts, must_intern(texts, text, strlen(text)));
}

static void print_group_heading(const struct dump *dump, const struct thread_group *group)
{
	struct intern names = { .value_size = sizeof(size_t) }, accounts = names;
	int64_t shortest = INT64_MAX, longest = 0;
	__int128 cpu = 0;

	for (size_t i = 0; i < size_of(group); i++) {
		const struct target_task *task = member(dump, group, i);

		shortest = min64(shortest, task->since_ns);
		longest = max64(longest, task->since_ns);
		cpu += task->cpu_ns;
		count_text(&names, task->name);
		count_text(&accounts, task->account);
	}
	printf("\n%s%zu threads%s [%s for %s to %s]\n  cpu %s; ids", cli_style(stdout, STYLE_BOLD),
	       size_of(group), cli_style(stdout, STYLE_PLAIN),
	       grunning_state_name(group->common.key->state), format_time(shortest).text,
	       format_time(longest).text, format_time(cpu).text);
	for (size_t i = 0; i < size_of(group) && i < EXAMPLES_MAX; i++)
		printf("%s %" PRIu64, i ? "," : "", member(dump, group, i)->id);
	puts(size_of(group) > EXAMPLES_MAX ? ", ..." : "");
	print_commonest("names", &names);
	print_commonest("accounts", &accounts);
}

static int larger_first(const void *left, const void *right)
{
	const struct thread_group *a = left, *b = right;

	if (size_of(a) != size_of(b))
		return size_of(a) < size_of(b) ? 1 : -1;
	return *(const size_t *)a->members.bytes < *(const size_t *)b->members.bytes ? -1 : 1;
}

/* The caller frees them. */
static struct thread_group *ranked_groups(const struct dump *dump)
{
	struct thread_group *groups = must_array(dump->groups.count, struct thread_group);

	for (uint32_t i = 0; i < dump->groups.count; i++)
		groups[i] = *(struct thread_group *)intern_value(&dump->groups, i);
	qsort(groups, dump->groups.count, sizeof(*groups), larger_first);
	return groups;
}

static void print_text(const struct dump *dump, bool lists_all)
{
	size_t count = dump->ledger.task_count;
	struct thread_group *groups = ranked_groups(dump);

	printf("Process %d has %zu green thread%s: ", target_pid(dump->target), count,
	       count == 1 ? "" : "s");
	cli_print_text(stdout, target_command(dump->target));
	putchar('\n');
	for (size_t i = 0; i < (lists_all ? count : dump->groups.count) && !ferror(stdout); i++) {
		if (lists_all || size_of(&groups[i]) == 1) {
			size_t task = lists_all ? i
						: (size_t)(member(dump, &groups[i], 0) -
							   dump->ledger.tasks);

			print_heading(&dump->ledger.tasks[task]);
			print_stack(dump->stack_of[task]);
		} else {
			print_group_heading(dump, &groups[i]);
			print_stack(&groups[i].common);
		}
	}
	free(groups);
}

static void emit_stack(struct emitter *out, const struct known_stack *stack)
{
	emit_json(out, "stack", json_incref(stack->frames));
	emit_json(out, "truncated", json_boolean(stack->key->is_truncated));
	emit_text(out, "no_stack", stack->key->excuse);
}

static void print_json(const struct dump *dump)
{
	struct thread_group *groups = ranked_groups(dump);
	struct emitter out = { .stream = stdout };

	emit_open(&out, NULL, '{');
	emit_integer(&out, "pid", target_pid(dump->target));
	emit_text(&out, "command", target_command(dump->target));
	emit_open(&out, "groups", '[');
	for (const struct thread_group *group = groups; group < groups + dump->groups.count;
	     group++) {
		emit_open(&out, NULL, '{');
		emit_text(&out, "state", grunning_state_name(group->common.key->state));
		emit_integer(&out, "count", size_of(group));
		emit_open(&out, "ids", '[');
		for (size_t i = 0; i < size_of(group); i++)
			emit_integer(&out, NULL, member(dump, group, i)->id);
		emit_close(&out, ']');
		emit_stack(&out, &group->common);
		emit_close(&out, '}');
	}
	emit_close(&out, ']');
	emit_open(&out, "threads", '[');
	for (size_t i = 0; i < dump->ledger.task_count; i++) {
		emit_open(&out, NULL, '{');
		emit_task(&out, &dump->ledger.tasks[i]);
		emit_stack(&out, dump->stack_of[i]);
		emit_close(&out, '}');
	}
	emit_close(&out, ']');
	emit_end(&out);
	free(groups);
}

/* Threads that wait in one call of our runtime may have left the CPU by different ways inside it.
 */
static size_t first_common_frame(const struct known_stack *stack)
{
	for (size_t i = 0;
	     i < json_array_size(stack->frames) && state_is_waiting(stack->key->state); i++)
		if (!strncmp(field(json_array_get(stack->frames, i), "function"), "grt_", 4))
			return i;
	return 0;
}

static struct thread_group *find_group(struct dump *dump, const struct known_stack *stack)
{
	size_t first = first_common_frame(stack);
	json_t *frames = json_array();
	struct buffer key = { 0 };

	must_add(&key, stack->key, offsetof(struct stack_key, depth));
	for (size_t i = first; i < json_array_size(stack->frames); i++) {
		json_t *frame = json_array_get(stack->frames, i);
		const char *function = field(frame, "function"),
			   *where = field(frame, "file") ?: field(frame, "address");
		json_int_t line = json_integer_value(json_object_get(frame, "line"));

		json_push(frames, json_incref(frame));
		must_add(&key, function, strlen(function) + 1);
		if (first && i == first)
			continue;
		must_add(&key, where, strlen(where) + 1);
		must_add(&key, &line, sizeof(line));
	}

	struct thread_group *group =
		intern_value(&dump->groups, must_intern(&dump->groups, key.bytes, key.size));

	if (group->common.key)
		json_decref(frames);
	else
		group->common = (struct known_stack){ stack->key, frames, group };
	buffer_free(&key);
	return group;
}

static void take_stack(struct dump *dump, struct stacks *stacks, size_t index)
{
	static struct stack_key key;
	struct target_task *task = &dump->ledger.tasks[index];
	const struct backtrace *backtrace = stacks_take(stacks, task, &key.excuse);

	key.state = task->state;
	key.is_truncated = backtrace && !backtrace->complete;
	key.depth = backtrace ? backtrace->depth : 0;
	if (backtrace)
		memcpy(key.places, backtrace->places, key.depth * sizeof(*key.places));

	uint32_t number =
		must_intern(&dump->stacks, &key, (char *)&key.places[key.depth] - (char *)&key);
	struct known_stack *stack = intern_value(&dump->stacks, number);

	if (!stack->key) {
		*stack = (struct known_stack){ intern_key(&dump->stacks, number), name_stack(&key),
					       NULL };
		stack->group = find_group(dump, stack);
	}
	must_add(&stack->group->members, &index, sizeof(index));
	dump->stack_of[index] = stack;
}

static void keep_account(struct target_ledger *ledger, const char *account)
{
	size_t kept = 0;

	for (size_t i = 0; i < ledger->task_count; i++)
		if (path_is_within(ledger->tasks[i].account, account))
			ledger->tasks[kept++] = ledger->tasks[i];
	ledger->task_count = kept;
}

int command_dump(int argc, char **argv)
{
	const char *account = "";
	int64_t pid = 0;
	bool json = false, lists_all = false;
	const struct cli_option options[] = {
		{ "--pid", 'p', &pid, take_pid },
		{ "--account", 0, &account, take_path },
		{ "--all", .into = &lists_all },
		{ "--json", .into = &json },
		{ 0 },
	};
	static struct dump dump = { .stacks.value_size = sizeof(struct known_stack),
				    .groups.value_size = sizeof(struct thread_group) };
	struct stacks *stacks;
	struct problem why;

	cli_parse_for_process(argc, argv, options, help);
	if (target_open(&dump.target, (pid_t)pid, &why) ||
	    target_read_ledger(dump.target, TARGET_TASKS, &dump.ledger, &why) ||
	    stacks_open(&stacks, dump.target, &why))
		cli_die("%s", why.text);
	keep_account(&dump.ledger, account);
	dump.stack_of = must_array(dump.ledger.task_count, struct known_stack *);
	for (size_t i = 0; i < dump.ledger.task_count; i++) {
		if (i % 4096 == 4095)
			cli_progress("%zu of %zu threads", i, dump.ledger.task_count);
		take_stack(&dump, stacks, i);
	}
	cli_progress_end();
	stacks_close(stacks);
	if (json)
		print_json(&dump);
	else
		print_text(&dump, lists_all);
	return EXIT_SUCCESS;
}
