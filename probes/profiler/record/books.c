/* Each gain goes into a tally once: when its account closes, or its window or process ends. */
#include "probes/profiler/record/books.h"

/* In place of the CPU time, in `latest`, of an account that is already in the tally. */
#define TALLIED INT64_MIN

static void add_gain(const struct books *books, const struct target_account *now, bool is_partial,
		     struct tally *tally)
{
	const struct target_account *before = target_find_account(&books->baseline, now->id);

	if (now->cpu_ns == TALLIED)
		return;

	struct profile_account gain = {
		.cpu_ns = grunning_elapsed(before ? before->cpu_ns : 0, now->cpu_ns),
		.running_ns = grunning_elapsed(before ? before->running_ns : 0, now->running_ns),
		.partial = is_partial,
	};

	if (gain.cpu_ns || gain.running_ns || !now->id)
		tally_add_account(tally, now->path, &gain);
}

static bool read_accounts(const struct books *books, struct target_ledger *out)
{
	struct target_ledger reading = { 0 };

	if (!books->target || target_read_ledger(books->target, TARGET_ACCOUNTS, &reading, NULL)) {
		target_ledger_free(&reading);
		return false;
	}
	target_ledger_free(out);
	*out = reading;
	return true;
}

void books_take_baseline(struct books *books)
{
	read_accounts(books, &books->baseline);
}

static void mark_tallied(struct books *books, uint64_t id)
{
	const struct target_account *open = id ? target_find_account(&books->latest, id) : NULL;

	if (open)
		books->latest.accounts[open - books->latest.accounts].cpu_ns = TALLIED;
}

bool books_read(struct books *books, bool closings_are_reported, struct tally *tally)
{
	struct target_ledger now = { 0 };

	if (!read_accounts(books, &now))
		return false;
	for (size_t i = 0; !closings_are_reported && i < books->latest.account_count; i++)
		if (!target_find_account(&now, books->latest.accounts[i].id))
			add_gain(books, &books->latest.accounts[i], true, tally);
	target_ledger_free(&books->latest);
	books->latest = now;
	for (size_t i = 0; i < ARRAY_SIZE(books->last_closed); i++)
		mark_tallied(books, books->last_closed[i]);
	return true;
}

void books_note_closed(struct books *books, const struct closed_account *closed,
		       struct tally *tally)
{
	struct target_account account = {
		.id = closed->id,
		.path = closed->path,
		.cpu_ns = closed->cpu_ns,
		.running_ns = closed->running_ns,
	};

	add_gain(books, &account, false, tally);
	mark_tallied(books, closed->id);
	books->last_closed[books->closings++ % ARRAY_SIZE(books->last_closed)] = closed->id;
}

void books_settle(struct books *books, struct tally *tally)
{
	for (size_t i = 0; i < books->latest.account_count; i++)
		add_gain(books, &books->latest.accounts[i], false, tally);
	target_ledger_free(&books->baseline);
	books->baseline = books->latest;
	books->latest = (struct target_ledger){ 0 };
}

void books_close(struct books *books, struct tally *tally)
{
	for (size_t i = 0; i < books->latest.account_count; i++)
		add_gain(books, &books->latest.accounts[i], !books->is_final, tally);
	target_ledger_free(&books->baseline);
	target_ledger_free(&books->latest);
	if (books->target)
		target_close(books->target);
	*books = (struct books){ 0 };
}
