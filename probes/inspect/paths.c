/*
 * Reading the totals of paths, and comparing two readings of them.
 *
 * The list changes and its members are freed while we walk it. As with accounts, a step counts only
 * if the path that it started from still points the same way afterwards, and otherwise the walk
 * backs up. Parents are read before their children, and all of them before the live accounts, which
 * is the order in which time that moves is never seen twice. Paths that begin during the walk are
 * left to the next one, since a server can make them faster than we read them.
 */
#include "probes/inspect/reader.h"

#define PATHS_MAX (4 << 20)
#define RETRIES_MIN 1024
#define FIGURES (sizeof(struct path_usage) / sizeof(int64_t))

struct path_anchor {
	uintptr_t address;
	uint64_t id;
};

struct path_walk {
	struct ledger_reader *reader;
	struct buffer anchors; /* a stack, with the root at the bottom */
	struct intern indexes; /* by address, a size_t among the ledger's paths */
	uint64_t last_id;
	uint64_t newest_id; /* when the walk began */
};

/* A path and what it points at. */
struct path_reading {
	struct path_copy path;
	struct totals_copy ended, other;
	char name[3 * GRUNNING_ACCOUNT_NAME_MAX + 1];
};

int path_index(struct ledger_reader *reader, const char *path, size_t length)
{
	struct target_ledger *ledger = reader->ledger;
	int name = intern_add(&ledger->names, path, length);
	size_t *index = name < 0 ? NULL : intern_value(&ledger->names, name);

	if (!index || *index)
		return index ? (int)*index - 1 : name;
	if (ledger->path_count == PATHS_MAX || ledger->names.bytes > PATHS_MEMORY_MAX)
		return -E2BIG;

	/* Version 1 lets a name hold slashes, so a path may have more parts than levels. */
	const char *slash = ledger->has_ended_accounts ? memrchr(path, '/', length) : NULL;
	int parent = length ? path_index(reader, path, slash ? (size_t)(slash - path) : 0) : 0;
	struct target_path fresh = { .path = intern_key(&ledger->names, name), .parent = parent };

	if (parent < 0)
		return parent;
	buffer_add(&reader->paths, &fresh, sizeof(fresh));
	if (reader->paths.failed)
		return -ENOMEM;
	ledger->paths = (struct target_path *)reader->paths.bytes;
	*index = ++ledger->path_count;
	return (int)*index - 1;
}

static int child_index(struct ledger_reader *reader, size_t parent, const char *name)
{
	char path[PATH_BYTES_MAX + sizeof("/" TARGET_OTHER)];
	size_t length = snprintf(path, sizeof(path), "%s%s%s", reader->ledger->paths[parent].path,
				 parent ? "/" : "", name);

	return length < sizeof(path) ? path_index(reader, path, length) : -EBADMSG;
}

static void add_totals(const struct ledger_reader *reader, struct path_usage *usage,
		       const struct totals_copy *totals)
{
	add_ns(&usage->running_ns, reader_ns(reader, totals->running));
	add_ns(&usage->cpu_ns, reader_ns(reader, totals->cpu));
	add_ns(&usage->ended_cpu_ns, reader_ns(reader, totals->cpu));
	add_ns(&usage->executions, totals->executions);
	for (int state = 0; state < GRUNNING_STATES; state++)
		add_ns(&usage->off_cpu_ns[state], reader_ns(reader, totals->off_cpu[state]));
	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
		add_ns(&usage->cpu_histogram[bucket], totals->cpu_histogram[bucket]);
}

static bool read_one(const struct target *target, uintptr_t address, struct path_reading *out)
{
	const struct path_copy *path = &out->path;

	*out = (struct path_reading){ 0 };
	return !copy_path(target, address, &out->path) && path->name_length < sizeof(out->name) &&
	       (!path->name_length ||
		!remote_read(&target->process, path->name, out->name, path->name_length)) &&
	       strlen(out->name) == path->name_length && !strchr(out->name, '/') &&
	       (!path->ended || !copy_totals(target, path->ended, &out->ended)) &&
	       (!path->other || !copy_totals(target, path->other, &out->other));
}

