# SQLite shards move between three processes by their load
# shellcheck shell=bash
#
# One run of examples/rebalance. The distance from the mean is by the kernel's CPU clocks, over the
# second half of the scene; the controller never sees those.

[[ -x $BUILD/examples/rebalance/rebalance ]] || skip "configure left out SQLite"

"$BUILD/examples/rebalance/rebalance" >"$SCRATCH/scenes"

# outcome SCENE: sets moves, returns and percent.
outcome() {
	local line

	line=$(sed -n "/^$1/,\$p" "$SCRATCH/scenes" | grep ' moves, ' | sed -n 1p)
	read -r moves returns percent <<<"${line//[^0-9. ]/}"
}

outcome "skewed load, by CPU time"
target "rebalanced: furthest node from the mean" "$percent" % '<=' 10 1
target "rebalanced: shards that moved back" "$returns" moves '<=' 0 0
outcome "noisy neighbour, by CPU time"
target "noisy neighbour, balancing by CPU time" "$moves" moves '<=' 0 0
outcome "noisy neighbour, by running time"
target "noisy neighbour, balancing by running time" "$moves" moves '>=' 1 0
