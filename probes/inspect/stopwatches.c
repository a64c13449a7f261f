/* Adding up the stopwatches of each name. */
#include "probes/inspect/reader.h"

#define STOPWATCHES_MAX (1 << 20)

/* The sums for the name at that address, or NULL. */
static struct target_stopwatch *sums_for(struct ledger_reader *reader, struct intern *known,
					 uintptr_t address)
{
	struct target_stopwatch **sums = value_for(known, address);
	struct intern *names = &reader->ledger->stopwatches;
	char name[GRUNNING_STOPWATCH_NAME_MAX];

	if (sums && !*sums && !remote_get(&reader->target->process, address, &name)) {
		int index = intern_add(names, name, strnlen(name, sizeof(name)));

		*sums = index < 0 ? NULL : intern_value(names, index);
	}
	return sums ? *sums : NULL;
}

int read_stopwatches(struct ledger_reader *reader)
{
	const struct target *target = reader->target;
	struct intern known = { .value_size = sizeof(struct target_stopwatch *) };
	struct stopwatch_copy watch;
	uintptr_t head;

	reader->ledger->stopwatches.value_size = sizeof(struct target_stopwatch);
	if (target->offsets.stopwatch.list == GRUNNING_NO_FIELD)
		return 0;

	int error = remote_get(&target->process,
			       target->debug_address + target->offsets.stopwatch.list, &head)
			    ?: remote_get(&target->process, head, &watch.next);

	for (size_t count = 0; !error && watch.next; count++) {
		struct target_stopwatch *sums = NULL;

		error = count == STOPWATCHES_MAX ? -E2BIG
						 : copy_stopwatch(target, watch.next, &watch);
		if (error || !(sums = sums_for(reader, &known, watch.name))) {
			error = error ?: -EBADMSG;
			break;
		}
		add_ns(&sums->laps, watch.times.laps);
		add_ns(&sums->inclusive_ns, watch.times.inclusive_ns);
		add_ns(&sums->exclusive_ns, watch.times.exclusive_ns);
		add_ns(&sums->inclusive_cpu_ns, watch.times.inclusive_cpu_ns);
		add_ns(&sums->exclusive_cpu_ns, watch.times.exclusive_cpu_ns);
	}
	intern_clear(&known);
	return error;
}
