/*
 * Reading the list of accounts while it changes.
 *
 * We hold no RCU read section, so an account may be freed while we read it. Each step therefore
 * starts from an anchor, a live account or the head of the list, and counts only if the anchor
 * still points the same way afterwards. If the anchor died, the one before it takes over. Ids rise
 * along the list, which lets us skip what we have, and makes a cycle show.
 */
#include "probes/inspect/reader.h"

#include <stdlib.h>

#define ACCOUNTS_MAX (4 << 20)

/* Threads that were born since the workers were read, and accounts that are dying at once. */
#define SLACK 1024

struct list_anchor {
	uintptr_t link;
	uint64_t id; /* 0 for the head */
};

struct account_walk {
	struct ledger_reader *reader;
	struct buffer list;    /* of struct target_account */
	struct buffer anchors; /* a stack */
	uint64_t last_id;
};

static uintptr_t account_of(const struct target *target, uintptr_t link)
{
	return link - target->offsets.account.link;
}

const char *read_path(struct ledger_reader *reader, uintptr_t address,
		      const struct account_copy *copy)
{
	const struct target *target = reader->target;
	struct intern *paths = &reader->ledger->names;
	char path[PATH_BYTES_MAX];
	size_t length = copy->path_length;

	if (length >= sizeof(path) || copy->depth > GRUNNING_ACCOUNT_DEPTH_MAX ||
	    paths->bytes > PATHS_MEMORY_MAX ||
	    remote_read(&target->process, address + target->offsets.account.path, path,
			length + 1) ||
	    strnlen(path, length + 1) != length)
		return NULL;

	int index = intern_add(paths, path, length);

	return index < 0 ? NULL : intern_key(paths, index);
}

static bool read_times(struct ledger_reader *reader, uintptr_t address,
		       const struct account_copy *copy, struct target_account *out)
{
	struct cell_copy cell = { .next = copy->cells };
	struct cell_now total = { 0 };

	for (size_t count = 0; cell.next; count++) {
		const struct cell_now *open = value_at(&reader->open_cells, cell.next);

		if (count > reader->workers.count + SLACK ||
		    copy_cell(reader->target, cell.next, &cell) || cell.account != address)
			return false;
		/* Either the slice is still open, or it was closed at a greater length. */
		total.running =
			ticks_sum(total.running, max64(cell.running, open ? open->running : 0));
		total.cpu = ticks_sum(total.cpu, max64(cell.cpu, open ? open->cpu : 0));
		for (unsigned state = 0; state < GRUNNING_STATES; state++) {
			ticks_t at_least =
				open && state_is_on_cpu(state) ? open->off_cpu[state] : 0;

			add_ns(&out->off_cpu_ns[state],
			       reader_ns(reader, max64(cell.off_cpu[state], at_least)));
		}
	}
	out->running_ns = reader_ns(reader, total.running);
	out->cpu_ns = reader_ns(reader, total.cpu);
	return true;
}

static bool describe(struct account_walk *walk, uintptr_t address, const struct account_copy *copy,
		     struct target_account *out)
{
	*out = (struct target_account){
		.id = copy->id,
		.address = address,
		.terms = copy->terms,
		.path = read_path(walk->reader, address, copy),
	};
	return out->path && read_times(walk->reader, address, copy, out);
}

static int keep(struct account_walk *walk, const struct target_account *account)
{
	buffer_add(&walk->list, account, sizeof(*account));
	if (walk->list.failed)
		return -ENOMEM;
	walk->last_id = account->id;
	return walk->list.size / sizeof(*account) > ACCOUNTS_MAX ? -E2BIG : 0;
}

/* Where the anchor points now; 0 if it has died. */
static uintptr_t anchor_next(const struct target *target, struct list_anchor anchor)
{
	struct account_copy copy;

	if (!anchor.id)
		return remote_get(&target->process, anchor.link, &copy.link) ? 0 : copy.link;
	if (copy_account(target, account_of(target, anchor.link), &copy) || copy.id != anchor.id ||
	    copy.references <= 0)
		return 0;
	return copy.link;
}

enum {
	STEP_TAKEN,
	STEP_DISTURBED,
	STEP_AT_END
};

/* From the newest anchor to the next live account. */
static int step(struct account_walk *walk)
{
	const struct target *target = walk->reader->target;
	struct list_anchor anchor =
		((struct list_anchor *)(walk->anchors.bytes + walk->anchors.size))[-1];
	uintptr_t head = (uintptr_t)target->debug.accounts;
	uintptr_t first = anchor_next(target, anchor), link = first;
	struct target_account account;
	struct account_copy copy;
	bool valid = true;

	if (!first && !anchor.id)
		return -EBADMSG;
	if (!first) {
		walk->anchors.size -= sizeof(anchor);
		return STEP_DISTURBED;
	}
	for (int dying = 0; link != head; link = copy.link) {
		valid = !copy_account(target, account_of(target, link), &copy) && dying++ < SLACK;
		if (!valid || copy.references > 0)
			break;
	}

	bool at_end = link == head;
	struct list_anchor next = { link, valid && !at_end ? copy.id : 0 };

	if (valid && !at_end)
		valid = next.id > anchor.id &&
			describe(walk, account_of(target, link), &copy, &account);
	if (anchor_next(target, anchor) != first || (next.id && !anchor_next(target, next)))
		return STEP_DISTURBED;
	if (!valid)
		return -EBADMSG;
	if (at_end)
		return STEP_AT_END;
	buffer_add(&walk->anchors, &next, sizeof(next));
	return next.id > walk->last_id ? keep(walk, &account) : STEP_TAKEN;
}

/*
 * Steps are disturbed again and again only among accounts that live for less than a step. Those
 * are the newest, at the end of the list, and the walk is done when it has tried them long enough.
 */
static int walk_list(struct account_walk *walk)
{
	struct list_anchor head = { (uintptr_t)walk->reader->target->debug.accounts, 0 };
	size_t disturbed = 0, inconsistent = 0;

	buffer_add(&walk->anchors, &head, sizeof(head));
	while (disturbed < SLACK + walk->list.size / sizeof(struct target_account) / 2) {
		int result = walk->anchors.failed ? -ENOMEM : step(walk);

		if (result == STEP_AT_END)
			break;
		/* An address can be freed and used again within one step, but not every time. */
		inconsistent = result == -EBADMSG ? inconsistent + 1 : 0;
		if (result < 0 && (result != -EBADMSG || inconsistent == 32))
			return result;
		disturbed += result == STEP_DISTURBED;
	}
	return 0;
}

static int read_root(struct account_walk *walk)
{
	const struct target *target = walk->reader->target;
	uintptr_t address;
	struct target_account root;
	struct account_copy copy;

	if (remote_get(&target->process, (uintptr_t)target->debug.root, &address) ||
	    copy_account(target, address, &copy) || copy.id ||
	    !describe(walk, address, &copy, &root))
		return -EBADMSG;
	return keep(walk, &root);
}

int read_accounts(struct ledger_reader *reader)
{
	struct account_walk walk = { .reader = reader };
	int error = read_root(&walk);

	if (!error)
		error = walk_list(&walk);
	reader->ledger->accounts = (struct target_account *)walk.list.bytes;
	reader->ledger->account_count = walk.list.size / sizeof(struct target_account);
	buffer_free(&walk.anchors);
	return error;
}

const struct target_account *target_find_account(const struct target_ledger *ledger, uint64_t id)
{
	if (!ledger->account_count)
		return NULL;
	return bsearch(&id, ledger->accounts, ledger->account_count, sizeof(*ledger->accounts),
		       compare_ids);
}
