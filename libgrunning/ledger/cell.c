/* An account's cells: making them, and summing them with the slices in flight. */
#include "libgrunning/ledger/account.h"

#include "libgrunning/clock/guard.h"
#include "libgrunning/ledger/pool.h"
#include "libgrunning/ledger/rcu.h"

static struct pool cells = {
	.object_size = sizeof(struct cell),
	.link_offset = offsetof(struct cell, parent),
};

void gr_cell_link(struct cell *cell, grunning_account *account, struct worker *worker)
{
	cell->worker = worker;
	cell->account = account;
	cell->next = load(account->cells);
	while (!compare_exchange(account->cells, &cell->next, cell))
		continue;
}

struct cell *gr_cell_find(grunning_account *account, struct worker *worker)
{
	if (account == gr_root)
		return &worker->root_cell;
	for (struct cell *cell = load_acquire(account->cells); cell; cell = cell->next)
		if (cell->worker == worker)
			return cell;

	struct cell *parent = gr_cell_find(account->parent, worker);
	void *memory;

	if (parent->account != account->parent)
		return parent;
	if (!gr_pool_take(&cells, &memory, 1)) {
		add_fetch(gr_guards.misbilled, 1);
		return parent;
	}

	struct cell *cell = memory;

	*cell = (struct cell){ .parent = parent };
	gr_cell_link(cell, account, worker);
	return cell;
}

void gr_cells_free(grunning_account *account)
{
	busy_begin();
	for (struct cell *cell = account->cells, *next; cell; cell = next) {
		next = cell->next;
		gr_pool_give(&cells, (void *[]){ cell }, 1);
	}
	busy_end();
}

int64_t gr_account_closed_cpu(const grunning_account *account)
{
	ticks_t total = 0;

	for (const struct cell *cell = load_acquire(account->cells); cell; cell = cell->next)
		total += load(cell->cpu);
	return ticks_to_ns(total);
}

/* In a read section, since the worker may leave its account, and the account may then die. */
static bool is_charging(const struct worker *worker, const struct cell *cell)
{
	for (const struct cell *open = load_acquire(worker->cell); open; open = open->parent)
		if (open == cell)
			return true;
	return false;
}

static ticks_t cell_read(const struct cell *cell, bool cpu)
{
	const ticks_t *closed = cpu ? &cell->cpu : &cell->running;
	struct worker *worker = cell->worker;
	seq_t seen = load_acquire(worker->seq);
	ticks_t total = load(*closed);

	if (is_charging(worker, cell)) {
		unsigned state = load(worker->record.state);
		struct reading since = { load(worker->since.wall), load(worker->since.cpu) };

		if (cpu || state == WORKER_PLAIN)
			total += gr_worker_cpu_since(worker, since);
		else if (state == WORKER_RUNNING)
			total += gr_clock_at_least(since.wall) - since.wall;
	}
	return seq_read_overtaken(&worker->seq, seen) ? load(*closed) : total;
}

static int64_t account_read(const grunning_account *account, bool cpu)
{
	const ticks_t *mark = cpu ? &account->cpu_mark : &account->running_mark;
	ticks_t before = load_acquire(*mark);
	ticks_t total = 0;
	struct cell *first = load_acquire(account->cells);

	if (!first)
		return 0;
	read_section_begin();
	for (const struct cell *cell = first; cell; cell = cell->next)
		total += cell_read(cell, cpu);
	read_section_end();
	return ticks_to_ns(high_water(mark, before, total));
}

EXPORT int64_t grunning_account_time(const grunning_account *account)
{
	return account_read(account ? account : gr_root, false);
}

EXPORT int64_t grunning_account_cpu_time(const grunning_account *account)
{
	return account_read(account ? account : gr_root, true);
}
