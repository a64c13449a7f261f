/* The account tree: creating, releasing and reclaiming. */
#include "libgrunning/ledger/account.h"

#include "libgrunning/ledger/path.h"
#include "libgrunning/ledger/rcu.h"
#include "libgrunning/ledger/task.h"

/* A grace period costs tens of microseconds, so this many dead accounts share one. */
#define RECLAIM_BATCH 128

/* Under gr_accounts_lock. */
static uint64_t last_id;
static grunning_account *retired;
static unsigned retired_count;

/*
 * Retiring an account takes locks that a fork holds while it waits for malloc's. Their holder may
 * have been preempted, and need the very scheduler that dropped the last reference. So a fork waits
 * for those who are retiring one, and accounts that die during it are retired at its end.
 */
#define ONE_FORK (UINT64_C(1) << 32)

static uint64_t gate; /* counts forks in the high half, and threads that retire in the low */
static grunning_account *postponed;

/*
 * Done by whoever creates or releases accounts, who may block and may call free(). call_rcu() would
 * start a thread in a process that did not ask for one.
 */
static void reclaim(void)
{
	if (load(retired_count) < RECLAIM_BATCH)
		return;

	busy_lock(&gr_accounts_lock);
	grunning_account *dead = retired;

	retired = NULL;
	store(retired_count, 0);
	busy_unlock(&gr_accounts_lock);

	struct path *paths = gr_paths_take_retired();

	wait_for_readers();
	gr_paths_free(paths);
	while (dead) {
		grunning_account *next = dead->next_retired;

		if (dead->owns_group)
			gr_control->account_is_freed(dead);
		gr_cells_free(dead);
		free(dead);
		dead = next;
	}
}

/* A name as a part of a path. Only what could be taken for a separator or an escape changes. */
static size_t escape_name(char *out, const char *name)
{
	char *end = out;

	for (; *name; name++) {
		if (*name == '/')
			end = stpcpy(end, "%2F");
		else if (*name == '%' && name[1] == '2' && (name[2] == 'F' || name[2] == '5'))
			end = stpcpy(end, "%25");
		else
			*end++ = *name;
	}
	return end - out;
}

EXPORT int grunning_account_create(grunning_account **out, grunning_account *parent,
				   const char *name)
{
	if (!out || !name || !*name)
		return -EINVAL;
	if (!parent)
		parent = gr_root;
	if (strnlen(name, GRUNNING_ACCOUNT_NAME_MAX + 1) > GRUNNING_ACCOUNT_NAME_MAX)
		return -ENAMETOOLONG;
	if (parent->depth >= GRUNNING_ACCOUNT_DEPTH_MAX)
		return -E2BIG;
	reclaim();

	char part[3 * GRUNNING_ACCOUNT_NAME_MAX + 1];
	size_t name_length = escape_name(part, name);
	size_t prefix = parent == gr_root ? 0 : parent->path_length + 1;
	grunning_account *account = calloc(1, sizeof(*account) + prefix + name_length + 1);

	if (account)
		account->shared =
			gr_path_get(prefix ? parent->shared : &gr_root_path, part, name_length);
	if (!account || !account->shared) {
		free(account);
		return -ENOMEM;
	}
	if (prefix) {
		memcpy(account->path, parent->path, prefix - 1);
		account->path[prefix - 1] = '/';
	}
	memcpy(account->path + prefix, part, name_length);
	account->path_length = prefix + name_length;
	account->parent = parent;
	account->depth = parent->depth + 1;
	account->references = 1;
	account_get(parent);

	busy_lock(&gr_accounts_lock);
	account->id = ++last_id;
	account->group = parent->group;
	account->controllers = parent->controllers;
	account->terms.stopped = parent->terms.stopped;
	list_append(&parent->children, &account->sibling);
	rcu_list_append(&account->link, &gr_accounts);
	bump(gr_account_count, 1);
	busy_unlock(&gr_accounts_lock);

	*out = account;
	return 0;
}

static void retire(grunning_account *account)
{
	if (load_acquire(account->group))
		gr_control->account_dies(account);

	struct usage usage = gr_cells_sum(account);
	account_hook *hook = load_acquire(gr_account_hook);

	if (hook)
		hook(account, ticks_to_ns(usage.cpu));
	gr_path_put(account->shared, &usage);
	busy_lock(&gr_accounts_lock);
	rcu_list_remove(&account->link);
	list_remove(&account->parent->children, &account->sibling);
	bump(gr_account_count, -1);
	account->next_retired = retired;
	retired = account;
	bump(retired_count, 1);
	busy_unlock(&gr_accounts_lock);
}

/* Whether the reference was the last. */
static bool drop_reference(grunning_account *account)
{
	if (account == gr_root || add_fetch(account->references, -1))
		return false;
	if (account == current_account())
		misuse(RELEASED_FROM_INSIDE);
	return true;
}

/* Retires an account that has no references, and each ancestor that only it kept alive. */
static void retire_upwards(grunning_account *account)
{
	do {
		grunning_account *parent = account->parent;

		retire(account);
		account = parent;
	} while (drop_reference(account));
}

/* False during a fork. Otherwise forks wait for end_retiring(), so the caller is busy till then. */
static bool begin_retiring(void)
{
	busy_begin();
	for (uint64_t seen = load_ordered(gate); seen < ONE_FORK;)
		if (compare_exchange(gate, &seen, seen + 1))
			return true;
	busy_end();
	return false;
}

static void end_retiring(void)
{
	add_fetch(gate, -1);
	busy_end();
}

/* Called after adding to the list and after ending a fork, so whichever is later finds the list. */
static void retire_postponed(void)
{
	if (!load_ordered(postponed) || !begin_retiring())
		return;
	for (grunning_account *at = exchange(postponed, NULL), *next; at; at = next) {
		next = at->next_retired;
		retire_upwards(at);
	}
	end_retiring();
}

void gr_account_put(grunning_account *account)
{
	if (!drop_reference(account))
		return;
	if (begin_retiring()) {
		retire_upwards(account);
		end_retiring();
		return;
	}
	account->next_retired = load(postponed);
	while (!compare_exchange(postponed, &account->next_retired, account))
		continue;
	retire_postponed();
}

void gr_accounts_before_fork(void)
{
	add_fetch(gate, ONE_FORK);
	for (unsigned attempt = 0; load_ordered(gate) % ONE_FORK; attempt++)
		back_off(attempt);
}

/* The child leaves them to its next release, when the owner of the hook has heard of the fork. */
void gr_accounts_after_fork(bool in_child)
{
	if (in_child) {
		store(gate, 0);
		return;
	}
	add_fetch(gate, -ONE_FORK);
	retire_postponed();
}

EXPORT void grunning_account_release(grunning_account *account)
{
	if (!account)
		return;
	if (exchange(account->released, true))
		misuse("an account was released twice");
	gr_account_put(account);
	retire_postponed();
	reclaim();
}

EXPORT const char *grunning_account_path(const grunning_account *account)
{
	return account ? account->path : "";
}
