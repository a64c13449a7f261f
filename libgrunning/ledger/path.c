/* The table of paths: finding one, adding to its totals, and dropping idle ones. */
#include "libgrunning/ledger/path.h"

#include "libgrunning/clock/guard.h"
#include "libgrunning/ledger/histogram.h"
#include "libgrunning/ledger/rcu.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define FIRST_BUCKETS 256
#define LEVELS 4 /* Deeper paths count as the last. */

struct path gr_root_path = {
	.link = CDS_LIST_HEAD_INIT(gr_root_path.link),
	.children = CDS_LIST_HEAD_INIT(gr_root_path.children),
	.name = "",
};
struct pool gr_path_totals = { .object_size = sizeof(struct path_totals) };
spinlock gr_paths_lock;
uint64_t gr_last_path_id;

/* Oldest first. */
struct idle_paths {
	size_t count;
	size_t count_at[LEVELS];
	struct cds_list_head at[LEVELS]; /* set up while its count is not 0 */
};

/* All under the lock. */
static struct path *first_buckets[FIRST_BUCKETS], **buckets = first_buckets, *retired;
static size_t bucket_count = FIRST_BUCKETS, path_count;
static struct idle_paths idle[2]; /* by `is_reused` */

/* Names may come from a server's clients, who must not be able to choose the bucket. */
static uint64_t hash_of(const struct path *parent, const char *name, size_t length)
{
	uint64_t hash;

	memcpy(&hash, (const void *)getauxval(AT_RANDOM), sizeof(hash));
	hash ^= parent->id << 8;
	for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
		unsigned __int128 product = hash * (unsigned __int128)0x9e3779b97f4a7c15;
		uint64_t word = 0;

		memcpy(&word, name + at, min64((int64_t)(length - at), sizeof(word)));
		product = ((uint64_t)(product >> 64 ^ product) ^ word) *
			  (unsigned __int128)0xd1342543de82ef95;
		hash = (uint64_t)(product >> 64 ^ product);
	}
	return hash;
}

static struct path **bucket_of(uint64_t hash)
{
	return &buckets[hash & (bucket_count - 1)];
}

static unsigned level_of(const struct path *path)
{
	return min64(path->depth, LEVELS) - 1;
}

static void idle_add(struct path *path)
{
	struct idle_paths *paths = &idle[path->is_reused];
	unsigned level = level_of(path);

	if (!paths->count_at[level]++)
		CDS_INIT_LIST_HEAD(&paths->at[level]);
	paths->count++;
	cds_list_add_tail(&path->idle, &paths->at[level]);
}

static void idle_remove(struct path *path)
{
	idle[path->is_reused].count--;
	idle[path->is_reused].count_at[level_of(path)]--;
	cds_list_del(&path->idle);
}

/* Takes a reference to the path that is equal to `key`, if there is one. */
static struct path *find(const struct path *key)
{
	struct path *path = *bucket_of(key->hash);

	while (path && (path->hash != key->hash || path->parent != key->parent ||
			path->name_length != key->name_length ||
			memcmp(path->name, key->name, key->name_length) != 0))
		path = path->next;
	if (!path)
		return NULL;
	if (!path->accounts)
		idle_remove(path);
	store(path->is_reused, true);
	bump(path->accounts, 1);
	return path;
}

static void insert(struct path *path)
{
	path->id = ++gr_last_path_id;
	path->next = *bucket_of(path->hash);
	*bucket_of(path->hash) = path;
	bump(path_count, 1);
	CDS_INIT_LIST_HEAD(&path->children);
	cds_list_add(&path->sibling, &path->parent->children);
	rcu_list_append(&path->link, &gr_root_path.link);
}

/* Without the memory for it, chains just grow longer. */
static void grow(void)
{
	size_t count = load(bucket_count);
	struct path **spare = load(path_count) > count ? calloc(4 * count, sizeof(void *)) : NULL;

	if (!spare)
		return;
	busy_lock(&gr_paths_lock);
	if (count == bucket_count) {
		struct path **old = buckets, *path;

		buckets = spare;
		store(bucket_count, 4 * count);
		cds_list_for_each_entry(path, &gr_root_path.link, link) {
			path->next = *bucket_of(path->hash);
			*bucket_of(path->hash) = path;
		}
		spare = old == first_buckets ? NULL : old;
	}
	busy_unlock(&gr_paths_lock);
	free(spare);
}

