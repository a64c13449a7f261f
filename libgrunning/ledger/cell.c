/* An account's cells: finding and making them. */
#include "libgrunning/clock/guard.h"
#include "libgrunning/ledger/worker.h"

void gr_cell_link(struct cell *cell, grunning_account *account, struct worker *worker)
{
	store(cell->worker, worker);
	store_release(cell->account, account); /* Pairs with cell_cached(). */
	cell->next = load(account->cells);
	while (!compare_exchange(account->cells, &cell->next, cell))
		continue;
}

/* The worker's cell. If it has none, `fresh` goes into the tree, and is returned. */
static struct cell *search(grunning_account *account, const struct worker *worker,
			   struct cell *fresh)
{
	struct cell **link = &account->cell_tree;

	for (unsigned digits = worker->index;; digits /= CELL_FANOUT) {
		struct cell *cell = load_acquire(*link);

		if (!cell && (!fresh || compare_exchange(*link, &cell, fresh)))
			return fresh;
		if (load(cell->worker) == worker)
			return cell;
		link = &cell->below[digits % CELL_FANOUT];
	}
}

static struct cell *make(grunning_account *account, struct worker *worker)
{
	struct cell *parent = gr_cell_find(account->parent, worker);
	void *memory;

	if (parent->account != account->parent)
		return parent;
	if (!gr_pool_take(&gr_cells, &memory, 1)) {
		add_fetch(gr_guards.misbilled, 1);
		return parent;
	}

	struct cell *cell = memory;

	memset(cell->below, 0, sizeof(cell->below));
	cell->parent = parent;
	cell->guests = 0;
	cell->usage = (struct usage){ 0 };
	cell->own_cpu = cell->report_at = cell->reported = 0;
	gr_cell_link(cell, account, worker);
	return search(account, worker, cell);
}

struct cell *gr_cell_find(grunning_account *account, struct worker *worker)
{
	if (account == gr_root)
		return &worker->root_cell;

	struct cell *cell = cell_cached(account, worker);

	if (!cell && !(cell = search(account, worker, NULL)))
		cell = make(account, worker);
	return worker->recent_cells[account->id % RECENT_CELLS] = cell;
}

void gr_cells_free(grunning_account *account)
{
	for (struct cell *cell = account->cells, *next; cell; cell = next) {
		next = cell->next;
		store(cell->account, NULL);
		gr_pool_give(&gr_cells, (void *[]){ cell }, 1);
	}
}

void gr_cell_report_up_to(struct cell *cell, ticks_t cpu, grunning_task *task)
{
	const struct control_hooks *control = load_acquire(gr_control);
	ticks_t reported = load(cell->reported);

	while (cpu > reported && !compare_exchange(cell->reported, &reported, cpu))
		continue;
	if (control)
		control->charge(load(cell->account), max64(cpu - reported, 0), task);
}

/* The intervals start small and double, so that many brief accounts hide no more than one. */
void gr_cell_report(struct cell *cell)
{
	const struct worker *worker = cell->worker;

	cell->report_at = cell->own_cpu + min64(cell->own_cpu, ns_to_ticks(REPORT_INTERVAL));
	if (load(gr_control))
		gr_cell_report_up_to(cell, cell->own_cpu,
				     worker == gr_self.worker ? worker->task : NULL);
	else
		store(cell->reported, cell->own_cpu);
}

struct usage gr_cells_sum(const grunning_account *account)
{
	struct usage total = { 0 };

	for (const struct cell *cell = load_acquire(account->cells); cell; cell = cell->next)
		usage_add(&total, &cell->usage);
	return total;
}
