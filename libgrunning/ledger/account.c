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

void gr_account_put(grunning_account *account)
{
	while (account != gr_root && add_fetch(account->references, -1) == 0) {
		grunning_account *parent = account->parent;

		if (account == current_account())
			misuse("an account was released by a thread that is still inside it");

		if (load_acquire(account->group))
			gr_control->account_dies(account);

		struct usage usage = gr_cells_sum(account);
		account_hook *hook = load_acquire(gr_account_hook);

		if (hook)
			hook(account, ticks_to_ns(usage.cpu));
		gr_path_put(account->shared, &usage);
		busy_lock(&gr_accounts_lock);
		rcu_list_remove(&account->link);
		list_remove(&parent->children, &account->sibling);
		bump(gr_account_count, -1);
		account->next_retired = retired;
		retired = account;
		bump(retired_count, 1);
		busy_unlock(&gr_accounts_lock);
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

EXPORT const char *grunning_account_path(const grunning_account *account)
{
	return account ? account->path : "";
}
