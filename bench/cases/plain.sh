# clocks and accounts on a plain pthread
# shellcheck shell=bash
#
# No set-up, through the shared library. The first rows time whole processes. Then one thread waits
# on a pipe between reads. Last, a pool of four threads, whose requests take 10 us to 5 ms, shares a
# core with a busy process: each thread's account is compared with the kernel's clock for the thread.

count=6000000
race $count "read" "./plain read $count" "enter and leave" "./plain enter $count" \
	"bare counter read" "./floor counter $count"
ratio "read" "bare counter read" '<=' 1.3
ratio "enter and leave" "bare counter read" '<=' 3.5

take_turns "after one" "./plain enter 2000000 1" "after 500" "./plain enter 2000000 500"
target "enter and leave: after 500 other threads / after one" \
	"$(paired 'a / b' "after 500" "after one")" x '<=' 1.1

read -r ours kernel < <(./plain blocking 20000)
figure "a read after blocking: grunning_cpu_time()" "$ours" ns 0
figure "a read after blocking: clock_gettime()" "$kernel" ns 0

start_background taskset -c "${CORES[0]}" sh -c 'while :; do :; done'
for source in perf threshold; do
	GRUNNING_CPU_CLOCK=${source#perf} taskset -c "${CORES[0]}" ./plain pool | sort -n >"$SCRATCH/pool"
	while read -r length error; do
		target "pool's error with $source, $length us requests" "${error#-}" % '<=' 2
	done <"$SCRATCH/pool"
done
