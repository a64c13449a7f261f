/* The ledger's global state: the roots from which every worker, task and account is reached. */
#include "libgrunning/ledger/stopwatch.h"

struct worker gr_no_worker = { .state = WORKER_VACANT };
THREAD_LOCAL struct self gr_self = { .worker = &gr_no_worker };

struct worker *gr_workers, *gr_vacant_workers;
spinlock gr_workers_lock;

struct pool gr_worker_pool = { .object_size = sizeof(struct worker) };
struct pool gr_cells = {
	.object_size = sizeof(struct cell),
	.link_offset = offsetof(struct cell, parent),
};
struct pool gr_tasks = {
	.object_size = sizeof(grunning_task),
	.link_offset = offsetof(grunning_task, next_free),
};

static union {
	grunning_account account;
	char with_empty_path[sizeof(grunning_account) + 1];
} root;

grunning_account *const gr_root = &root.account;
CDS_LIST_HEAD(gr_accounts);
uint64_t gr_account_count;
spinlock gr_accounts_lock;
grunning_stopwatch *gr_stopwatches;

const struct control_hooks *gr_control;
struct control_stats gr_control_stats;

account_hook *gr_account_hook;
transition_hook *gr_hook;
trace_hook *gr_trace_hook;
