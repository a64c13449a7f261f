# a yield among more and more threads
# shellcheck shell=bash
#
# Timed inside the process, from when all threads have started until the first one ends, since
# making 100,000 threads takes longer than their yields. Cache misses cost time but no instructions,
# so those are counted too, among 10,000 threads at most: Valgrind cannot follow 100,000 stacks.

# among THREADS YIELDS [COMPARISON LIMIT]
among() {
	local label="among $1 threads"

	take_turns "$label: grunning" "./micro yield $2 $1" "$label: Boost.Fiber" "./fiber yield $2 $1" \
		"$label: patched Go" "./go-patched yield $2 $1"
	show ns 1 "$label: "{grunning,Boost.Fiber,"patched Go"}
	row "$label: grunning / Boost.Fiber" \
		"$(paired 'a / b' "$label: grunning" "$label: Boost.Fiber")" x 2 "${@:3}"
}

build_go
among 10 1000000
among 1000 1000000 '<=' 0.6
among 100000 500000 '<=' 0.6

for threads in 10 10000; do
	RESULT["$threads threads"]=$(instructions 200000 ./micro yield COUNT $threads)
	figure "among $threads threads: grunning, instructions" "${RESULT[$threads threads]}" '' 0
done
target "instructions: 10000 threads / 10 threads" \
	"$(paired 'a / b' "10000 threads" "10 threads")" x '<=' 1.1
