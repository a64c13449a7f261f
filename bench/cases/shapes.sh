# switches as real programs make them
# shellcheck shell=bash
#
# In "call sites", two threads yield from different functions, one and three calls deep, so the CPU
# mispredicts the returns. In "accounts", each has its own account; Boost.Fiber, which has none, runs
# its plain yield. In "spawn in an account", the spawner has entered one, as a request's handler has.
#
# In "slices", two threads do 1,600 dependent multiplications, about 2 us, before each yield. One
# process alternates blocks of about 100 slices with no yield, as many with yields, and empty yields.
# The cost of a switch is the difference between the first two, for each slice. It is summed over
# groups of ten blocks, which hold their share of periodic work, and a run gives its median group.
#
# In "stream", a producer sends numbers to a consumer over a channel that holds 127. They start on
# different processors, of two. Ours and Go may then move them, so the CPUs in use are shown too.
# Boost.Fiber has a kernel thread for each. Valgrind runs one kernel thread at a time, so those
# instructions are for a channel that fills and empties in turn.

# beside SHAPE PEER: our time over the peer's.
beside() {
	figure "$1: grunning / $2" "$(paired 'a / b' "$1: grunning" "$1: $2")" x 2
}

count=2000000
race $count "call sites: grunning" "./micro sites $count" \
	"call sites: Boost.Fiber" "./fiber sites $count"
beside "call sites" Boost.Fiber
count_beside_fiber "call sites: " 100000 sites

race $count "accounts: grunning" "./micro accounts $count" \
	"accounts: Boost.Fiber" "./fiber yield $count"
beside accounts Boost.Fiber
figure "accounts: grunning, instructions" "$(instructions 100000 ./micro accounts COUNT)" '' 0
figure "accounts: Boost.Fiber, instructions" "$(instructions 100000 ./fiber yield COUNT)" '' 0

shape="spawn in an account"
count=1000000
race $count "$shape: grunning" "./micro account-spawn $count" "$shape: Boost.Fiber" "./fiber spawn $count"
beside "$shape" Boost.Fiber
figure "$shape: grunning, instructions" "$(instructions 30000 ./micro account-spawn COUNT)" '' 0

# slices NAME PROGRAM [COMPARISON LIMIT]
slices() {
	local label="slices: $1" with without

	show ns 1 "$label" "$label: empty yield"
	row "$label / its empty yield" "$(paired 'a / b' "$label" "$label: empty yield")" x 2 "${@:3}"
	with=$(instructions 2000 "$2" work-and-yield COUNT)
	without=$(instructions 2000 "$2" work COUNT)
	figure "$label, instructions" "$(calc "$with - $without")" '' 0
}

# median_group PROGRAM
median_group() {
	"$1" slices 80000 >"$SCRATCH/groups"
	cut -d ' ' -f 1 "$SCRATCH/groups" | median
	echo "$(cut -d ' ' -f 2 "$SCRATCH/groups" | median) empty yield"
	echo "$(cut -d ' ' -f 3 "$SCRATCH/groups" | median) slice"
}

take_turns "slices: grunning" "median_group ./micro" "slices: Boost.Fiber" "median_group ./fiber"
figure "slices: the work in one" "${RESULT[slices: grunning: slice]}" ns 0
slices grunning ./micro '<=' 1.3
slices Boost.Fiber ./fiber
beside slices Boost.Fiber

((${#CORES[@]} >= 2)) || skip "the stream needs two CPUs"
build_go
export GRUNNING_WORKERS=2 GOMAXPROCS=2
count=1500000
race $count "stream: grunning" "./micro stream $count" "stream: Boost.Fiber" "./fiber stream $count" \
	"stream: Go" "./go stream $count"
show '' 2 "stream: "{grunning,Boost.Fiber,Go}": CPUs busy"
beside stream Boost.Fiber
beside stream Go
count_beside_fiber "stream: " 100000 stream
