/* The account tree: creating, entering, releasing and reclaiming. */
#include "libgrunning/ledger/account.h"

#include "libgrunning/ledger/rcu.h"
#include "libgrunning/ledger/task.h"

#include <urcu/rculist.h>

/* A grace period costs tens of microseconds, so this many dead accounts share one. */
#define RECLAIM_BATCH 128

/* Guards the list, the count and these. */
static spinlock lock;
static uint64_t last_id;
static grunning_account *retired;
static unsigned retired_count;

static void lock_accounts(void)
{
	busy_begin();
	spin_lock(&lock);
}

static void unlock_accounts(void)
{
	spin_unlock(&lock);
	busy_end();
}

/*
 * Done by whoever creates or releases accounts, who may block and may call free(). call_rcu() would
 * start a thread in a process that did not ask for one.
 */
static void reclaim(void)
{
	if (load(retired_count) < RECLAIM_BATCH)
		return;

	lock_accounts();
	grunning_account *dead = retired;

	retired = NULL;
	store(retired_count, 0);
	unlock_accounts();

	wait_for_readers();
	while (dead) {
		grunning_account *next = dead->next_retired;

		gr_cells_free(dead);
		free(dead);
		dead = next;
	}
}

EXPORT int grunning_account_create(grunning_account **out, grunning_account *parent,
				   const char *name)
{
	if (!out || !name || !*name)
		return -EINVAL;
	if (!parent)
		parent = gr_root;

	size_t name_length = strnlen(name, GRUNNING_ACCOUNT_NAME_MAX + 1);
	size_t prefix = parent == gr_root ? 0 : parent->path_length + 1;

	if (name_length > GRUNNING_ACCOUNT_NAME_MAX)
		return -ENAMETOOLONG;
	if (parent->depth >= GRUNNING_ACCOUNT_DEPTH_MAX)
		return -E2BIG;
	reclaim();

	grunning_account *account = calloc(1, sizeof(*account) + prefix + name_length + 1);

	if (!account)
		return -ENOMEM;
	if (prefix) {
		memcpy(account->path, parent->path, prefix - 1);
		account->path[prefix - 1] = '/';
	}
	memcpy(account->path + prefix, name, name_length);
	account->path_length = prefix + name_length;
	account->parent = parent;
	account->depth = parent->depth + 1;
	account->references = 1;
	account_get(parent);

	lock_accounts();
	account->id = ++last_id;
	cds_list_add_tail_rcu(&account->link, &gr_accounts);
	bump(gr_account_count, 1);
	unlock_accounts();

	*out = account;
	return 0;
}

void gr_account_put(grunning_account *account)
{
	while (account != gr_root && add_fetch(account->references, -1) == 0) {
		grunning_account *parent = account->parent;

		if (account == grunning_account_current())
			misuse("an account was released by a thread that is still inside it");

		if (load(account->on_death))
			account->on_death(account);

		account_hook *hook = load_acquire(gr_account_hook);

		if (hook)
			hook(account, gr_account_closed_cpu(account));
		lock_accounts();
		cds_list_del_rcu(&account->link);
		bump(gr_account_count, -1);
		account->next_retired = retired;
		retired = account;
		bump(retired_count, 1);
		unlock_accounts();
		account = parent;
	}
}

EXPORT void grunning_account_release(grunning_account *account)
{
	if (!account)
		return;
	if (exchange(account->released, true))
		misuse("an account was released twice");
	gr_account_put(account);
	reclaim();
}

EXPORT grunning_account *grunning_account_current(void)
{
	grunning_account *account = current_account();

	return account == gr_root ? NULL : account;
}

EXPORT const char *grunning_account_path(const grunning_account *account)
{
	return account ? account->path : "";
}