/* `parent` is NULL for the root. */
static int keep(struct path_walk *walk, uintptr_t address, const size_t *parent,
		const struct path_reading *reading)
{
	struct ledger_reader *reader = walk->reader;
	int index = parent ? child_index(reader, *parent, reading->name) : 0;
	size_t *known = value_for(&walk->indexes, address);

	if (index < 0 || !known)
		return index < 0 ? index : -ENOMEM;

	struct target_path *path = &reader->ledger->paths[index];

	/* If it was dropped and started again during the walk, the next reading will not have the
	 * first. */
	if (strcmp(reading->name, TARGET_OTHER) != 0)
		path->usage = (struct path_usage){ 0 };
	*known = index;
	walk->last_id = path->id = reading->path.id;
	add_totals(reader, &path->usage, &reading->ended);
	if (!reading->path.other)
		return 0;
	if ((index = child_index(reader, index, TARGET_OTHER)) < 0)
		return index;
	reader->ledger->paths[index].id = reading->path.id;
	add_totals(reader, &reader->ledger->paths[index].usage, &reading->other);
	return 0;
}

/* The path after the anchor; 0 if that has been freed. */
static uintptr_t anchor_next(const struct target *target, struct path_anchor anchor)
{
	struct path_copy copy;

	if (copy_path(target, anchor.address, &copy) || copy.id != anchor.id)
		return 0;
	return copy.link - target->offsets.path.link;
}

static int walk_list(struct path_walk *walk, uintptr_t root)
{
	const struct target *target = walk->reader->target;
	struct path_anchor anchor = { root, 0 };
	uintptr_t address = anchor_next(target, anchor);
	int error = 0;

	for (size_t retries = 0; !error && address != root;) {
		struct path_reading reading;
		bool valid = address && read_one(target, address, &reading) &&
			     anchor_next(target, anchor) == address && reading.path.id > anchor.id;
		const size_t *parent = valid ? value_at(&walk->indexes, reading.path.parent) : NULL;

		if (valid && reading.path.id > walk->newest_id)
			break;
		if (parent && reading.path.name_length) {
			if (reading.path.id > walk->last_id)
				error = keep(walk, address, parent, &reading);
			buffer_add(&walk->anchors, &anchor, sizeof(anchor));
			anchor = (struct path_anchor){ address, reading.path.id };
			address = reading.path.link - target->offsets.path.link;
			continue;
		}
		/* Paths may come and go faster than we read them. The next reading has the rest. */
		if (++retries > RETRIES_MIN + walk->indexes.count)
			break;
		if (walk->anchors.size && !walk->anchors.failed) {
			walk->anchors.size -= sizeof(anchor);
			memcpy(&anchor, walk->anchors.bytes + walk->anchors.size, sizeof(anchor));
		}
		address = anchor_next(target, anchor);
	}
	return walk->anchors.failed ? -ENOMEM : error;
}

int read_ended(struct ledger_reader *reader)
{
	struct path_walk walk = { .reader = reader, .indexes.value_size = sizeof(size_t) };
	const struct target *target = reader->target;
	uintptr_t root = (uintptr_t)target->debug.root_path, last_id;
	struct path_reading reading;
	int error = path_index(reader, "", 0);

	if (error || !reader->ledger->has_ended_accounts)
		return error;
	if (remote_get(&target->process, target->debug_address + target->offsets.last_path_id,
		       &last_id) ||
	    remote_get(&target->process, last_id, &walk.newest_id) ||
	    !read_one(target, root, &reading) || reading.path.id)
		return -EBADMSG;
	error = keep(&walk, root, NULL, &reading) ?: walk_list(&walk, root);
	buffer_free(&walk.anchors);
	intern_clear(&walk.indexes);
	return error;
}

int add_live_accounts(struct ledger_reader *reader)
{
	struct target_ledger *ledger = reader->ledger;

	for (size_t i = 0; i < ledger->account_count; i++) {
		const struct target_account *account = &ledger->accounts[i];
		int index = path_index(reader, account->path, strlen(account->path));

		if (index < 0)
			return index;

		struct target_path *path = &ledger->paths[index];

		if (!path->live++) {
			path->account_id = account->id;
			path->terms = account->terms;
		}
		add_ns(&path->usage.running_ns, account->running_ns);
		add_ns(&path->usage.cpu_ns, account->cpu_ns);
		for (int state = 0; state < GRUNNING_STATES; state++)
			add_ns(&path->usage.off_cpu_ns[state], account->off_cpu_ns[state]);
	}
	return 0;
}