struct path *gr_path_get(struct path *parent, const char *name, size_t length)
{
	struct path key = {
		.parent = parent,
		.depth = parent->depth + 1,
		.name_length = length,
		.accounts = 1,
		.hash = hash_of(parent, name, length),
		.name = name,
	};

	busy_lock(&gr_paths_lock);

	struct path *found = find(&key);

	busy_unlock(&gr_paths_lock);
	if (found)
		return found;

	struct path *fresh = calloc(1, sizeof(*fresh) + length + 1);

	if (!fresh)
		return NULL;
	*fresh = key;
	fresh->name = memcpy(fresh + 1, name, length);
	grow();
	busy_lock(&gr_paths_lock);
	if (!(found = find(&key)))
		insert(fresh);
	busy_unlock(&gr_paths_lock);
	if (!found)
		return fresh;
	free(fresh);
	return found;
}

/* The totals at `place`, made if need be. Without memory the time is in the ancestors' alone. */
static struct path_totals *totals_at(struct path_totals **place)
{
	void *memory;

	if (*place)
		return *place;
	if (gr_pool_take(&gr_path_totals, &memory, 1))
		store_release(*place, memset(memory, 0, sizeof(**place)));
	else
		add_fetch(gr_guards.misbilled, 1);
	return *place;
}

/* The children of an idle path are idle too, and their time is part of its own. */
static void drop(struct path *path, bool keep_totals)
{
	struct path **link = bucket_of(path->hash);

	while (!cds_list_empty(&path->children))
		drop(cds_list_first_entry(&path->children, struct path, sibling), false);
	while (*link != path)
		link = &(*link)->next;
	*link = path->next;
	bump(path_count, -1);
	idle_remove(path);
	cds_list_del(&path->sibling);
	rcu_list_remove(&path->link);
	path->next = retired;
	retired = path;

	struct path_totals *other =
		keep_totals && path->ended ? totals_at(&path->parent->other) : NULL;

	if (!other)
		return;
	__atomic_thread_fence(__ATOMIC_RELEASE); /* It is gone before its time is seen elsewhere. */
	usage_add(&other->usage, &path->ended->usage);
	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
		bump(other->cpu_histogram[bucket], path->ended->cpu_histogram[bucket]);
	bump(other->executions, path->ended->executions);
}

static void trim(struct idle_paths *paths, size_t limit)
{
	while (paths->count > limit) {
		unsigned fullest = 0;

		for (unsigned level = 1; level < LEVELS; level++)
			if (paths->count_at[level] >= paths->count_at[fullest])
				fullest = level;
		drop(cds_list_first_entry(&paths->at[fullest], struct path, idle), true);
	}
}

/* What repeats only within a path that was used once, such as a request's operators, was too. */
static void demote_children(struct path *path)
{
	struct path *child;

	cds_list_for_each_entry(child, &path->children, sibling) {
		if (!child->is_reused)
			continue;
		demote_children(child);
		idle_remove(child);
		store(child->is_reused, false);
		idle_add(child);
	}
}

void gr_path_put(struct path *path, const struct usage *usage)
{
	busy_lock(&gr_paths_lock);

	struct path_totals *ended = totals_at(&path->ended);

	if (ended) {
		usage_add(&ended->usage, usage);
		bump(ended->cpu_histogram[histogram_bucket(usage->cpu)], 1);
		bump(ended->executions, 1);
	}
	bump(path->accounts, -1);
	if (!path->accounts) {
		store(path->last_ended, clock_now());
		if (!path->is_reused)
			demote_children(path);
		idle_add(path);
		trim(&idle[false], IDLE_PATHS_USED_ONCE);
		trim(&idle[true], IDLE_PATHS_REUSED);
	}
	busy_unlock(&gr_paths_lock);
}

struct path *gr_paths_take_retired(void)
{
	busy_lock(&gr_paths_lock);

	struct path *paths = retired;

	retired = NULL;
	busy_unlock(&gr_paths_lock);
	return paths;
}

void gr_paths_free(struct path *paths)
{
	for (struct path *next; paths; paths = next) {
		next = paths->next;
		if (paths->ended)
			gr_pool_give(&gr_path_totals, (void *[]){ paths->ended }, 1);
		if (paths->other)
			gr_pool_give(&gr_path_totals, (void *[]){ paths->other }, 1);
		free(paths);
	}
}
