/* The ledger's global state: the roots from which every worker, task and account is reached. */
#include "libgrunning/ledger/task.h"

/* Stands in for a thread that has no worker, so that no fast path tests for NULL. Never written. */
struct worker gr_no_worker = { .record = { .version = GRUNNING_DEBUG_VERSION,
					   .state = WORKER_VACANT } };

THREAD_LOCAL struct self gr_self = { .worker = &gr_no_worker };
struct worker *gr_workers;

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
account_hook *gr_account_hook;

transition_hook *gr_hook;
trace_hook *gr_trace_hook;
unsigned gr_hooks_set;
