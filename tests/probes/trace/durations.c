/* The rules of ranges, and the command line that asks for them. */
#include "tests/probes/trace/traces.h"

SUITE(durations);

Test(durations, overlap_counts_once)
{
	json_t *answer = parsed(run(EXEC "--json " CURRENT));

	cr_assert_eq(nanos(answer, "duration"), 5250 * MILLISECOND);
	cr_assert_eq(nanos(answer, "sum"), 6750 * MILLISECOND);
	cr_assert_eq(number(answer, "peak_concurrency"), 2);
	cr_assert_eq(length(answer, "ranges"), 2);
	cr_assert_str_eq(string(item(answer, "ranges", 1), "uid"), "task.1");
	cr_assert_eq(nanos(item(answer, "ranges", 1), "start"), 3500 * MILLISECOND);
	cr_assert_eq(nanos(item(answer, "ranges", 1), "end"), 7250 * MILLISECOND);
}

Test(durations, extra_starts_are_ignored_and_an_unclosed_range_is_dropped)
{
	put("t", "0,b,x,\n1,a,x,\n2,a,x,\n3,b,x,\n4,b,x,\n5,a,x,\n6,b,x,\n7,a,x,\n");
	assert_quietly(run(A_TO_B "t"), "3.000000000");
	cr_assert_eq(number(parsed(run(A_TO_B "--json t")), "unclosed"), 1);
}

Test(durations, entities_are_chosen_by_uid_type_or_pattern)
{
	put("t", "0,a,job.1.x,\n1,b,job.1.x,\n2,a,job.2,\n4,b,job.2,\n5,a,jobs,\n9,b,jobs,\n");
	assert_quietly(run(A_TO_B "--type job t"), "3.000000000");
	assert_quietly(run(A_TO_B "--uid job.2 t"), "2.000000000");
	assert_quietly(run(A_TO_B "--uid job.2 --uid jobs t"), "6.000000000");
	assert_quietly(run(A_TO_B "--uid '*.x' t"), "1.000000000");
}

Test(durations, a_state_lasts_until_the_next_state_or_the_end_of_the_process)
{
	assert_quietly(run(DURATION "--state running --uid thread.1 " OURS), "0.000027000");
	assert_quietly(run(DURATION "--state 'wait:*' " OURS), "0.000010000");
	assert_quietly(run(DURATION "--from running --to 'wait:*' " OURS), "0.000008000");
	assert_quietly(run(DURATION "--from parse_start --to parse_stop " OURS), "0.000025001");
	assert_quietly(run(DURATION "--state idle " OURS), "0.000029000");
	assert_quietly(run(DURATION "--state scheduler " OURS), "0.000003000");
	assert_fails(run(DURATION "--state parse_start " OURS), 1, "is an event and not a state");
}

Test(durations, a_start_may_come_from_another_entity)
{
	put("t", "1,a,pilot.0,\n2,a,pilot.0,\n3,b,task.1,\n4,b,task.1,\n6,b,task.2,\n");
	assert_quietly(run(A_TO_B "--from-uid pilot.0 --uid task.1 t"), "2.000000000");
	assert_warns(run(A_TO_B "t"), "5.000000000", "ranges start at 'a' of pilot.0");
	cr_assert_eq(nanos(parsed(run(A_TO_B "--json t")), "sum"), 7 * SECOND);
}

Test(durations, no_range_is_an_error_and_never_a_guess)
{
	put("t", "1,a,task.1,\n3,b,task.2,\n");
	assert_fails(run(A_TO_B "t"), 1, "there is no range: 1 opened, and none closed");
	assert_fails(run(A_TO_B "--uid task.2 t"), 1, "--from-uid takes it from another");
}

Test(durations, an_unknown_name_brings_near_ones)
{
	assert_fails(run(DURATION "--from exec_strat --to exec_stop " CURRENT), 1,
		     "unknown event 'exec_strat'; did you mean 'exec_start'");
	assert_fails(run(DURATION "--from new --to DONE " CURRENT), 1, "did you mean 'NEW'?");
	assert_fails(run(DURATION "--from exec --to DONE " CURRENT), 1,
		     "did you mean 'exec_start' or 'exec_stop'?");
	assert_fails(run(DURATION "--from zzz --to DONE " CURRENT), 1,
		     "the trace has 'sync_abs', ");
	assert_fails(run(EXEC "--type tasks " CURRENT), 1,
		     "unknown type 'tasks'; did you mean 'task'?");
	assert_fails(run(EXEC "--uid task.7 " CURRENT), 1, "unknown uid 'task.7'; did you mean");
}

Test(durations, a_wrong_command_line_says_what_to_do)
{
	assert_fails(run(DURATION CURRENT), 2, "give --from EVENT and --to EVENT");
	assert_fails(run(DURATION "--from a " CURRENT), 2, "--from needs --to");
	assert_fails(run(A_TO_B "--state c " CURRENT), 2, "give either --state");
	assert_fails(run(A_TO_B), 2, "name a trace file");
	assert_fails(run(TRACE "durration"), 2, "did you mean 'duration'?");
	assert_has(output(run(DURATION "--help")), "--from EVENT");
}

#define TICKS 400
#define ENTITIES 7
#define LINES 1500

struct line {
	int time, entity;
	bool starts;
};

/* Tick by tick and line by line, with no sorting: the rule as it is stated. */
static size_t count_levels(const struct line *lines, int *levels)
{
	int since[ENTITIES];
	size_t ranges = 0;

	memset(since, -1, sizeof(since));
	for (int tick = 0; tick < TICKS; tick++) {
		for (const struct line *line = lines; line < lines + LINES; line++) {
			int *start = &since[line->entity];

			if (line->time != tick || line->starts != (*start < 0))
				continue;
			for (int at = *start; !line->starts && at < tick; at++)
				levels[at]++;
			ranges += !line->starts;
			*start = line->starts ? tick : -1;
		}
	}
	return ranges;
}

Test(durations, shuffled_lines_full_of_ties_agree_with_counting_by_hand)
{
	for (unsigned round = 1; round <= 10; round++) {
		static struct line lines[LINES];
		int levels[TICKS] = { 0 };
		int64_t covered = 0, sum = 0, peak = 0;
		FILE *file = fopen("t", "we");
		unsigned seed = round;

		cr_assert(file);
		for (struct line *line = lines; line < lines + LINES; line++) {
			*line = (struct line){ rand_r(&seed) % TICKS, rand_r(&seed) % ENTITIES,
					       rand_r(&seed) % 11 < (int)round };
			fprintf(file, "%d,%c,x.%d,\n", line->time, "ba"[line->starts],
				line -> entity);
		}
		fclose(file);

		size_t ranges = count_levels(lines, levels);
		json_t *answer = parsed(run(A_TO_B "--json t"));

		for (int tick = 0; tick < TICKS; tick++) {
			covered += levels[tick] > 0;
			sum += levels[tick];
			peak = max64(peak, levels[tick]);
		}
		cr_assert_eq(length(answer, "ranges"), ranges);
		cr_assert_eq(nanos(answer, "duration"), covered * SECOND);
		cr_assert_eq(nanos(answer, "sum"), sum * SECOND);
		cr_assert_eq(number(answer, "peak_concurrency"), peak);
	}
}
