/* Folded stacks, as flamegraph.pl and speedscope read them. */
#include "base/text.h"
#include "tools/grunning/report/aggregate.h"

#include <inttypes.h>

/* The format has no quoting, so a semicolon is written like any other unfit byte. */
static void add_folded_name(struct buffer *out, const char *name)
{
	for (;;) {
		size_t size = strcspn(name, ";");

		text_escape(out, name, size, TEXT_CONTROLS);
		if (!name[size])
			return;
		buffer_add_string(out, "\\x3b");
		name += size + 1;
	}
}

/* What comes before the stack: an account's node, or a name. */
static uint32_t group_of(enum grouping grouping, const struct view_sample *sample)
{
	return grouping == BY_ACCOUNT  ? sample->account
	       : grouping == BY_THREAD ? sample->thread
	       : grouping == BY_REASON ? sample->reason
				       : 0;
}

static void add_group(const struct view *view, enum grouping grouping, uint32_t group,
		      struct buffer *line)
{
	if (group && grouping == BY_ACCOUNT)
		tree_path(&view->accounts, &view->names, group, ';', add_folded_name, line);
	else
		add_folded_name(line, group ? view_name(view, group) : "(none)");
	buffer_add_string(line, ";");
}

void fold(struct view *view, enum grouping grouping, FILE *stream)
{
	struct intern stacks = { .value_size = SIDES * sizeof(int64_t) };
	struct buffer line = { 0 };

	for (uint32_t i = 0; i < view->samples.count; i++) {
		const struct view_sample *sample = intern_key(&view->samples, i);
		const struct amount *of = intern_value(&view->samples, i);
		uint32_t key[] = { group_of(grouping, sample), sample->call };
		int64_t *sums = intern_value(&stacks, must_intern(&stacks, key, sizeof(key)));

		for (int side = 0; side < SIDES; side++)
			sums[side] = value_sum(sums[side], of[side].self);
	}
	for (uint32_t i = 0; i < stacks.count && !ferror(stream); i++) {
		const uint32_t *key = intern_key(&stacks, i);
		const int64_t *sums = intern_value(&stacks, i);

		line.size = 0;
		if (grouping != BY_FUNCTION)
			add_group(view, grouping, key[0], &line);
		tree_path(&view->calls, &view->names, key[1], ';', add_folded_name, &line);
		if (view->sides[BASE].files)
			fprintf(stream, "%s %" PRId64 " %" PRId64 "\n", cli_string(&line),
				view_scaled(view, sums[BASE]), sums[NEW]);
		else if (sums[NEW] != sums[BASE])
			fprintf(stream, "%s %" PRId64 "\n", cli_string(&line),
				sums[NEW] - sums[BASE]);
	}
	buffer_free(&line);
	intern_clear(&stacks);
}