static struct target_path *find_path(const struct target_ledger *ledger, const char *path)
{
	int name = ledger->path_count ? intern_find(&ledger->names, path, strlen(path)) : -1;
	size_t index = name < 0 ? 0 : *(const size_t *)intern_value(&ledger->names, name);

	return index ? &ledger->paths[index - 1] : NULL;
}

const struct target_path *target_find_path(const struct target_ledger *ledger, const char *path)
{
	return find_path(ledger, path);
}

static bool is_same(const struct target_path *a, const struct target_path *b)
{
	return b && (!a->id || !b->id || a->id == b->id);
}

/* All zeros for a path that began since. */
static const struct path_usage *usage_then(const struct target_path *path,
					   const struct target_ledger *earlier)
{
	static const struct path_usage nothing;
	const struct target_path *then = find_path(earlier, path->path);

	return is_same(path, then) ? &then->usage : &nothing;
}

static void follow_version_1(struct target_ledger *later, const struct target_ledger *earlier)
{
	for (size_t i = 0; i < later->path_count; i++)
		later->paths[i].usage = *usage_then(&later->paths[i], earlier);
	for (size_t i = 0; i < later->account_count; i++) {
		struct target_account *now = &later->accounts[i];
		const struct target_account *then = target_find_account(earlier, now->id);
		struct target_path *path = find_path(later, now->path);

		if (!path)
			continue;
		add_ns(&path->usage.running_ns, now->running_ns - (then ? then->running_ns : 0));
		add_ns(&path->usage.cpu_ns, now->cpu_ns - (then ? then->cpu_ns : 0));
	}
}

/* A dropped path takes all its time to its parent's TARGET_OTHER, and only some of that is new. */
static void note_dropped(struct target_ledger *later, const struct target_ledger *earlier)
{
	for (size_t i = 1; i < earlier->path_count; i++) {
		const struct target_path *then = &earlier->paths[i],
					 *parent = &earlier->paths[then->parent];
		char name[PATH_BYTES_MAX + sizeof("/" TARGET_OTHER)];

		if (is_same(then, find_path(later, then->path)) ||
		    !is_same(parent, find_path(later, parent->path)))
			continue;
		snprintf(name, sizeof(name), "%s%s" TARGET_OTHER, parent->path,
			 then->parent ? "/" : "");

		struct target_path *other = find_path(later, name);

		for (size_t at = 0; other && at < FIGURES; at++)
			add_ns((int64_t *)&other->moved + at, ((const int64_t *)&then->usage)[at]);
	}
}

void target_ledger_follow(struct target_ledger *later, const struct target_ledger *earlier)
{
	if (!later->has_ended_accounts)
		return follow_version_1(later, earlier);
	note_dropped(later, earlier);
	for (struct target_path *path = later->paths; path < later->paths + later->path_count;
	     path++) {
		const int64_t *then = (const int64_t *)usage_then(path, earlier);
		int64_t *now = (int64_t *)&path->usage;

		/* TARGET_OTHER is read first, and so lacks what was dropped during the walk. */
		for (size_t i = 0; i < FIGURES; i++) {
			int64_t least = then[i];

			add_ns(&least, ((const int64_t *)&path->moved)[i]);
			now[i] = max64(now[i], least);
		}
	}
}

struct path_usage target_path_gain(const struct target_path *path,
				   const struct target_ledger *earlier)
{
	const int64_t *then = (const int64_t *)usage_then(path, earlier);
	const int64_t *moved = (const int64_t *)&path->moved;
	struct path_usage gain = path->usage;

	for (size_t i = 0; i < FIGURES; i++)
		((int64_t *)&gain)[i] = max64(((int64_t *)&gain)[i] - then[i] - moved[i], 0);
	return gain;
}
