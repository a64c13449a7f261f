/*
 * An update lists the paths, chooses those to show, and adds up each one's ended accounts, live
 * accounts and tasks. A path that is not shown is added to the series "(other)" under its parent.
 */
#include "libgrunning/metrics/accounts.h"

#include "libgrunning/ledger/path.h"
#include "libgrunning/ledger/rcu.h"
#include "libgrunning/ledger/usage.h"

#include <stdio.h>
#include <urcu/rculist.h>

#define PATH_LENGTH_MAX 1024

/* A path that recurs ranks with live ones for as long as Prometheus looks back. */
#define RECENT (300 * SECOND)

/* More ended siblings than this, each used once, are taken for ids. None gets a series. */
#define USED_ONCE_MAX 64

struct path_row {
	uint64_t id; /* first, for by_id() */
	struct path_row *parent;
	const char *name;
	size_t depth, length, accounts, children_used_once;
	bool is_reused, is_active, has_dropped, was_shown;
	bool is_shown, needs_other;
	char *label, *other_label;     /* a series takes these over */
	struct series *series, *other; /* where its time goes, and that of its unshown children */
};

struct update {
	struct path_row *rows; /* by id; the root's is first */
	size_t count;
	char *names;
	struct account_table table;
};

static int by_id(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static int by_label(const void *a, const void *b)
{
	return strcmp(((const struct series *)a)->label, ((const struct series *)b)->label);
}

static struct path_row *row_of(const struct update *update, const struct path *path)
{
	return bsearch(&path->id, update->rows, update->count, sizeof(*update->rows), by_id);
}

static struct series *series_of(const struct account_table *table, char *label)
{
	if (!label || !table->series_count)
		return NULL;
	return bsearch(&(struct series){ .label = label }, table->series, table->series_count,
		       sizeof(struct series), by_label);
}

static size_t count_paths(unsigned max_depth, size_t *bytes)
{
	const struct path *path;
	size_t count = 1;

	read_section_begin();
	cds_list_for_each_entry_rcu(path, &gr_root_path.link, link) {
		count += path->depth <= max_depth;
		*bytes += path->depth <= max_depth ? path->name_length + 1 : 0;
	}
	read_section_end();
	return count;
}

/* A read section must not allocate. Paths that are made after the count wait for the next update.
 */
static int list_paths(struct update *update)
{
	size_t bytes = 1, room = count_paths(update->table.max_depth, &bytes);
	char *name = update->names = malloc(bytes);
	ticks_t recently = clock_now() - ns_to_ticks(RECENT);
	const struct path *path;

	if (!name || !(update->rows = calloc(room, sizeof(*update->rows))))
		return -ENOMEM;
	update->rows[update->count++] =
		(struct path_row){ .is_shown = true,
				   .has_dropped = load(gr_root_path.other) != NULL };
	read_section_begin();
	cds_list_for_each_entry_rcu(path, &gr_root_path.link, link) {
		struct path_row *parent = row_of(update, path->parent);

		if (path->depth > update->table.max_depth || !parent)
			continue;
		if (update->count == room ||
		    path->name_length >= (size_t)(update->names + bytes - name))
			break;

		struct path_row *row = &update->rows[update->count++];

		*row = (struct path_row){
			.id = path->id,
			.parent = parent,
			.name = name,
			.depth = path->depth,
			.length = parent->length + (path->depth > 1) + path->name_length,
			.accounts = load(path->accounts),
			.is_reused = load(path->is_reused),
			.has_dropped = load(path->other) != NULL,
		};
		row->is_active =
			row->accounts || (row->is_reused && load(path->last_ended) > recently);
		parent->children_used_once += !row->accounts && !row->is_reused;
		name = stpcpy(name, path->name) + 1;
	}
	read_section_end();
	return 0;
}

/* Active before idle, tenants before queries, kinds before ids, and no newcomer for its equal. */
static int by_rank(const void *left, const void *right)
{
	const struct path_row *a = *(struct path_row *const *)left,
			      *b = *(struct path_row *const *)right;

	if (a->is_active != b->is_active)
		return a->is_active ? -1 : 1;
	if (a->depth != b->depth)
		return a->depth < b->depth ? -1 : 1;
	if (a->is_reused != b->is_reused)
		return a->is_reused ? -1 : 1;
	if (a->was_shown != b->was_shown)
		return a->was_shown ? -1 : 1;
	return by_id(a, b);
}

static int choose(struct update *update, const struct account_table *before)
{
	struct path_row **order = calloc(update->count, sizeof(struct path_row *));
	size_t eligible = 0, room = update->table.max_paths;

	if (!order)
		return -ENOMEM;
	for (struct path_row *row = update->rows + 1; row < update->rows + update->count; row++) {
		bool is_id = !row->accounts && !row->is_reused &&
			     row->parent->children_used_once > USED_ONCE_MAX;

		row->was_shown =
			before->shown_count &&
			bsearch(row, before->shown, before->shown_count, sizeof(uint64_t), by_id);
		if (!is_id && row->length <= PATH_LENGTH_MAX)
			order[eligible++] = row;
	}
	qsort(order, eligible, sizeof(struct path_row *), by_rank);
	for (size_t i = 0; i < eligible && room; i++) {
		order[i]->is_shown = order[i]->parent->is_shown;
		room -= order[i]->is_shown;
	}
	free(order);
	update->table.shown_count = update->table.max_paths - room;
	return 0;
}

/* Returns the new series' label, or NULL. */
static char *add_series(struct account_table *table, const struct path_row *parent,
			const char *name, uint64_t path_id)
{
	char *label = malloc((parent->label ? strlen(parent->label) + 1 : 0) +
			     LABEL_GROWTH * strlen(name) + 1);

	if (!label)
		return NULL;
	gr_label_escape(parent->label ? stpcpy(stpcpy(label, parent->label), "/") : label, name);
	table->series[table->series_count++] =
		(struct series){ .label = label, .path_id = path_id };
	return label;
}

static int make_series(struct update *update)
{
	struct account_table *table = &update->table;
	uint64_t *shown = table->shown = calloc(table->shown_count + 1, sizeof(*shown));

	if (!shown || !(table->series = calloc(2 * table->shown_count + 1, sizeof(struct series))))
		return -ENOMEM;
	for (struct path_row *row = update->rows; row < update->rows + update->count; row++) {
		row->needs_other = row->has_dropped && row->depth < table->max_depth;
		if (!row->parent)
			continue;
		if (!row->is_shown) {
			row->parent->needs_other = true;
			table->omitted += row->accounts;
		} else if ((row->label = add_series(table, row->parent, row->name, row->id))) {
			*shown++ = row->id;
		} else {
			return -ENOMEM;
		}
	}
	for (struct path_row *row = update->rows; row < update->rows + update->count; row++)
		if (row->is_shown && row->needs_other &&
		    !(row->other_label = add_series(table, row, "(other)", row->id)))
			return -ENOMEM;
	return 0;
}

/* Two names can have one label, once escaped. They then share a series. */
static void assign_series(struct update *update)
{
	struct account_table *table = &update->table;
	size_t unique = 0;

	qsort(table->series, table->series_count, sizeof(struct series), by_label);
	for (size_t i = 0; i < table->series_count; i++) {
		struct series series = table->series[i];

		/* Duplicates collect at the end, since rows still point at their labels. */
		if (unique && !by_label(&series, &table->series[unique - 1])) {
			table->series[unique - 1].path_id =
				min64(table->series[unique - 1].path_id, series.path_id);
		} else {
			table->series[i] = table->series[unique];
			table->series[unique++] = series;
		}
	}

	size_t all = table->series_count;

	table->series_count = unique;
	for (struct path_row *row = update->rows; row < update->rows + update->count; row++) {
		row->other = series_of(table, row->other_label);
		row->series = row->is_shown ? series_of(table, row->label) : row->parent->other;
	}
	while (all > unique)
		free(table->series[--all].label);
}

static void add_totals(struct series *series, const struct path_totals *totals)
{
	if (!series || !totals)
		return;
	usage_add(&series->usage, &totals->usage);
	series->ended_cpu += load(totals->usage.cpu);
	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
		series->executions[bucket] += load(totals->cpu_histogram[bucket]);
}

static void add_path(const struct update *update, const struct path *path)
{
	const struct path_row *row = row_of(update, path);

	if (row) {
		add_totals(row->series, load_acquire(path->ended));
		add_totals(row->other, load_acquire(path->other));
	}
	__atomic_thread_fence(__ATOMIC_ACQUIRE); /* What follows sees gone what was added here. */
}

static struct series *series_for(const struct update *update, const grunning_account *account)
{
	const struct path_row *row = row_of(update, account->shared);

	return row && load(account->references) > 0 ? row->series : NULL;
}

static int add_task(grunning_task *task, void *update)
{
	struct usage waits = { 0 };

	read_section_begin();
	for (const grunning_account *account = gr_task_uncharged_waits(task, waits.off_cpu);
	     account && account != gr_root; account = account->parent) {
		struct series *series = series_for(update, account);

		if (series)
			usage_add(&series->usage, &waits);
	}
	read_section_end();
	return 0;
}

/* Time moves from tasks to accounts to paths. Reading the other way may miss some, until next time.
 */
static void add_up(struct update *update)
{
	const grunning_account *account;
	const struct path *path;

	read_section_begin();
	add_path(update, &gr_root_path);
	cds_list_for_each_entry_rcu(path, &gr_root_path.link, link)
		add_path(update, path);
	cds_list_for_each_entry_rcu(account, &gr_accounts, link) {
		struct series *series = series_for(update, account);

		if (series) {
			struct usage usage = gr_account_usage(account);

			usage_add(&series->usage, &usage);
		}
	}
	read_section_end();
	if (update->table.series_count)
		grunning_task_foreach(add_task, update);
}

static void keep_at_least(struct series *series, const struct series *before)
{
	series->usage.running = max64(series->usage.running, before->usage.running);
	series->usage.cpu = max64(series->usage.cpu, before->usage.cpu);
	for (int state = 0; state < GRUNNING_STATES; state++)
		series->usage.off_cpu[state] =
			max64(series->usage.off_cpu[state], before->usage.off_cpu[state]);
	series->ended_cpu = max64(series->ended_cpu, before->ended_cpu);
	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
		series->executions[bucket] =
			max64(series->executions[bucket], before->executions[bucket]);
}

int gr_account_table_update(struct account_table *table)
{
	struct update update = { .table = { .max_paths = table->max_paths,
					    .max_depth = table->max_depth } };
	int error = list_paths(&update);

	if (!error && !(error = choose(&update, table)) && !(error = make_series(&update))) {
		assign_series(&update);
		add_up(&update);
		for (size_t i = 0; i < update.table.series_count; i++) {
			struct series *series = &update.table.series[i];
			const struct series *before = series_of(table, series->label);

			/* A path that the ledger dropped and made again starts from zero. */
			if (before && before->path_id == series->path_id)
				keep_at_least(series, before);
		}
		gr_account_table_free(table);
		*table = update.table;
	} else {
		gr_account_table_free(&update.table);
	}
	free(update.rows);
	free(update.names);
	return error;
}

void gr_account_table_free(struct account_table *table)
{
	for (size_t i = 0; i < table->series_count; i++)
		free(table->series[i].label);
	free(table->series);
	free(table->shown);
}
