# a yield among more and more threads
# shellcheck shell=bash
#
# Timed inside the process, once all threads have started: the best of five runs, or one run at
# 100,000. Callgrind then counts the instructions in a yield, which cache misses do not change.

# At the top end, making the threads takes longer than the yields.
yield_among() {
	local runs=$(($2 < 100000 ? 5 : 1))

	while ((runs--)); do "$1" yield 500000 "$2"; done | least
}

build_go
for threads in 10 1000 100000; do
	figure "yield among $threads threads: grunning" "$(yield_among ./micro $threads)" ns
	figure "yield among $threads threads: Boost.Fiber" "$(yield_among ./fiber $threads)" ns
	figure "yield among $threads threads: patched Go" "$(yield_among ./go-patched $threads)" ns
done

# Cache misses cost time but no instructions. The difference of two runs leaves out the start-up.
instructions() {
	valgrind --tool=callgrind --callgrind-out-file="$SCRATCH/callgrind" --quiet \
		./micro yield "$1" "$2" >/dev/null
	sed -n 's/^totals: //p' "$SCRATCH/callgrind"
}

# Valgrind cannot follow 100,000 stacks.
for threads in 10 10000; do
	few=$(instructions 100000 $threads)
	many=$(instructions 600000 $threads)
	RESULT["$threads threads"]=$(calc "($many - $few) / 500000")
	figure "yield among $threads threads: grunning" "${RESULT[$threads threads]}" instructions 0
done
ratio "10000 threads" "10 threads" '<=' 1.1
