/* Charging, placing and comparing shares. */
#include "libgrunning/control/share.h"

/*
 * A newcomer starts at the floor, and raises it a little. Or an endless series of them, each gone
 * after one turn, would hold the floor still and starve whoever is ahead of it.
 */
uint64_t gr_claim_place(const struct claim *claim, uint32_t epoch, struct position *position,
			uint64_t *floor)
{
	uint64_t time = load(*floor), per_ms = load(claim->per_ms);

	if (load(position->epoch) == epoch)
		time -= LAG_MAX_MS * per_ms;
	else
		store(*floor, time + per_ms * REPORT_INTERVAL / MILLISECOND);
	store(position->offset, time - load(claim->service));
	store(position->epoch, epoch);
	return time;
}

static void charge(struct claim *claim, int64_t nanos)
{
	uint64_t per_ms = load(claim->per_ms);

	add_fetch(claim->service,
		  nanos / MILLISECOND * per_ms + nanos % MILLISECOND * per_ms / MILLISECOND);
}

void gr_share_charge(struct group *share, ticks_t cpu)
{
	int64_t nanos = ticks_to_ns(cpu);

	if (!nanos || !load(gr_groups.weights))
		return;
	charge(&share->own, nanos);
	for (; share != &gr_root_group; share = load_acquire(share->share_parent))
		charge(&share->self, nanos);
}

/* One step on the way from a share's own items to the root. */
struct step {
	struct claim *claim;
	struct position *position;
	struct group *parent;
	uint32_t epoch;
};

static ALWAYS_INLINE struct step first_step(struct group *share)
{
	return (struct step){ &share->own, &share->standing.own, share,
			      load_acquire(share->own.epoch) };
}

static ALWAYS_INLINE struct step next_step(struct step step)
{
	struct group *share = step.parent;
	uint32_t epoch = load_acquire(share->self.epoch);

	return (struct step){ &share->self, &share->standing.self,
			      load_acquire(share->share_parent), epoch };
}

static ALWAYS_INLINE uint64_t *floor_at(struct step step)
{
	return &step.parent->standing.floors[load(step.claim->floor)];
}

static ALWAYS_INLINE uint64_t time_at(struct step step)
{
	return virtual_time(step.claim, step.epoch, step.position, floor_at(step));
}

void gr_share_run_alone(struct group *share)
{
	for (struct step step = first_step(share);; step = next_step(step)) {
		raise_floor(floor_at(step), time_at(step));
		if (step.parent == &gr_root_group)
			return;
	}
}

struct comparison gr_share_compare(struct group *a, struct group *b)
{
	struct step left = first_step(a), right = first_step(b);

	while (left.parent != right.parent) {
		if (left.parent->depth > right.parent->depth)
			left = next_step(left);
		else
			right = next_step(right);
	}

	int ours = load(left.claim->priority), theirs = load(right.claim->priority);

	if (ours != theirs)
		return (struct comparison){ .priority = ours > theirs ? 1 : -1 };

	uint64_t time = time_at(left);
	int64_t lag = (int64_t)(time_at(right) - time);

	return (struct comparison){
		.lag = lag,
		.per_ms = min64((int64_t)load(left.claim->per_ms),
				(int64_t)load(right.claim->per_ms)),
		.eligible = (int64_t)(time - load(*floor_at(left))) <= 0,
	};
}
